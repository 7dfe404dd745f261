package odpsim_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

func plainStock(rows int64) odpsim.Spec {
	spec := stock(rows, odpsim.NoDelta)
	spec.Plain, spec.Set = true, "Stock"
	return spec
}

func (g *gateway) ids(target string) string {
	g.t.Helper()
	return strings.Join(column(g.readAll(target).rows, "ID"), " ")
}

func TestFilterTakesEveryLiteral(t *testing.T) {
	g, source := startWith(t, odpsim.Switches{}, odpsim.Spec{Set: "S", Plain: true, Columns: []odpsim.Column{
		{Name: "ID", Key: true, Alpha: true, MaxLength: 5}, {Name: "Name"}, {Name: "Price", Type: odpsim.Decimal, Precision: 30, Scale: 2},
		{Name: "Day", Type: odpsim.DateTime}, {Name: "At", Type: odpsim.DateTimeOffset}, {Name: "Clock", Type: odpsim.Time},
		{Name: "UUID", Type: odpsim.GUID}, {Name: "Big", Type: odpsim.Int64}, {Name: "On", Type: odpsim.Boolean},
		{Name: "Place", Fields: []odpsim.Column{{Name: "City"}}},
	}})
	const id = "0050568d-393c-1ed4-9d97-e65f0f3fcc23"
	source.Insert(
		odpsim.Row{"ID": "10", "Name": "O'Neill (x), or", "Price": "1.50", "Day": "2024-03-01", "Clock": "08:00:00", "On": true},
		odpsim.Row{"ID": "2", "Price": "123456789012345678901234.00", "At": "2024-03-01T10:00:00Z", "UUID": id},
		odpsim.Row{"ID": "A", "Price": -3, "Day": "2025-01-01", "Big": 5, "Place": odpsim.Row{"City": "Lyon"}})
	for filter, want := range map[string]string{
		"ID gt '2'":                                         "10 A",
		"Name eq 'O''Neill (x), or'":                        "10",
		"Price gt 1.499M and Price lt 2":                    "10",
		"Price ge 99999999999999999999m":                    "2",
		"Day le datetime'2024-03-01T00:00'":                 "10",
		"Day eq null":                                       "2",
		"not (Day ne null) or Big eq 5L":                    "2 A",
		"At eq datetimeoffset'2024-03-01T11:00:00%2B01:00'": "2",
		"Clock gt time'PT07H59M59S'":                        "10",
		"UUID eq guid'" + id + "'":                          "2",
		"On eq true or Big eq 5 and On eq false":            "10 A",
		"Place/City eq 'Lyon'":                              "A",
	} {
		equal(t, filter, g.ids(source.Path()+"?$orderby=ID&$filter="+filter), want)
	}
	for _, filter := range []string{"ID eq 2", "ID eq '123456'", "Day eq '2024-03-01'", "Big eq '5'", "(On eq true", "On eq true)", "Name eq 'x", "On"} {
		g.refused(http.StatusBadRequest, source.Path()+"?$filter="+filter)
	}
	g.SetSwitches(odpsim.Switches{NullsCompareLow: true})
	equal(t, "nulls low", g.ids(source.Path()+"?$orderby=Day desc&$filter=Day lt datetime'2025-01-01T00:00'"), "10 2")
}

// The index is kept up to date and bisected; a plain scan and sort of the truth must agree with it.
func TestOrderedReadsFollowChanges(t *testing.T) {
	g, source := startWith(t, odpsim.Switches{ServerPageSize: 37}, odpsim.Products(600))
	random := seeded(3)
	for range 25 {
		source.Churn(random, 1+random.IntN(30))
		kind, key, skip := []string{"FERT", "HALB", "ROH"}[random.IntN(3)], fmt.Sprintf("%010d", random.IntN(600)), random.IntN(20)
		var want []string
		rows := source.Rows()
		slices.SortFunc(rows, func(a, b odpsim.Row) int {
			return cmp.Or(cmp.Compare(b["ProductType"].(string), a["ProductType"].(string)), cmp.Compare(a["Product"].(string), b["Product"].(string)))
		})
		for _, row := range rows {
			if row["ProductType"].(string) < kind || row["ProductType"] == kind && row["Product"].(string) > key {
				want = append(want, fmt.Sprint(row["Product"], " ", row["Price"]))
			}
		}
		filter := fmt.Sprintf("$filter=ProductType lt '%s' or (ProductType eq '%[1]s' and Product gt '%s')", kind, key)
		equal(t, "count", g.get(source.Path()+"/$count?"+filter).body, fmt.Sprint(len(want)))
		got := g.readAll(fmt.Sprint(source.Path(), "?$orderby=ProductType desc,Product&$top=100&$skip=", skip, "&", filter)).rows
		want = want[min(skip, len(want)):]
		equal(t, "rows", fmt.Sprint(column(got, "Product", "Price")), fmt.Sprint(want[:min(100, len(want))]))
	}
}

func TestPlainSetsCanMisbehave(t *testing.T) {
	g, source := startWith(t, odpsim.Switches{}, plainStock(9))
	query := source.Path() + "?$filter=PLANT eq 'P0'&$orderby=ID desc&$skip=1&$top=3"
	for switches, want := range map[odpsim.Switches]string{
		{}:                    "7 5 3",
		{ServerPageSize: 2}:   "7 5 3",
		{SilentPageCap: 2}:    "7 5",
		{IgnoreSkip: true}:    "9 7 5",
		{IgnoreTop: true}:     "7 5 3 1",
		{IgnoreFilter: true}:  "8 7 6",
		{IgnoreOrderBy: true}: "3 5 7",
	} {
		g.SetSwitches(switches)
		equal(t, switches.String(), g.ids(query), want)
	}
	g.SetSwitches(odpsim.Switches{BareArray: true})
	contains(t, g.get(query).body, `{"d":[{"__metadata"`, `"AMOUNT":"10.00"}]}`)
}

func TestExpandAndSelect(t *testing.T) {
	items := plainStock(6)
	items.Navigations = []odpsim.Navigation{{Name: "to_Plant", ToOne: true, On: []string{"PLANT=Code"},
		Target: odpsim.Spec{Set: "Plant", Columns: []odpsim.Column{{Name: "Code", Key: true}, {Name: "City"}}}}}
	g, source := startWith(t, odpsim.Switches{}, odpsim.Spec{Set: "Order", Plain: true, Rows: 2,
		Columns:     []odpsim.Column{{Name: "ID", Type: odpsim.Int32, Key: true}},
		Navigations: []odpsim.Navigation{{Name: "to_Item", Target: items, PerRow: 3}}})
	source.Related("to_Item").Related("to_Plant").Insert(odpsim.Row{"Code": "P1", "City": "Lyon"})

	all := g.get(source.Path() + "?$expand=to_Item/to_Plant")
	contains(t, all.body, `"to_Plant":null`, `"Code":"P1","City":"Lyon"}`)
	succeeds(t, source.CheckTable(decoded(all.D.Results), "to_Item/to_Plant"))
	contains(t, g.get(source.Path()+"(2)").body, `{"d":{"__metadata"`, `/Order(2)/to_Item"}}}}`)
	g.refused(http.StatusNotFound, source.Path()+"(3)")
	g.refused(http.StatusBadRequest, source.Path()+"?$expand=to_Item&$select=to_Item/Nope")

	g.SetSwitches(odpsim.Switches{InnerPageSize: 1})
	inner := g.get(source.Path() + "?$skip=1&$expand=to_Item/to_Plant&$select=to_Item/ID,to_Item/to_Plant/City").D.Results[0]["to_Item"].(object)
	rest := g.readAll(inner["__next"].(string))
	equal(t, "later items", column(rest.rows, "ID", "PLANT"), []string{"5 <nil>", "6 <nil>"})
	equal(t, "their pages", rest.sizes(), []int{1, 1})
	contains(t, rest.pages[1].body, `PlantType"},"City":"Lyon"}`)
}

func TestParametersSelectRows(t *testing.T) {
	spec := plainStock(5)
	spec.Parameters = []odpsim.Parameter{{Column: odpsim.Column{Name: "P_Plant", MaxLength: 4}, Selects: "PLANT"}}
	g, source := startWith(t, odpsim.Switches{ServerPageSize: 2}, spec)
	equal(t, "path", source.Path(), "ZSIM_SRV/Stock(P_Plant='P0')/Results")
	equal(t, "rows", g.ids(source.Path()), "1 3 5")
	equal(t, "count", g.get("ZSIM_SRV/Stock('P1')/Results/$count").body, "2")
	g.refused(http.StatusBadRequest, "ZSIM_SRV/Stock")
	contains(t, g.get("ZSIM_SRV/$metadata").body, `Name="StockParameters" sap:semantics="parameters"`, `<NavigationProperty Name="Results"`)
}

func TestChangedAtTakesTheTimeOfAChange(t *testing.T) {
	g, source := startWith(t, odpsim.Switches{}, odpsim.Products(5))
	source.Touch(odpsim.Span{First: 1, Count: 1})
	source.Update(odpsim.Row{"Product": "0000000004"}, odpsim.Row{"Stock": 1, "LastChangeDateTime": "2020-01-01"})
	recent := g.get(source.Path() + "?$filter=LastChangeDateTime ge datetimeoffset'2025-01-01T00:00:00Z'")
	equal(t, "changed", column(recent.D.Results, "Product"), []string{"0000000002"})
}
