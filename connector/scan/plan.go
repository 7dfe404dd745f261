package scan

import (
	"cmp"
	"context"

	"github.com/odp-kafka/odp-kafka/offsets"
)

const (
	// splitFrom is the size from which a plain set is split unasked.
	splitFrom = 2500
	// maxRanges keeps the checkpoint small, which every page rewrites.
	maxRanges = 256
)

// Plan splits an untracked reading of the source, and returns SAP's count of its rows, or 0.
func (s *Source) Plan(ctx context.Context) ([]offsets.Range, int64, error) {
	if err := cmp.Or(s.checkPartitions(), s.checkFilter()); err != nil {
		return nil, 0, err
	}
	switch {
	case s.isPlainSet():
		return s.planPlain(ctx)
	case s.Settings.PartitionBy != "":
		return s.partition(ctx)
	}
	return []offsets.Range{s.start().asRange("")}, 0, nil
}

// isPlainSet reports whether pages are cut from live rows. ODQ stages a load, so its next links are safe from writes.
func (s *Source) isPlainSet() bool { return !s.Set.Type.ODP() && !s.single() }

func (s *Source) start() *cursor {
	return &cursor{Drop: s.Settings.SkipRows, Left: s.Settings.MaxRows}
}

func (s *Source) planPlain(ctx context.Context) ([]offsets.Range, int64, error) {
	count, _, err := s.count(ctx)
	if err != nil {
		return nil, 0, err
	}
	can, err := s.learn(ctx, count)
	if err != nil {
		return nil, 0, err
	}
	if can.seek && s.Settings.SkipRows == 0 && s.Settings.MaxRows == 0 {
		ranges, err := s.split(ctx, can, count)
		return ranges, count, err
	}
	start, err := s.startPlain(ctx, can, count)
	if err != nil {
		return nil, 0, err
	}
	return []offsets.Range{start.asRange(can.String())}, s.limited(count), nil
}

// unsplit returns the start of the source as one range.
func (s *Source) unsplit(ctx context.Context) (start *cursor, err error) {
	if !s.isPlainSet() {
		return s.start(), nil
	}
	can, count := s.learnt.Load(), int64(0)
	if can == nil {
		whole := *s
		whole.changes = ""
		if can, err = whole.learn(ctx, 0); err != nil {
			return nil, err
		}
	}
	if !can.seek {
		if count, _, err = s.count(ctx); err != nil {
			return nil, err
		}
	}
	return s.startPlain(ctx, can, count)
}

func (s *Source) startPlain(ctx context.Context, can *abilities, count int64) (*cursor, error) {
	start, by := s.start(), s.order()
	switch {
	case can.seek:
		start.Seek = &seek{By: by.names()}
	case can.skip:
		start.Overlap, start.Count = &overlap{Key: by.names(), Sorted: can.sort}, count
	default:
		start.Count = count
	}
	if !can.seek || !can.skip || start.Drop == 0 {
		return start, nil
	}
	// Start at the last row to skip, rather than read them all.
	query := s.top(1, "", by.names()...)
	query.Skip = start.Drop - 1
	found, err := s.sample(ctx, by, query)
	if last := found.first(); last != nil {
		start.Seek.After, start.Drop = last, 1
	}
	return start, err
}
