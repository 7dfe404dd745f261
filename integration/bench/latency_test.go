package bench

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

// BenchmarkLatency times deltas of ten rows, from when SAP's answer is ready until a read_committed consumer has all
// of them.
func BenchmarkLatency(b *testing.B) {
	const sourceRows, deltaRows = 1000, 10
	server := newSAP(b, odpsim.Options{})
	source := server.Add(odpsim.Generated(odpsim.Mixed, 60, sourceRows))
	stack := server.newStack(b)
	stack.With("ODP_POLL_INTERVAL=100ms").Start("run")
	stack.AwaitPhase(source.Name(), "streaming")
	consumer := stack.NewClient(kgo.ConsumeTopics(stack.Topic(source.Name())), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	consume(b, consumer, sourceRows)

	delays := make([]time.Duration, scaled(500))
	for i := range delays {
		server.ResetStats()
		source.Touch(odpsim.Span{First: rand.Int64N(sourceRows - deltaRows), Count: deltaRows})
		consume(b, consumer, deltaRows)
		seen, deltas := time.Now(), server.Requests(odpsim.Delta)
		answer := deltas[slices.IndexFunc(deltas, func(delta odpsim.Request) bool { return delta.Rows > 0 })]
		delays[i] = seen.Sub(answer.End)
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	for name, percent := range map[string]int{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(delays[(len(delays)*percent-1)/100].Seconds()*1000, name)
	}
}

func consume(b *testing.B, consumer *kgo.Client, records int) {
	ctx, cancel := context.WithTimeout(b.Context(), harness.Patience)
	defer cancel()
	for records > 0 {
		fetches := consumer.PollFetches(ctx)
		check(b, fetches.Err())
		records -= fetches.NumRecords()
	}
}
