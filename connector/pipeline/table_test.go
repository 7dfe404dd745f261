package pipeline

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

type transcript struct{ strings.Builder }

func (s *transcript) Publish(_ context.Context, row *Row, event Event) error {
	_, err := fmt.Fprintf(s, "%c:%s ", event.Op, row.Key)
	return err
}

func (s *transcript) Reject(_ context.Context, row *Row) error {
	_, err := fmt.Fprintf(s, "rejected:%s ", row.Key)
	return err
}

func TestBothRulesLoadAnEmptyTableAlike(t *testing.T) {
	row := func(key string, mode byte, counter int64) Row {
		return Row{Key: []byte(key), Value: []byte("v"), Hash: 64, Mode: mode, Counter: counter, HasMode: true}
	}
	bad := func(key string) Row { return Row{Key: []byte(key), Hash: 128, Bad: true} }
	a := row("a", 'C', 1)
	for name, test := range map[string]struct {
		rows    []Row
		suspect bool
		want    string
		err     error
	}{
		"retractions":      {rows: []Row{row("b", 'D', -1), row("c", 'U', -1), a}, want: "r:a "},
		"bad rows":         {rows: []Row{bad(""), bad(""), bad("b"), a}, want: "rejected: rejected: rejected:b r:a "},
		"duplicate":        {rows: []Row{a, a}, want: "r:a ", err: &UnfitError{}},
		"duplicate of bad": {rows: []Row{bad("a"), a}, want: "rejected:a ", err: &UnfitError{}},
		"shifted":          {rows: []Row{a, a}, suspect: true, want: "r:a ", err: ErrShifted},
		"additive":         {rows: []Row{row("a", 'U', 0)}, err: &UnfitError{Additive: true}},
	} {
		scratch := NewScratch(t.TempDir())
		empty, diff := scratch.NewEmptyTable(), scratch.NewTableDiff()
		diff.Fresh, diff.suspect, empty.suspect = true, test.suspect, test.suspect
		spool := scratch.NewSpool()
		for _, row := range test.rows {
			if err := spool.add(&row); err != nil {
				t.Fatal(err)
			}
		}
		for i, rule := range []Rule{empty.Apply, diff.Apply} {
			var got transcript
			if err := spool.Replay(t.Context(), rule, &got); got.String() != test.want || fmt.Sprint(err) != fmt.Sprint(test.err) {
				t.Errorf("%s, rule %d: got %q and %v, want %q and %v", name, i, &got, err, test.want, test.err)
			}
		}
		spool.Close()
		empty.Close()
		diff.Close()
	}
}
