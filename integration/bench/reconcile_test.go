package bench

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

// BenchmarkUnchanged compares the load of a source without deltas with its refresh and verification.
func BenchmarkUnchanged(b *testing.B) {
	rows := scaled(million)
	server := newSAP(b, odpsim.Options{PageCache: b.TempDir(), Switches: odpsim.Switches{NoGzip: true}})
	spec := odpsim.Generated(odpsim.Mixed, 60, rows)
	spec.Delta = odpsim.NoDelta
	source := server.Add(spec)
	var load, refresh, verify costs
	for run := range 1 + *runs {
		stack := server.newStack(b)
		took := measureCommand(b, stack, "run", "--once")
		// The first load has the pages rendered.
		if run > 0 {
			load = append(load, took)
			refresh = append(refresh, measureCommand(b, stack, "run", "--once"))
			verify = append(verify, measureCommand(b, stack, "verify", source.Name()))
		}
		requirePublished(b, stack, source, rows)
		deleteTopic(b, stack, stack.Topic(source.Name()))
	}
	if sent, want := server.Stats().Rows, rows*int64(1+3**runs); sent < want {
		b.Fatalf("SAP sent %d rows, want at least %d", sent, want)
	}
	load.report(b, "load", rows)
	refresh.report(b, "refresh", rows)
	verify.report(b, "verify", rows)
}

// BenchmarkReload changes one row in a hundred and removes another behind ODQ's back, and requires a reload to publish
// exactly those.
func BenchmarkReload(b *testing.B) {
	rows := scaled(million)
	server := newSAP(b, odpsim.Options{Switches: odpsim.Switches{NoGzip: true}})
	source := server.Add(odpsim.Generated(odpsim.Mixed, 10, rows))
	stack := server.newStack(b)
	measureCommand(b, stack, "run", "--once")

	const step, firstChanged, firstGone = 100, 7, 42
	want := map[string]string{}
	for n := int64(0); n < rows/step*step; n += step {
		want[source.Key(source.Row(n+firstChanged))], want[source.Key(source.Row(n+firstGone))] = "u", "d"
	}
	source.Unqueued(func() {
		source.Touch(odpsim.Span{First: firstChanged, Count: rows / step, Step: step})
		source.Remove(odpsim.Span{First: firstGone, Count: rows / step, Step: step})
	})
	leaveCommand(stack, "reload", source.Name())
	took := measureCommand(b, stack, "run", "--once")

	requirePublished(b, stack, source, rows+int64(len(want)))
	b.ReportMetric(float64(len(want)), "records")
	stack.Read().Scan(source.Name(), func(event harness.Event) {
		if event.Seq <= rows {
			return
		}
		key := source.Key(event.Key)
		if want[key] != event.Op {
			b.Fatalf("the reload published %v", event)
		}
		check(b, matchesSource(source, event))
		delete(want, key)
	})
	if len(want) > 0 {
		b.Fatalf("the reload left out %d changes", len(want))
	}
	costs{took}.report(b, "reload", rows)
}

func matchesSource(source *odpsim.Source, event harness.Event) error {
	id, err := strconv.ParseInt(event.Key["ID"].(string), 10, 64)
	if err != nil {
		return err
	}
	var got odpsim.Row
	if event.Value != nil {
		got = source.Normalize(event.Value)
	}
	if want := source.Row(id - 1); got.String() != want.String() {
		return fmt.Errorf("published %v, want %v", got, want)
	}
	return nil
}
