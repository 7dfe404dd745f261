// Package pipeline moves rows from SAP to a sink: source → rule → sink.
//
// A source converts SAP's pages into spools of encoded rows, so that no waiting for SAP falls inside a transaction.
// A Rule decides which events a row makes. A Sink publishes or reports them.
package pipeline

import (
	"context"

	"github.com/zeebo/xxh3"
)

// The values of __op.
const (
	OpLoaded   = 'r'
	OpCreate   = 'c'
	OpUpdate   = 'u'
	OpDelete   = 'd'
	OpBefore   = 'b'
	OpAdditive = 'a'
)

// Row is a converted row. Its bytes are valid only during the call that it is passed to.
type Row struct {
	// Key is in the wire format; it is empty for a bad row whose key is bad.
	Key []byte
	// Value is in the wire format, less the trailing fields. For a bad row it is a Rejection in JSON.
	Value []byte
	// Hash is equal for rows with the same values and Layout, which stands for the columns.
	Hash, Layout uint64
	// Mode and Counter are SAP's if HasMode.
	Mode    byte
	Counter int64
	HasMode bool
	Bad     bool
	// batch is set on the first of the rows that were read together, so that a rule can prepare for them all.
	batch []Row
}

// hashBody takes the schema's layout in, because under another one the same bytes mean something else.
func hashBody(body []byte, layout uint64) uint64 { return xxh3.Hash(body) ^ layout }

// image says what a row of a delta stands for, as its __op.
func (r *Row) image() byte {
	switch {
	case r.Mode == 'D':
		return OpDelete
	case r.Counter < 0:
		return OpBefore
	case r.Mode == 'C':
		return OpCreate
	case r.Mode == 'U' && r.Counter == 0:
		return OpAdditive
	default:
		return OpUpdate
	}
}

// retracts reports whether the row is a state that has ended.
func (r *Row) retracts() bool {
	image := r.image()
	return image == OpDelete || image == OpBefore
}

// Event is what a record says of its row.
type Event struct {
	Op, Mode byte
	// Tombstone leaves the row's value out.
	Tombstone bool
	Counter   int64
}

// asSent is the row's event with the change mode and counter that SAP gave it, if it gave any.
func (r *Row) asSent(op byte) Event {
	if !r.HasMode {
		return found(op)
	}
	return Event{Op: op, Mode: r.Mode, Counter: r.Counter}
}

// found is the event for a change that the connector found by itself.
func found(op byte) Event {
	switch op {
	case OpDelete:
		return Event{Op: op, Mode: 'D', Counter: -1, Tombstone: true}
	case OpUpdate:
		return Event{Op: op, Mode: 'U', Counter: 1}
	default:
		return Event{Op: op, Mode: 'C', Counter: 1}
	}
}

// Sink takes what a rule lets through. It copies what it keeps.
type Sink interface {
	Publish(ctx context.Context, row *Row, event Event) error
	Reject(ctx context.Context, row *Row) error
}

// Rule turns a row into the events that it makes, if any.
type Rule func(ctx context.Context, row *Row, sink Sink) error

// Pass is the rule that makes every row an event of a load.
func Pass(ctx context.Context, row *Row, sink Sink) error {
	if row.Bad {
		return sink.Reject(ctx, row)
	}
	return sink.Publish(ctx, row, row.asSent(OpLoaded))
}
