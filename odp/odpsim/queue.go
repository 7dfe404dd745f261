package odpsim

import (
	"iter"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"
)

// backlog is what ODQ queued for a subscription between two slots of a table's log.
type backlog struct {
	table       *table
	process     Process
	filter      *condition
	first, last int64
}

func (b backlog) from(start int64) iter.Seq2[int64, image] {
	return func(yield func(int64, image) bool) {
		log, slot := b.table.log, b.first+start
		i := sort.Search(len(log), func(i int) bool { return log[i].slot > slot }) - 1
		for ; slot < b.last; slot++ {
			for i+1 < len(log) && log[i+1].slot <= slot {
				i++
			}
			if row, ok := b.image(log[i], slot-log[i].slot); ok && !yield(slot-b.first, row) {
				return
			}
		}
	}
}

// reordered delivers the keys in another order, and the rows of each key in their own.
func (b backlog) reordered(salt uint64) sequence {
	length := b.last - b.first
	return func(start int64) iter.Seq2[int64, image] {
		return func(yield func(int64, image) bool) {
			for half := range int64(2) {
				for position, row := range b.from(max(start-half*length, 0)) {
					side := mix(xxh3.HashString(textOf(b.table.identity, &row.record))+salt) % 2
					if int64(side) == half && !yield(half*length+position, row) {
						return
					}
				}
			}
		}
	}
}

// image returns the row in one of an event's slots: even ones are for the old state, odd ones for the new.
func (b backlog) image(e *event, slot int64) (image, bool) {
	old := slot%2 == 0
	if e.op == opQueue {
		return *e.queued, old
	}
	id := e.rows.First + slot/2*e.rows.step()
	before, after := b.table.rowAt(id, e.version-1), b.table.rowAt(id, e.version)
	if e.unqueued || before.deleted {
		return image{}, false
	}
	replaced := e.op == opUpdate && b.rekeyed(&before, &after)
	if old {
		if e.op == opInsert || !b.filter.holds(&before) {
			return image{}, false
		}
		return b.oldImage(before, e.op == opDelete || replaced)
	}
	switch {
	case e.op == opDelete || !b.filter.holds(&after):
		return image{}, false
	case e.op == opInsert || replaced:
		return image{record: after, mode: "C", counter: 1}, true
	case b.process == Additive:
		return image{record: b.subtract(after, &after, &before), mode: "U"}, true
	}
	return image{record: after, mode: "U", counter: 1}, true
}

func (b backlog) rekeyed(before, after *record) bool {
	return slices.ContainsFunc(b.table.identity, func(f *field) bool { return f.compare(f.of(before), f.of(after)) != 0 })
}

func (b backlog) oldImage(before record, gone bool) (image, bool) {
	switch {
	case gone && b.process == AfterImages:
		keyOnly := record{blank: true}
		for _, f := range b.table.identity {
			keyOnly.cells = append(keyOnly.cells, cell{f, f.of(&before)})
		}
		return image{record: keyOnly, mode: "D", counter: -1}, true
	case gone:
		return image{record: b.cancel(before, "R"), mode: "D", counter: -1}, true
	case b.process == BeforeImages:
		return image{record: b.cancel(before, "X"), mode: "U", counter: -1}, true
	}
	return image{}, false
}

// cancel negates the measures, and sets the record mode where the source has a logistics extractor's column for it.
func (b backlog) cancel(row record, recordMode string) record {
	row = b.subtract(row, &record{blank: true}, &row)
	if f := b.table.byPath["ROCANCEL"]; f != nil {
		return row.with(cell{f, textValue(recordMode)})
	}
	return row
}

func (b backlog) subtract(into record, minuend, subtrahend *record) record {
	var cells []cell
	for _, f := range b.table.leaves {
		if f.Measure {
			cells = append(cells, cell{f, f.add(f.of(minuend), f.of(subtrahend), -1)})
		}
	}
	return into.with(cells...)
}

// aggregate sums the measures of rows that agree in the other selected columns, as a BW provider does.
func aggregate(rows sequence, selected []*field) sequence {
	dimensions := slices.DeleteFunc(slices.Clone(selected), func(f *field) bool { return f.Measure })
	var sums []image
	groups := map[string]int{}
	for _, row := range rows(0) {
		group := row.mode + textOf(dimensions, &row.record)
		i, seen := groups[group]
		if !seen {
			groups[group], sums = len(sums), append(sums, row)
			continue
		}
		sum := &sums[i]
		sum.counter += row.counter
		for _, f := range selected {
			if f.Measure {
				sum.record = sum.with(cell{f, f.add(f.of(&sum.record), f.of(&row.record), 1)})
			}
		}
	}
	return sequenceOf(sums)
}
