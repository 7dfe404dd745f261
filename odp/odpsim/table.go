package odpsim

import (
	"slices"
	"sync/atomic"
)

// record is one state of a row: what is generated for its number, but for the cells that were set.
type record struct {
	id       int64
	revision uint64 // redraws the mutable columns
	changed  int64  // when, in milliseconds; 0 for never
	blank    bool   // inserted by hand, so other columns are initial
	deleted  bool
	cells    []cell
}

type cell struct {
	field *field
	value value
}

// with returns the record with these cells set.
func (r record) with(cells ...cell) record {
	r.cells = slices.DeleteFunc(slices.Clone(r.cells), func(old cell) bool {
		return slices.ContainsFunc(cells, func(c cell) bool { return c.field.id == old.field.id })
	})
	r.cells = append(r.cells, cells...)
	return r
}

type operation uint8

const (
	opInsert operation = iota
	opTouch
	opUpdate
	opDelete
	opQueue // a row for ODQ alone
)

// event is an entry in a table's log.
type event struct {
	op       operation
	rows     Span
	cells    []cell // of an insert by hand or an update
	queued   *image
	unqueued bool

	version int
	millis  int64
	// slot is the event's place in the queue, where each row has two: for a before and an after image.
	slot int64
}

func (e *event) apply(r record) record {
	if r.deleted {
		return r
	}
	r.changed = e.millis
	r.cells = slices.DeleteFunc(slices.Clone(r.cells), func(c cell) bool {
		return c.field.ChangedAt || e.op == opTouch && c.field.Mutable
	})
	switch e.op {
	case opInsert:
		r.blank, r.cells = e.cells != nil, e.cells
	case opTouch:
		r.revision++
	case opUpdate:
		r = r.with(e.cells...)
	case opDelete:
		r.deleted = true
	}
	return r
}

// state is a row as an event on it alone left it.
type state struct {
	record
	version int
	earlier *state
}

const (
	chunkRows = 1024
	// An event on more rows than this is applied as they are read, and takes no memory per row.
	maxStoredRows = 256
)

type chunk [chunkRows]atomic.Pointer[state]

// table is a source at one version. A copy is a snapshot that needs no lock, because history only grows.
type table struct {
	*schema
	size      int64
	slots     int64
	log       []*event
	sweeps    []*event
	chunks    []*chunk
	deletions bool
}

func (t *table) version() int { return len(t.log) }

func (t *table) row(id int64) record { return t.rowAt(id, t.version()) }

func (t *table) rowAt(id int64, version int) record {
	r, since := record{id: id}, 0
	if index := id / chunkRows; index < int64(len(t.chunks)) && t.chunks[index] != nil {
		for s := t.chunks[index][id%chunkRows].Load(); s != nil; s = s.earlier {
			if s.version <= version {
				r, since = s.record, s.version
				break
			}
		}
	}
	for _, e := range t.sweeps {
		if e.version > since && e.version <= version && e.rows.holds(id) {
			r = e.apply(r)
		}
	}
	return r
}

func (t *table) append(e *event) {
	e.version, e.slot = t.version()+1, t.slots
	switch {
	case e.op == opQueue:
	case e.rows.Count > maxStoredRows:
		t.sweeps = append(t.sweeps, e)
	default:
		for i := range e.rows.Count {
			t.store(e.apply(t.row(e.rows.First+i*e.rows.step())), e.version)
		}
	}
	if e.op == opInsert {
		t.size += e.rows.Count
	}
	t.deletions = t.deletions || e.op == opDelete
	t.slots += 2 * e.rows.Count
	t.log = append(t.log, e)
}

func (t *table) store(r record, version int) {
	index := int(r.id / chunkRows)
	if index >= len(t.chunks) || t.chunks[index] == nil {
		chunks := make([]*chunk, max(len(t.chunks), index+1))
		copy(chunks, t.chunks)
		chunks[index] = new(chunk)
		t.chunks = chunks
	}
	latest := &t.chunks[index][r.id%chunkRows]
	latest.Store(&state{record: r, version: version, earlier: latest.Load()})
}
