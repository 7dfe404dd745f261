package harness_test

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

var prices = odpsim.Spec{Name: "prices", Set: "EntityOfZPRICE", Columns: []odpsim.Column{
	{Name: "ID", Key: true, MaxLength: 1},
	{Name: "Price", Type: odpsim.Decimal, Precision: 5, Scale: 2},
}}

// published appends the event that a connector would publish. An empty price makes a tombstone.
func published(events harness.Events, mode, id string, price harness.Decimal) harness.Events {
	seq := int64(len(events) + 1)
	event := harness.Event{Key: harness.Row{"ID": id}, RawKey: id, Seq: seq, Offset: seq}
	if price != "" {
		event.Value = harness.Row{"Price": price, "ODQ_CHANGEMODE": mode, "ODQ_ENTITYCNTR": int64(1), "__seq": seq, "__op": ""}
		maps.Copy(event.Value, event.Key)
	}
	return append(slices.Clone(events), event)
}

func TestTableIsJudgedByTheSource(t *testing.T) {
	t.Parallel()
	source := harness.New(t).Add(prices)
	source.Insert(odpsim.Row{"ID": "a", "Price": "1.5"})
	withExtra := published(published(nil, "C", "a", "1.50"), "C", "b", "2.00")
	ok(t, published(withExtra, "D", "b", "").CheckTable(source))

	wrongKey := published(nil, "C", "a", "1.50")
	wrongKey[0].Key = harness.Row{"ID": "b"}
	for name, events := range map[string]harness.Events{
		"missing row": nil, "extra row": withExtra, "wrong value": published(nil, "C", "a", "1.51"), "wrong key": wrongKey,
	} {
		if events.CheckTable(source) == nil {
			t.Errorf("a table with a %s passed", name)
		}
	}
}

func TestLogIsJudgedByTheQueue(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(prices)
	subscribe, err := http.NewRequest(http.MethodGet, s.Setting("SAP_URL")+"/sap/opu/odata/sap/"+s.Setting("ODP_PRICES_SOURCE")+"?$format=json", nil)
	ok(t, err)
	subscribe.SetBasicAuth(s.Setting("SAP_USER"), s.Setting("SAP_PASSWORD"))
	subscribe.Header.Set("Prefer", "odata.track-changes")
	response, err := http.DefaultClient.Do(subscribe)
	ok(t, err)
	defer response.Body.Close()
	equal(t, response.StatusCode, http.StatusOK)
	source.Insert(odpsim.Row{"ID": "a", "Price": 1})
	source.Update(odpsim.Row{"ID": "a"}, odpsim.Row{"Price": 2})

	created := published(nil, "C", "a", "1.00")
	whole := published(created, "U", "a", "2.00")
	ok(t, whole.CheckLog(source))
	for name, events := range map[string]harness.Events{
		"missing row":  created,
		"repeated row": published(whole, "U", "a", "2.00"),
		"wrong order":  published(published(nil, "U", "a", "2.00"), "C", "a", "1.00"),
		"tombstone":    published(whole, "D", "a", ""),
	} {
		if events.CheckLog(source) == nil {
			t.Errorf("a log with a %s passed", name)
		}
	}
}
