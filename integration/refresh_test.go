package integration

import (
	"testing"
	"time"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

func TestRefreshPublishesExactlyTheDifferences(t *testing.T) {
	t.Parallel()
	withoutDeltas := parcels(3000, false)
	withoutDeltas.Delta = odpsim.NoDelta
	for name, test := range map[string]struct {
		spec     odpsim.Spec
		settings []string
	}{
		"plain":                  {parcels(3000, true), nil},
		"ODP without deltas":     {withoutDeltas, nil},
		"deltas off, partitions": {parcels(3000, false), []string{"DELTAS=off", "PARTITION_BY=SHIPMENT", "SPLITS=2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			source := s.Add(test.spec, test.settings...)
			runOnce(s)
			s.SAP.ResetStats()
			runOnce(s)
			assertOps(t, s.AssertTable(source), map[string]int{"r": 3000})
			if rows := s.SAP.Stats().Rows; rows < 3000 {
				t.Errorf("the refresh read %d rows", rows)
			}

			source.Touch(odpsim.Span{Count: 30, Step: 100})
			source.Remove(odpsim.Span{First: 1, Count: 20, Step: 100})
			source.Grow(10)
			runOnce(s)
			assertOps(t, s.AssertTable(source), map[string]int{"r": 3000, "u": 30, "d": 20, "c": 10})
			if source.Subscription().Inits > 0 {
				t.Error("it subscribed")
			}
		})
	}
}

func TestRefreshComesAtItsInterval(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(odpsim.Products(20), "REFRESH_INTERVAL=200ms")
	s.Start("run")
	s.AwaitTable(source)
	source.Remove(odpsim.Span{Count: 2})
	assertOps(t, s.AwaitTable(source), map[string]int{"r": 20, "d": 2})
}

func TestChangedAtCatchesLateCommitsAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		plain  bool
		column odpsim.Column
		layout string
	}{
		"plain, with an offset":    {true, odpsim.Column{Type: odpsim.DateTimeOffset}, time.RFC3339},
		"ODP, a decimal timestamp": {false, odpsim.Column{Type: odpsim.Decimal, Precision: 21, Scale: 7}, "20060102150405.0000000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, began := harness.New(t), time.Now().UTC().Truncate(time.Second)
			ago := func(d time.Duration) string { return began.Add(-d).Format(test.layout) }
			spec, column := parcels(300, test.plain), test.column
			column.Name, column.Filterable = "CHANGED", true
			column.Generate = odpsim.Computed(func(n int64) any { return ago(time.Duration(n) * time.Hour) })
			spec.Columns = append(spec.Columns, column)
			source := s.Add(spec, "CHANGED_AT=CHANGED", "CHANGED_AT_OVERLAP=30m", "DELTAS=off")
			change := func(n int64, at string) {
				row := source.Row(n)
				source.Update(odpsim.Row{"SHIPMENT": row["SHIPMENT"], "PARCEL": row["PARCEL"]}, odpsim.Row{"GRAMS": -1, "CHANGED": at})
			}
			change(100, ago(-1000*time.Hour))
			connector := s.Start("run")
			s.AwaitPhase("parcels", "loaded")
			s.SAP.ResetStats()

			change(101, ago(0))
			s.AwaitTable(source)
			change(102, ago(20*time.Minute))
			s.AwaitTable(source)
			connector.Kill()
			change(103, ago(10*time.Minute))
			runOnce(s)
			runOnce(s)
			assertOps(t, s.AssertTable(source), map[string]int{"r": 300, "u": 3})
			for _, request := range s.SAP.Requests(odpsim.Data) {
				if request.Rows > 5 {
					t.Fatalf("a poll read %d rows: %s", request.Rows, request.URL)
				}
			}
		})
	}
}
