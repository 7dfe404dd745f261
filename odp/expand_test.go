package odp

import (
	"net/http"
	"strings"
	"testing"
)

func TestCompleteSplicesNestedPages(t *testing.T) {
	client := connect(t, Options{MaxRequests: 1, URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		reply(w, map[string]string{
			"Orders('1')/Items 1": `{"d":{"results":[{"I":2,"Notes":{"results":[],"__next":"Items(2)/Notes?$skiptoken=0"}}],"__next":"?$skiptoken=2"}}`,
			"Orders('1')/Items 2": `{"d":{"results":[{"I":3}]}}`,
			"Items(2)/Notes 0":    `{"d":{"results":[{"N":"__next"}]}}`,
		}[strings.TrimPrefix(r.URL.Path, "/sap/opu/odata/sap/SRV/")+" "+r.FormValue("$skiptoken")])
	})})
	got, err := client.Complete(t.Context(), orders, []byte(`{ "ID" : "\u0031", "Net": 1.50, "Head": { "Items": {
		"__next" : "`+trap(t)+`/sap/opu/odata/sap/SRV/Orders('1')/Items?$skiptoken=1", "results" : [ {"I":1} ] } }, "Tags": [ "a", null ] }`))
	must(t, err)
	equal(t, "row", string(got),
		`{"ID":"\u0031","Net":1.50,"Head":{"Items":{"results":[{"I":1},{"I":2,"Notes":{"results":[{"N":"__next"}]}},{"I":3}]}},"Tags":["a",null]}`)
}

func TestCompleteEndsAtItsLimits(t *testing.T) {
	const row = `{"To":{"results":[],"__next":"T(1)/To?$skiptoken=1"}}`
	_, err := clientOf(t, answering(200, "application/json", `{"d":[`+row+`]}`)).Complete(t.Context(), orders, []byte(row))
	wantError(t, err, Protocol, "nests deeper")

	large := `{"a":"` + strings.Repeat("x", MaxRowBytes/8) + `"}`
	_, err = clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		reply(w, `{"results":[`+large+`],"__next":"?$skiptoken=1`+r.FormValue("$skiptoken")+`"}`)
	}).Complete(t.Context(), orders, []byte(row))
	wantError(t, err, Protocol, "limit of 32 MB")
}
