package integration

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

func TestGuarantee7PlainLoadSurvivesKillsAndWrites(t *testing.T) {
	t.Parallel()
	for _, switches := range []odpsim.Switches{
		{Order: odpsim.OrderScrambled}, {ServerPageSize: 70}, {IgnoreFilter: true, SilentPageCap: 90},
	} {
		t.Run(switches.String(), func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			s.Simulate(odpsim.Options{Switches: switches})
			source := s.Add(parcels(3000, true), "SPLITS=3", "PAGE_SIZE=100", "REFRESH_INTERVAL=off")
			untouched := killThriceAmidWrites(t, s, source)
			if _, ranges := loadRanges(s.Peek().Checkpoint("parcels")); ranges < 3 != switches.IgnoreFilter {
				t.Errorf("the load has %d ranges", ranges)
			}
			runOnce(s)
			assertOnce(t, source, s.Read().Events("parcels"), untouched)

			s.SetEntity("parcels", "REFRESH_INTERVAL=", "PAGE_SIZE=1000")
			runOnce(s)
			assertOnce(t, source, s.AssertTable(source), untouched)
		})
	}
}

func TestIgnoredOptionsGiveTheRightTableOrAStop(t *testing.T) {
	t.Parallel()
	for bits := range 16 {
		switches := odpsim.Switches{
			IgnoreSkip: bits&1 > 0, IgnoreTop: bits&2 > 0, IgnoreFilter: bits&4 > 0, IgnoreOrderBy: bits&8 > 0,
			Order: odpsim.OrderScrambled, SilentPageCap: 100,
		}
		t.Run(switches.String(), func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			s.Simulate(odpsim.Options{Switches: switches})
			named := func(name string, rows int64, settings ...string) *odpsim.Source {
				spec := parcels(rows, true)
				spec.Name, spec.Set = name, name
				return s.Add(spec, append(settings, "TOPIC_PARTITIONS=1")...)
			}
			whole, capped, filtered := named("whole", 90), named("capped", 250), named("filtered", 90, "FILTER=PARCEL eq 1")
			s.Run("run", "--once")
			s.AssertTable(whole)
			if switches.IgnoreSkip && (switches.IgnoreFilter || switches.IgnoreOrderBy) {
				assertStoppedEmpty(t, s, "capped")
			} else {
				s.AssertTable(capped)
			}
			if switches.IgnoreFilter {
				assertStoppedEmpty(t, s, "filtered")
			} else {
				filtered.Delete(odpsim.Row{"PARCEL": 0})
				filtered.Delete(odpsim.Row{"PARCEL": 2})
				s.AssertTable(filtered)
			}
		})
	}
}

func assertStoppedEmpty(t *testing.T, s *harness.Stack, entity string) {
	t.Helper()
	if code, events := s.AwaitStopped(entity).Text("code"), s.Read().Events(entity); code != "option-ignored" || len(events) > 0 {
		t.Errorf("%s stopped with %s after %d events", entity, code, len(events))
	}
}

// catalogue has products, their descriptions, and each description's remarks.
func catalogue() odpsim.Spec {
	spec := odpsim.Products(30)
	spec.Navigations[0].Target.Navigations = []odpsim.Navigation{{Name: "to_Remark", PerRow: 3, Target: odpsim.Spec{
		Set: "A_Remark", Rows: 50, Columns: []odpsim.Column{{Name: "ID", Key: true}, {Name: "Text"}},
	}}}
	return spec
}

func TestExpandFollowsInnerPagesAtEveryDepth(t *testing.T) {
	t.Parallel()
	for _, switches := range []odpsim.Switches{{InnerPageSize: 1, ServerPageSize: 7}, {BareArray: true}} {
		t.Run(switches.String(), func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			s.Simulate(odpsim.Options{Switches: switches})
			s.Set("SAP_MAX_REQUESTS=1")
			source := s.Add(catalogue(), "EXPAND=to_Description/to_Remark", "PAGE_SIZE=10")
			runOnce(s)
			s.AssertTable(source, "to_Description/to_Remark")
		})
	}
}

func TestSelectTakesNestedPathsAndKeepsTheKey(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(catalogue(), "SELECT=Dimensions/Width,to_Description/Language", "EXPAND=to_Description", "PAGE_SIZE=10")
	runOnce(s)
	events := s.Read().Events("products")
	assertOps(t, events, map[string]int{"r": 30})
	for i, event := range events {
		truth := source.Row(int64(i))
		want := fmt.Sprint(truth["Product"], harness.Row{"Width": truth["Dimensions"].(odpsim.Row)["Width"]},
			[]any{harness.Row{"Language": "DE"}, harness.Row{"Language": "EN"}})
		width := fmt.Sprint(event.Value["Dimensions"].(harness.Row)["Width"])
		got := fmt.Sprint(event.Value["Product"], harness.Row{"Width": width}, event.Value["to_Description"])
		if columns := slices.Sorted(maps.Keys(event.Value)); got != want || len(columns) != 3+5 || len(event.Value["Dimensions"].(harness.Row)) != 1 {
			t.Fatalf("got %s in the columns %v, want %s", got, columns, want)
		}
	}
}

func TestPathsWithParametersAndKeys(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	spec := parcels(90, true)
	spec.Parameters = []odpsim.Parameter{{Column: odpsim.Column{Name: "P_Parcel", Type: odpsim.Int32}, Selects: "PARCEL"}}
	view := s.Add(spec, "PAGE_SIZE=7")
	s.SetEntity("parcels", "SOURCE="+view.Service()+"/Parcels(P_Parcel=2)/Results")
	products := s.Add(odpsim.Products(5))
	one := products.Path() + "('0000000003')"
	s.SetEntity("products", "SOURCE="+one)
	s.Entity("descriptions", one+"/to_Description")
	runOnce(s)

	view.Delete(odpsim.Row{"PARCEL": 0})
	view.Delete(odpsim.Row{"PARCEL": 1})
	s.AssertTable(view)
	products.Remove(odpsim.Span{Count: 2})
	products.Remove(odpsim.Span{First: 3, Count: 2})
	s.AssertTable(products)
	descriptions := products.Related("to_Description")
	descriptions.Remove(odpsim.Span{Count: 4})
	descriptions.Remove(odpsim.Span{First: 6, Count: 4})
	if err := s.Read().Events("descriptions").CheckTable(descriptions); err != nil {
		t.Error(err)
	}
}

func TestSkipRowsAndMaxRowsLoadOnePartOnce(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	part := []string{"SKIP_ROWS=30", "MAX_ROWS=45", "PAGE_SIZE=20"}
	sources := []*odpsim.Source{s.Add(odpsim.Products(100), part...), s.Add(odpsim.Customers(100), part...)}
	runOnce(s)
	for _, source := range sources {
		source.Remove(odpsim.Span{Count: 30})
		source.Remove(odpsim.Span{First: 75, Count: 25})
	}
	runOnce(s)
	for _, source := range sources {
		assertOps(t, s.AssertTable(source), map[string]int{"r": 45})
	}
	if s.SAP.Count(odpsim.Init) > 0 {
		t.Error("it subscribed")
	}
}

func TestAnUnfilterableColumnIsExplained(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Add(odpsim.Products(5), "FILTER=Stock gt 0")
	stopsWith(t, s, "products", "bad-settings", "Stock", "not filterable", "ProductType")
}
