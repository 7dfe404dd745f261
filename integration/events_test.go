package integration

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, seed)) }

// stock is a source small enough to spell out: ID → QTY.
func stock(process odpsim.Process) odpsim.Spec {
	return odpsim.Spec{Name: "stock", Set: "EntityOfZSTOCK", Delta: process, Columns: []odpsim.Column{
		{Name: "ID", Key: true, MaxLength: 10, Filterable: true},
		{Name: "QTY", Type: odpsim.Decimal, Precision: 9, Scale: 2, Measure: true},
	}}
}

func item(id string, quantity any) odpsim.Row { return odpsim.Row{"ID": id, "QTY": quantity} }

// spell writes each event as "op ID QTY mode/counter", with - for a tombstone's value.
func spell(events harness.Events) []string {
	var lines []string
	for _, event := range events {
		var quantity any = "-"
		if event.Value != nil {
			quantity = event.Value["QTY"]
		}
		lines = append(lines, fmt.Sprintf("%s %v %v %s/%s", event.Op, event.Key["ID"], quantity,
			event.Headers["odq_changemode"], event.Headers["odq_entitycntr"]))
	}
	return lines
}

func assertSpelt(t *testing.T, s *harness.Stack, want ...string) harness.Events {
	t.Helper()
	events := s.Read().Events("stock")
	if err := events.CheckSeq(); err != nil {
		t.Error(err)
	}
	if got := spell(events); !slices.Equal(got, want) {
		t.Fatalf("events:\n got %q\nwant %q", got, want)
	}
	return events
}

func runOnce(s *harness.Stack) { s.MustRun("run", "--once") }

func TestEverySampleIsLoadedAndFollowed(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Set("ODP_PAGE_SIZE=170")
	customers, items, journal := s.Add(odpsim.Customers(500)), s.Add(odpsim.OrderItems(500)), s.Add(odpsim.Journal(500))
	cube := s.Add(odpsim.SalesCube(500))
	connector := s.Start("run")
	for round := range uint64(3) {
		for _, source := range s.SAP.Sources() {
			s.AwaitPhase(source.Name(), "streaming")
			source.Churn(seeded(round), 200)
		}
		s.AwaitTable(customers)
		s.AwaitTable(items)
		s.AwaitTable(journal)
		s.AwaitLog(cube)
	}
	if result := connector.Terminate(); result.Status != 0 {
		t.Errorf("SIGTERM gave exit status %d", result.Status)
	}
	for _, source := range s.SAP.Sources() {
		if subscription := source.Subscription(); subscription.Inits != 1 || subscription.Terminates != 0 || !subscription.Active {
			t.Errorf("%s: subscription %+v, want one that is never ended", source.Name(), subscription)
		}
	}
}

func TestTableEventsCarryTheirFieldsHeadersAndReceipts(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(stock(odpsim.BeforeImages))
	source.Insert(item("a", 1), item("b", 2))
	runOnce(s)
	source.Update(odpsim.Row{"ID": "a"}, odpsim.Row{"QTY": "7.5"})
	source.Delete(odpsim.Row{"ID": "b"})
	source.Insert(item("c", -3))
	runOnce(s)

	events := assertSpelt(t, s, "r a 1.00 C/1", "r b 2.00 C/1", "u a 7.50 U/1", "d b - D/-1", "c c -3.00 C/1")
	token := s.Read().Checkpoint("stock").Text("token")
	if tokens := source.Subscription().Tokens; token != tokens[len(tokens)-1] {
		t.Errorf("checkpoint has token %q, and SAP lists %q", token, tokens)
	}
	wantValue := harness.Row{
		"ID": "a", "QTY": harness.Decimal("7.50"), "ODQ_CHANGEMODE": "U", "ODQ_ENTITYCNTR": int64(1),
		"__op": "u", "__seq": int64(3), "__load": int32(1),
	}
	if !maps.Equal(events[2].Value, wantValue) {
		t.Errorf("value %v, want %v", events[2].Value, wantValue)
	}
	for i, want := range map[int]map[string]string{
		0: {"odq_changemode": "C", "odq_entitycntr": "1", "op": "r", "seq": "1"},
		3: {"odq_changemode": "D", "odq_entitycntr": "-1", "op": "d", "seq": "4", "delta_token": token},
	} {
		if !maps.Equal(events[i].Headers, want) {
			t.Errorf("headers %v, want %v", events[i].Headers, want)
		}
	}
	var receipts []string
	for _, batch := range s.Read().Batches("stock") {
		receipts = append(receipts, fmt.Sprint(batch.Text("event"), " ", batch.Int("first_seq"), "-", batch.Int("last_seq"), " ", batch.Get("counts")))
	}
	if want := []string{"load_started 0-0 map[]", "load_ended 1-2 map[r:2]", "delta 3-5 map[c:1 d:1 u:1]"}; !slices.Equal(receipts, want) {
		t.Errorf("batches %q, want %q", receipts, want)
	}
}

func TestRecordKeepsNothingOfTheOneBeforeIt(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Simulate(odpsim.Options{Switches: odpsim.Switches{BlankInitRows: true}})
	source := s.Add(stock(odpsim.AfterImages), "TOPIC_PARTITIONS=1")
	source.Insert(item("a", 1))
	s.Start("run")
	s.AwaitPhase("stock", "streaming")
	source.Delete(odpsim.Row{"ID": "a"})
	s.AwaitTable(source)
	source.Unqueued(func() { source.Insert(item("b", 2)) })
	s.MustRun("repair", "stock", "--yes")
	s.AwaitTable(source)

	assertSpelt(t, s, "r a 1.00 /0", "d a - D/-1", "c b 2.00 C/1")
	var counts []int
	s.Read().Records(s.Topic("stock"), func(record *kgo.Record) {
		counts = append(counts, len(record.Headers))
		if record.Headers[0].Value == nil {
			t.Errorf("%s is null rather than empty", record.Headers[0].Key)
		}
	})
	if want := []int{4, 5, 4}; !slices.Equal(counts, want) {
		t.Errorf("the records have %v headers, want %v", counts, want)
	}
}

func TestLogKeepsEveryImageWithItsValue(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Simulate(odpsim.Options{Switches: odpsim.Switches{BlankInitRows: true}})
	source := s.Add(stock(odpsim.BeforeImages), "MODE=log")
	source.Insert(item("a", 1), item("a", 1))
	runOnce(s)
	source.Queue(
		odpsim.Change{Row: item("a", -1), Mode: "U", Counter: -1},
		odpsim.Change{Row: item("a", 4), Mode: "U", Counter: 1},
		odpsim.Change{Row: item("a", 2), Mode: "U", Counter: 0},
		odpsim.Change{Row: item("a", -6), Mode: "D", Counter: -1},
		odpsim.Change{Row: item("z", 0), Marker: true},
	)
	runOnce(s)
	assertSpelt(t, s, "r a 1.00 /0", "r a 1.00 /0", "b a -1.00 U/-1", "u a 4.00 U/1", "a a 2.00 U/0", "d a -6.00 D/-1", "d z <nil> D/-1")
}

func TestKeyEndingInABeforeImageIsSettledByItsCounters(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(stock(odpsim.BeforeImages))
	source.Insert(item("lone", 1), item("swapped", 1), item("marked", 1), item("seen early", 1))
	runOnce(s)
	before := func(id string) odpsim.Change { return odpsim.Change{Row: item(id, -1), Mode: "U", Counter: -1} }
	after := func(id string) odpsim.Change { return odpsim.Change{Row: item(id, 2), Mode: "U", Counter: 1} }
	source.Queue(
		before("lone"),
		after("swapped"), before("swapped"),
		after("passing"), before("passing"),
		after("twice"), after("twice"), before("twice"),
		odpsim.Change{Row: item("marked", 0), Marker: true},
		odpsim.Change{Row: item("seen early", 1), Mode: "C", Counter: 1}, before("seen early"),
	)
	runOnce(s)
	assertSpelt(t, s, "r lone 1.00 C/1", "r swapped 1.00 C/1", "r marked 1.00 C/1", "r seen early 1.00 C/1",
		"u swapped 2.00 U/1", "u passing 2.00 U/1", "u twice 2.00 U/1", "u twice 2.00 U/1", "d marked - D/-1",
		"c seen early 1.00 C/1", "d lone - D/-1", "d passing - D/-1", "d seen early - D/-1")
}

func TestKeylessSourceKeysAReversalLikeItsOriginal(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Simulate(odpsim.Options{Switches: odpsim.Switches{AllColumnKeys: true}})
	source := s.Add(stock(odpsim.BeforeImages))
	source.Insert(item("a", 5))
	runOnce(s)
	source.AddColumn(odpsim.Column{Name: "PLANT", MaxLength: 4})
	source.Delete(odpsim.Row{"ID": "a"})
	runOnce(s)
	events := assertSpelt(t, s, "r a 5.00 C/1", "d a -5.00 D/-1")
	if events[0].RawKey != events[1].RawKey {
		t.Errorf("keys %q and %q differ", events[0].RawKey, events[1].RawKey)
	}
}

func TestEmptySourceIsFollowed(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(stock(odpsim.AfterImages))
	runOnce(s)
	source.Insert(item("a", 1))
	runOnce(s)
	assertSpelt(t, s, "c a 1.00 C/1")
}

func TestPageOfAnyLengthIsPublishedInParts(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Simulate(odpsim.Options{Switches: odpsim.Switches{IgnorePageSize: true}})
	spec := stock(odpsim.AfterImages)
	spec.Rows = 100_010
	source := s.Add(spec)
	runOnce(s)
	s.AssertTable(source)
	if !slices.ContainsFunc(s.Read().Checkpoints("stock"), func(c harness.JSON) bool { return c.Int("seq") == 100_000 && c.Get("load.ranges") == nil }) {
		t.Error("no checkpoint within the page, or one that claims to be resumable")
	}
}
