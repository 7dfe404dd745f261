package pipeline

import (
	"context"
	"errors"
)

// ErrShifted says that a row came again after a resume or a retried page. SAP may have moved its pages, and so may
// also have skipped rows: the load must start over and reconcile.
var ErrShifted = errors.New("a row that was already read came again, so SAP's pages may have shifted")

// UnfitError is a row that would make a table wrong.
type UnfitError struct {
	// Key is in the wire format.
	Key []byte
	// Additive is set for an additive image. Otherwise the key came twice in one load.
	Additive bool
}

func (e *UnfitError) Error() string {
	if e.Additive {
		return "SAP sent an additive image, which is a difference and not a row"
	}
	return "SAP sent two rows with one key"
}

func unfit(row *Row, additive bool) error {
	return &UnfitError{Key: append([]byte(nil), row.Key...), Additive: additive}
}

// checkFit judges a row of a reading in which each key comes once.
func checkFit(row *Row, repeated, suspect bool) error {
	switch {
	case row.image() == OpAdditive:
		return unfit(row, true)
	case repeated && suspect:
		return ErrShifted
	case repeated:
		return unfit(row, false)
	}
	return nil
}

// A key's state in a TableDiff: these flags, under the upper bits of its value's hash.
const (
	// live keys have a value as their last record.
	live = 1 << iota
	// seen keys have come in this reading of the source.
	seen
	stateFlags = live | seen
)

// TableDiff is the rule that compares a reading of the source with a topic's last record for each key.
type TableDiff struct {
	// Fresh makes new rows part of the first load rather than creations.
	Fresh bool

	index *index
	// unseen counts the topic's rows that the source has not sent yet.
	unseen  int64
	suspect bool
}

// NewTableDiff compares with an empty topic until Learn is called. The caller closes it.
func (s *Scratch) NewTableDiff() *TableDiff { return &TableDiff{index: s.newIndex()} }

// Learn reads the topic. For a resumed load its rows count as read; otherwise the source is to send them again.
func (d *TableDiff) Learn(ctx context.Context, published Published, resumed bool) error {
	return published.each(ctx, func(row *publishedRow) error {
		slot, err := d.index.slot(row.key, 0)
		if err != nil {
			return err
		}
		if slot.get()&stateFlags == live {
			d.unseen--
		}
		switch {
		case !row.live:
			slot.set(0)
		case resumed:
			slot.set(row.hash&^stateFlags | live | seen)
		default:
			slot.set(row.hash&^stateFlags | live)
			d.unseen++
		}
		return nil
	})
}

// Unseen is the number of the topic's rows that the source has not sent: all of them at first, the gone ones at last.
func (d *TableDiff) Unseen() int64 { return d.unseen }

// Suspect says that from now on a repeated key may come from shifted pages.
func (d *TableDiff) Suspect() { d.suspect = true }

// Apply is the Rule for a reading in which each key comes once.
func (d *TableDiff) Apply(ctx context.Context, row *Row, sink Sink) error {
	d.index.prefetch(row.batch, byKey)
	if len(row.Key) == 0 {
		return sink.Reject(ctx, row)
	}
	slot, err := d.index.slot(row.Key, 0)
	if err != nil {
		return err
	}
	if err := checkFit(row, slot.get()&seen != 0, d.suspect); err != nil {
		return err
	}
	return d.compare(ctx, row, slot, sink)
}

// ApplyAgain is the Rule for readings that overlap: it passes only what differs from the last of them.
func (d *TableDiff) ApplyAgain(ctx context.Context, row *Row, sink Sink) error {
	var variant uint64
	if len(row.Key) == 0 {
		variant = row.Hash
	}
	slot, err := d.index.slot(row.Key, variant)
	if err != nil {
		return err
	}
	return d.compare(ctx, row, slot, sink)
}

func (d *TableDiff) compare(ctx context.Context, row *Row, slot slot, sink Sink) error {
	before := slot.get()
	if before&stateFlags == live {
		d.unseen--
	}
	hash := row.Hash &^ stateFlags
	same, wasLive := before&^stateFlags == hash, before&live != 0
	slot.set(hash | live | seen)
	switch {
	case row.Bad:
		// Its key counts as seen, so the topic keeps what it has.
		slot.set(hash | before&live | seen)
		if same {
			return nil
		}
		return sink.Reject(ctx, row)
	case row.retracts():
		slot.set(seen)
		if !wasLive {
			return nil
		}
		return sink.Publish(ctx, row, found(OpDelete))
	case wasLive && same:
		return nil
	case wasLive:
		return sink.Publish(ctx, row, found(OpUpdate))
	case d.Fresh:
		return sink.Publish(ctx, row, row.asSent(OpLoaded))
	default:
		return sink.Publish(ctx, row, found(OpCreate))
	}
}

// Gone spools a delete, for the rule Tombstone, of each row that the source did not send. The index holds no keys,
// so this reads the topic again.
func (d *TableDiff) Gone(ctx context.Context, published Published, spool *Spool) error {
	if d.unseen == 0 {
		return nil
	}
	return published.each(ctx, func(row *publishedRow) error {
		slot := d.index.find(row.key, 0)
		if slot == nil || slot.get()&stateFlags != live {
			return nil
		}
		slot.set(0)
		d.unseen--
		return spool.add(&Row{Key: row.key})
	})
}

// Tombstone is the rule that deletes every row's key.
func Tombstone(ctx context.Context, row *Row, sink Sink) error {
	return sink.Publish(ctx, row, found(OpDelete))
}

// Close frees the index.
func (d *TableDiff) Close() { d.index.close() }
