package odpsim_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

func TestSwitchesShapeALoad(t *testing.T) {
	const root = "/sap/opu/odata/sap/ZSIM_SRV/"
	for switches, want := range map[string]string{
		"":                                  "[2 2] C [true true] " + root + "EntityOfZSTOCK?",
		"blank-init-rows,echo=first":        "[2 2]  [true false] " + root + "EntityOfZSTOCK?",
		"echo=last,links=relative":          "[2 2] C [false true] EntityOfZSTOCK?",
		"links=wrong-host":                  "[2 2] C [true true] http://sap-internal.invalid:8000" + root + "EntityOfZSTOCK?",
		"delta-link=ampersand":              "[2 2] C [true true] " + root + "EntityOfZSTOCK?&",
		"delta-link=two-question-marks":     "[2 2] C [true true] " + root + "EntityOfZSTOCK?sap-client=100?",
		"no-delta-link-after-paging":        "[2 2] C [true true] ",
		"ignore-page-size,no-delta-link":    "[4] C [true] ",
		"page-size-cap=1,no-delta-link":     "[1 1 1 1] C [true true true true] ",
		"trailing-empty-page,no-delta-link": "[2 2 0] C [true true true] ",
	} {
		t.Run(switches, func(t *testing.T) {
			var parsed odpsim.Switches
			succeeds(t, parsed.Set(switches))
			g, source := startWith(t, parsed, stock(4, odpsim.AfterImages))
			load := g.readAll(source.Path(), paged(2), track)
			var echoes []bool
			for _, page := range load.pages {
				echoes = append(echoes, strings.Contains(page.header.Get("Preference-Applied"), track))
			}
			link, _, _ := strings.Cut(strings.TrimPrefix(load.pages[len(load.pages)-1].D.Delta, g.web.URL), "!deltatoken='")
			equal(t, "load", fmt.Sprintf("%v %s %v %s", load.sizes(), load.rows[0]["ODQ_CHANGEMODE"], echoes, link), want)
		})
	}
}

func TestSwitchesSurviveText(t *testing.T) {
	for seed := range 50 {
		var parsed odpsim.Switches
		drawn := odpsim.RandomSwitches(seeded(seed))
		succeeds(t, parsed.Set(drawn.String()))
		equal(t, "switches", parsed, drawn)
	}
	for text, want := range map[string]string{"nope": `no switch "nope"`, "links=far": "absolute|relative", "page-size-cap=-1": "takes N"} {
		contains(t, fmt.Sprint(new(odpsim.Switches).Set(text)), want)
	}
}

func TestDocsListEverySwitch(t *testing.T) {
	page, err := os.ReadFile("../../docs/simulator.md")
	succeeds(t, err)
	for _, help := range odpsim.SwitchHelp() {
		contains(t, string(page), "| `"+strings.ReplaceAll(help[0], "|", `\|`)+"` | "+help[1]+" |")
	}
}

func TestReadingAPageAgain(t *testing.T) {
	g, source := startWith(t, odpsim.Switches{Reread: odpsim.RereadRefused}, stock(40, odpsim.AfterImages))
	link := g.get(source.Path(), track, paged(10)).D.Next
	once := column(g.get(link).D.Results, "ID")
	equal(t, "code", g.refused(http.StatusBadRequest, link).Error.Code, "RSODP_ODATA/012")
	g.SetSwitches(odpsim.Switches{Reread: odpsim.RereadShifted})
	equal(t, "same rows", slices.Equal(column(g.get(link).D.Results, "ID"), once), false)
	source.ExpireLinks()
	g.refused(http.StatusBadRequest, link)
}

func TestSecondExtractionAtOnceIsRefused(t *testing.T) {
	g := start(t, odpsim.Options{
		Switches: odpsim.Switches{ConcurrentOpen: odpsim.OpenOncePerSubscription}, Capacity: odpsim.Capacity{PerRow: time.Hour},
	})
	source := g.Add(stock(1, odpsim.AfterImages))
	go g.try(g.request(source.Path(), track)) //nolint:errcheck // It ends with the test.
	eventually(t, func() bool { return source.Subscription().Active })
	equal(t, "code", g.refused(http.StatusBadRequest, source.Path(), track).Error.Code, "RSODP_ODATA/013")
	g.get(source.Path() + "?$top=0")
}

func TestODPTakesOnlySelectOptions(t *testing.T) {
	g, source := startWith(t, odpsim.Switches{}, stock(9, odpsim.AfterImages))
	for filter, want := range map[string]string{
		"ID ge 2 and ID le 4":                     "2 3 4",
		"(ID ge 2 and ID le 3) or ID eq 9":        "2 3 9",
		"PLANT eq 'P1' and (ID eq 1 or ID eq 2)":  "2",
		"ID le 4 and PLANT eq 'P0' and (ID ge 2)": "3",
	} {
		equal(t, filter, strings.Join(column(g.get(source.Path()+"?$filter="+filter).D.Results, "ID"), " "), want)
		equal(t, "count", g.get(source.Path()+"/$count?$filter="+filter).body, fmt.Sprint(len(strings.Fields(want))))
	}
	for _, filter := range []string{"ID gt 2", "ID ge 2", "ID ne 2", "not (ID eq 2)", "ID eq 1 or PLANT eq 'P1'", "AMOUNT eq 1M", "X eq 1"} {
		g.refused(http.StatusBadRequest, source.Path()+"?$filter="+filter)
	}
	sorted := g.refused(http.StatusBadRequest, helper(source, "DeltaLinksOf")+"?$orderby=CreatedAt")
	equal(t, "detail", sorted.Error.InnerError.ErrorDetails[0].Code, "CX_RSODP_ODATA_TECH_EXCEPTION")
	g.refused(http.StatusBadRequest, source.Path()+"?$orderby=ID")
	g.refused(http.StatusBadRequest, source.Path()+"?$deltatoken='D1'")
	equal(t, "inline count", g.get(source.Path()+"?$inlinecount=allpages&$top=1").D.Count, "9")

	g.SetSwitches(odpsim.Switches{OpenRanges: true, NoCount: true, NoInlineCount: true, NoODPSkip: true})
	equal(t, "inline count", g.get(source.Path()+"?$inlinecount=allpages&$filter=ID ge 2").D.Count, "")
	g.refused(http.StatusNotImplemented, source.Path()+"/$count")
	g.refused(http.StatusBadRequest, source.Path()+"?$skip=1")
}

func TestSelectSumsAKeylessSource(t *testing.T) {
	spec := stock(5, odpsim.Additive)
	spec.Columns[0].Key = false
	g, source := startWith(t, odpsim.Switches{}, spec)
	equal(t, "sums", column(g.get(source.Path()+"?$select=PLANT,AMOUNT").D.Results, "PLANT", "AMOUNT", "ID"),
		[]string{"P0 30.00 <nil>", "P1 20.00 <nil>"})
}

func TestDefaultOrder(t *testing.T) {
	g, source := startWith(t, odpsim.Switches{}, stock(7, odpsim.AfterImages))
	source.Insert(odpsim.Row{"ID": 0})
	read := func(order odpsim.Order) []string {
		g.SetSwitches(odpsim.Switches{Order: order})
		return column(g.readAll(source.Path(), paged(3)).rows, "ID")
	}
	byKey, scrambled := strings.Fields("0 1 2 3 4 5 6 7"), read(odpsim.OrderScrambled)
	equal(t, "inserted", read(odpsim.OrderInserted), strings.Fields("1 2 3 4 5 6 7 0"))
	equal(t, "by key", read(odpsim.OrderByKey), byKey)
	equal(t, "scrambled is sorted", slices.IsSorted(scrambled[:7]), false)
	equal(t, "scrambled rows", slices.Sorted(slices.Values(scrambled)), byKey)
}

func TestValuesLookAsCaptured(t *testing.T) {
	type column = odpsim.Column
	for want, test := range map[string]struct {
		column column
		value  any
	}{
		`"\/Date(-62135769600000)\/"`: {column{Type: odpsim.DateTime}, "0001-01-01"},
		`"\/Date(-12219379200000)\/"`: {column{Type: odpsim.DateTime}, "1582-10-04"},
		`"\/Date(253402214400000)\/"`: {column{Type: odpsim.DateTime}, "9999-12-31"},
		`"\/Date(1500+0000)\/"`:       {column{Type: odpsim.DateTimeOffset}, time.UnixMilli(1500)},
		`null`:                        {column{Type: odpsim.DateTime}, nil},
		`"PT22H52M32S"`:               {column{Type: odpsim.Time}, "22:52:32"},
		`"8.50"`:                      {column{Type: odpsim.Decimal, Precision: 33, Scale: 2}, 8.5},
		`"-0.05"`:                     {column{Type: odpsim.Decimal, Precision: 33, Scale: 2}, "-0.05"},
		`"20141231230000.0000000"`:    {column{Type: odpsim.Decimal, Precision: 21, Scale: 7}, 20141231230000},
		`"-9223372036854775808"`:      {column{Type: odpsim.Int64}, "-9223372036854775808"},
		`-7`:                          {column{Type: odpsim.Int32}, -7},
		`"-INF"`:                      {column{Type: odpsim.Double}, "-Inf"},
		`"AQL/"`:                      {column{Type: odpsim.Binary}, []byte{1, 2, 255}},
		`" 1\"\\\n\u0001東"`:           {column{}, " 1\"\\\n\x01東"},
	} {
		test.column.Name = "V"
		source := odpsim.New(odpsim.Options{}).Add(odpsim.Spec{Set: "S", Columns: []column{{Name: "K", Key: true}, test.column}})
		source.Insert(odpsim.Row{"K": "a/b 'c'", "V": test.value})
		contains(t, string(source.Feed()), `"V":`+want+",", `/S('a%2Fb%20''c''')"`)
	}
}

func TestCachedPagesEqualRenderedOnes(t *testing.T) {
	folder := t.TempDir()
	g := start(t, odpsim.Options{PageCache: folder})
	source := g.Add(odpsim.Journal(250))
	for _, switches := range []odpsim.Switches{{}, {}, {NoGzip: true}, {NoGzip: true}} {
		g.SetSwitches(switches)
		load := g.readAll(source.Path(), track, paged(100))
		succeeds(t, source.CheckTable(decoded(load.rows)))
		equal(t, "token", []string{load.token}, source.Subscription().Tokens)
	}
	files, _ := os.ReadDir(folder)
	equal(t, "cached pages", len(files), 6)
	source.Churn(seeded(1), 20)
	succeeds(t, source.CheckTable(decoded(g.readAll(source.Path(), track, paged(100)).rows)))
}

func TestEveryShapeMatchesItsTruth(t *testing.T) {
	g := start(t, odpsim.Options{})
	for _, shape := range []odpsim.Shape{odpsim.Mixed, odpsim.LongText, odpsim.NonLatin, odpsim.MostlyNulls, odpsim.MostlyDecimals, odpsim.Shuffled} {
		source := g.Add(odpsim.Generated(shape, 60, 20))
		succeeds(t, source.CheckTable(decoded(g.get(source.Path()).D.Results)))
	}
	source := g.Add(odpsim.Generated(odpsim.Expanded, 10, 20))
	succeeds(t, source.CheckTable(decoded(g.get(source.Path()+"?$expand=to_Item").D.Results), "to_Item"))
}
