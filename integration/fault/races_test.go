package fault

import (
	"strings"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

// When a reused connection drops, net/http asks again by itself, and the caller sees no error.
func TestLoadPageThatWasAskedForTwiceUnseenMayHaveShifted(t *testing.T) {
	s := harness.New(t)
	s.Simulate(odpsim.Options{Switches: odpsim.Switches{Reread: odpsim.RereadShifted}})
	source := s.Add(odpsim.Customers(500), "MODE=log", "PAGE_SIZE=100")
	s.SAP.Inject(odpsim.Fault{On: odpsim.NextPage, Skip: 2, Times: 1, Effect: odpsim.DropAfter})
	s.MustRun("run", "--once")
	s.AssertLog(source)
}

func TestDeltaPageThatWasAskedForTwiceUnseenRestartsTheDelta(t *testing.T) {
	s := harness.New(t)
	source := s.Add(odpsim.Customers(50), "MODE=log", "PAGE_SIZE=10")
	s.MustRun("run", "--once")
	token := s.Read().Checkpoint("customers").Text("token")
	source.Touch(odpsim.Span{Count: 50})
	s.SAP.Inject(odpsim.Fault{On: odpsim.DeltaPage, Skip: 1, Times: 1, Effect: odpsim.DropAfter})
	s.SAP.ResetStats()
	s.MustRun("run", "--once")
	s.AssertLog(source)
	if asked := s.SAP.Requests(odpsim.Delta); len(asked) < 2 || asked[1].Token != token {
		t.Errorf("the changes after %s were not asked for again: %v", token, asked)
	}
}

func TestRowDeletedWhileItsExpandedRowsAreReadIsLeftOut(t *testing.T) {
	s := harness.New(t)
	s.Simulate(odpsim.Options{Switches: odpsim.Switches{InnerPageSize: 1}})
	source := s.Add(odpsim.Products(10), "EXPAND=to_Description")
	deletion := s.SAP.Inject(odpsim.Fault{
		If:     func(r odpsim.Request) bool { return strings.Contains(r.URL, "/to_Description") },
		Times:  1,
		Before: func(odpsim.Request) { source.Remove(odpsim.Span{Count: 1}) },
	})
	s.MustRun("run", "--once")
	if s.AssertTable(source, "to_Description"); deletion.Hits() != 1 {
		t.Error("no expanded rows were read on their own")
	}
}
