package pipeline

import "context"

// A row's state in a LogDiff: whether it has come in this reading, under the number of copies still to skip.
const (
	rowSeen = 1
	oneCopy = 2
)

// LogDiff is the rule for a load into a log. Identical rows are legitimate there, so it compares multisets of rows.
type LogDiff struct {
	index *index
	// unseen counts the rows already published that the source has not sent again.
	unseen  int64
	suspect bool
	// layout is that of the rows read so far; mixed is set once a second one has come.
	layout uint64
	mixed  bool
}

// NewLogDiff passes every row until Learn is called. The caller closes it.
func (s *Scratch) NewLogDiff() *LogDiff { return &LogDiff{index: s.newIndex()} }

// Learn reads the records after afterSeq, which an interrupted load has published. For a resumed load they count as
// read; otherwise they are skipped when the source sends them again.
func (d *LogDiff) Learn(ctx context.Context, published Published, afterSeq int64, resumed bool) error {
	return published.each(ctx, func(row *publishedRow) error {
		if row.trailer.Seq <= afterSeq {
			return nil
		}
		slot, err := d.index.slot(row.key, row.hash)
		if err != nil {
			return err
		}
		if resumed {
			d.noteLayout(row.layout)
			slot.set(rowSeen)
			return nil
		}
		slot.set(slot.get() + oneCopy)
		d.unseen++
		return nil
	})
}

// Unseen is the number of published rows that the source has not sent again.
func (d *LogDiff) Unseen() int64 { return d.unseen }

// Suspect says that from now on a repeated row may come from shifted pages.
func (d *LogDiff) Suspect() { d.suspect = true }

// Apply is the Rule.
func (d *LogDiff) Apply(ctx context.Context, row *Row, sink Sink) error {
	d.index.prefetch(row.batch, func(row *Row) uint64 { return row.Hash })
	slot, err := d.index.slot(row.Key, row.Hash)
	if err != nil {
		return err
	}
	state := slot.get()
	// Under other columns a repeated row has another hash, and would pass unnoticed.
	if !row.Bad {
		d.noteLayout(row.Layout)
	}
	if d.suspect && (state&rowSeen != 0 || d.mixed) {
		return ErrShifted
	}
	if state >= oneCopy {
		slot.set((state - oneCopy) | rowSeen)
		d.unseen--
		return nil
	}
	slot.set(rowSeen)
	return Pass(ctx, row, sink)
}

func (d *LogDiff) noteLayout(layout uint64) {
	d.mixed = d.mixed || d.layout != 0 && d.layout != layout
	d.layout = layout
}

// Close frees the index.
func (d *LogDiff) Close() { d.index.close() }
