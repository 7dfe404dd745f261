package integration

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

// parcels has a composite key whose first column is skewed, and comes in no order of it.
func parcels(rows int64, plain bool) odpsim.Spec {
	return odpsim.Spec{Name: "parcels", Set: "Parcels", Rows: rows, Plain: plain, Columns: []odpsim.Column{
		{Name: "SHIPMENT", Key: true, Filterable: true, MaxLength: 10, Alpha: true, Generate: odpsim.Numbered(func(n int64) int64 {
			if shipment := n / 3; shipment%5 > 0 {
				return 4_900_000_000 + shipment
			}
			return n / 3 * 7919 % 1_000_003
		})},
		{Name: "PARCEL", Key: true, Filterable: true, Type: odpsim.Int32, Generate: odpsim.Numbered(func(n int64) int64 { return n % 3 })},
		{Name: "GRAMS", Type: odpsim.Int32, Mutable: true},
	}}
}

func loadRanges(checkpoint harness.JSON) (done, all int) {
	ranges, _ := checkpoint.Get("load.ranges").([]any)
	for _, part := range ranges {
		if harness.JSON(part.(map[string]any)).Bool("done") {
			done++
		}
	}
	return done, len(ranges)
}

// killThriceAmidWrites kills three runs in the middle of the load, while every request inserts, updates and deletes
// rows. It returns the rows that no write touches, and leaves the load unfinished and the source quiet.
func killThriceAmidWrites(t *testing.T, s *harness.Stack, source *odpsim.Source) (untouched []odpsim.Row) {
	t.Helper()
	rows := source.Len()
	for n := int64(1); n < rows; n += 2 {
		untouched = append(untouched, source.Row(n))
	}
	writes := make(chan int64, rows)
	for _, n := range seeded(1).Perm(int(rows / 2)) {
		writes <- 2 * int64(n)
	}
	writing := s.SAP.Inject(odpsim.Fault{On: odpsim.Read | odpsim.NextPage, Before: func(odpsim.Request) {
		source.Remove(odpsim.Span{First: <-writes, Count: 1})
		source.Touch(odpsim.Span{First: <-writes, Count: 1})
		source.Grow(1)
	}})
	defer writing.Clear()
	for range 3 {
		before := s.Peek().Checkpoint(source.Name()).Int("seq")
		_, release := hold(t, s, odpsim.Fault{On: odpsim.Read | odpsim.NextPage, Skip: 8, If: func(r odpsim.Request) bool {
			return r.Header.Get("Prefer") != ""
		}})
		connector := s.Start("run")
		s.AwaitCheckpoint(source.Name(), func(c harness.JSON) bool { return c.Int("seq") > before })
		connector.Kill()
		release()
	}
	return untouched
}

func assertOnce(t *testing.T, source *odpsim.Source, events harness.Events, untouched []odpsim.Row) {
	t.Helper()
	times := map[string]int{}
	for _, event := range events {
		times[source.Key(event.Key)]++
	}
	for _, row := range untouched {
		if n := times[source.Key(row)]; n != 1 {
			t.Fatalf("published %d times: %v", n, row)
		}
	}
}

func TestGuarantee7PartitionedLoadSurvivesKillsAndWrites(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			switches := odpsim.RandomSwitches(rand.New(rand.NewPCG(seed, 7)))
			switches.AllColumnKeys = false
			t.Log(switches)
			s.Simulate(odpsim.Options{Switches: switches})
			source := s.Add(parcels(4000, false), "PARTITION_BY=SHIPMENT", "SPLITS=3", "PAGE_SIZE=100")
			untouched := killThriceAmidWrites(t, s, source)
			runOnce(s)
			assertOnce(t, source, s.AssertTable(source), untouched)
		})
	}
}

func TestGuarantee7EachRangeResumesOnItsOwn(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(odpsim.Customers(900), "PARTITION_BY=KUNNR", "PARTITION_BOUNDS=0000100600,0000100300", "PAGE_SIZE=200")
	stuck := s.SAP.Inject(odpsim.Fault{Effect: odpsim.StalledBody, On: odpsim.Read, If: func(r odpsim.Request) bool {
		return strings.Contains(r.Query.Get("$filter"), "ge '0000100300' and KUNNR le '0000100600'")
	}})
	connector := s.Start("run")
	s.AwaitCheckpoint("customers", func(c harness.JSON) bool {
		done, all := loadRanges(c)
		return done == 2 && all == 3
	})
	connector.Kill()
	stuck.Clear()
	source.Update(odpsim.Row{"KUNNR": "0000100001"}, odpsim.Row{"STRAS": "changed after its range was read"})

	s.SetEntity("customers", "PARTITION_BY=", "PARTITION_BOUNDS=", "SPLITS=1", "PAGE_SIZE=1000")
	runOnce(s)
	assertOps(t, s.AssertTable(source), map[string]int{"r": 900, "u": 1})
	again := 0
	for _, request := range s.SAP.Requests(odpsim.Data) {
		if request.Kind != odpsim.Delta && strings.Contains(request.Header.Get("Prefer"), "=1000") {
			again += int(request.Rows)
		}
	}
	if inits := source.Subscription().Inits; again != 301 || inits != 1 {
		t.Errorf("the second run read %d rows, want the open range's 301; subscriptions made: %d", again, inits)
	}
}

func TestPartitionsByDateIncludeNull(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	spec := parcels(600, false)
	spec.Columns = append(spec.Columns, odpsim.Column{Name: "DAY", Key: true, Filterable: true, Type: odpsim.DateTime, Date: true,
		Generate: odpsim.OneOf(nil, "0001-01-01", "2024-02-29", "2025-01-01", "2025-06-30", "9999-12-31")})
	source := s.Add(spec, "PARTITION_BY=DAY", "PARTITION_BOUNDS=2025-01-01")
	runOnce(s)
	assertOps(t, s.AssertTable(source), map[string]int{"r": 600})
}

func TestPartitionByMustBeAKeyColumn(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(odpsim.OrderItems(10), "PARTITION_BY=VKORG")
	stopsWith(t, s, "orders", "bad-settings", "not a key column", "VBELN, POSNR")
	if source.Subscription().Inits > 0 {
		t.Error("it subscribed")
	}
}

func TestGuarantee11LoadMakesDoWithTheFreeWorkProcesses(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(parcels(6000, false), "PARTITION_BY=SHIPMENT", "SPLITS=16", "PAGE_SIZE=50")
	s.SAP.SetCapacity(odpsim.Capacity{WorkProcesses: 2, PerRequest: 20 * time.Millisecond, RejectBusy: true})
	runOnce(s)
	assertOps(t, s.AssertTable(source), map[string]int{"r": 6000})
	if rejected, all := s.SAP.Stats().Rejected, s.SAP.Count(odpsim.Data); rejected == 0 || rejected > all/2 {
		t.Errorf("SAP turned away %d of %d requests", rejected, all)
	}
}

func TestALoadDoesNotStarveAnotherEntitysDeltas(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	customers := s.Add(odpsim.Customers(10))
	runOnce(s)
	endless := s.Add(parcels(200_000, false), "PARTITION_BY=SHIPMENT", "PARTITION_BOUNDS=100000,200000,300000,400000,500000,4900030000", "PAGE_SIZE=1")
	s.Set("SAP_MAX_REQUESTS=1")
	s.SAP.SetCapacity(odpsim.Capacity{PerRequest: 20 * time.Millisecond})
	s.Start("run")
	s.AwaitCheckpoint(endless.Name(), func(c harness.JSON) bool { return c.Int("seq") > 10 })
	s.SAP.ResetStats()
	for seed := range uint64(3) {
		customers.Churn(seeded(seed), 5)
		s.AwaitTable(customers)
	}
	// A delta is followed at once by a look at the list of tokens. In a fair queue that would wait for all 7 ranges.
	shortest, waited := 7, -1
	for _, request := range s.SAP.Requests(0) {
		switch {
		case request.Kind == odpsim.Delta:
			waited = 0
		case request.Kind == odpsim.Links && waited >= 0:
			shortest, waited = min(shortest, waited), -1
		case waited >= 0:
			waited++
		}
	}
	if shortest > 3 {
		t.Errorf("a delta's next request always waited for %d or more of the load's", shortest)
	}
}
