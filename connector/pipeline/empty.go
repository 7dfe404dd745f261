package pipeline

import "context"

// EmptyTable is a TableDiff for a topic without records. With nothing to compare, it keeps half as much of each key.
type EmptyTable struct {
	keys    *index
	suspect bool
}

// NewEmptyTable returns the rule's state, which the caller closes.
func (s *Scratch) NewEmptyTable() *EmptyTable { return &EmptyTable{keys: s.newSet()} }

// Suspect says that from now on a repeated key may come from shifted pages.
func (t *EmptyTable) Suspect() { t.suspect = true }

// Apply is the Rule.
func (t *EmptyTable) Apply(ctx context.Context, row *Row, sink Sink) error {
	t.keys.prefetch(row.batch, byKey)
	if len(row.Key) == 0 {
		return sink.Reject(ctx, row)
	}
	_, repeated, err := t.keys.add(row.Key, 0)
	if err != nil {
		return err
	}
	if err := checkFit(row, repeated, t.suspect); err != nil || !row.Bad && row.retracts() {
		return err
	}
	return Pass(ctx, row, sink)
}

// Close frees the keys.
func (t *EmptyTable) Close() { t.keys.close() }
