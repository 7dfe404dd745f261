package odpsim_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

type discarded struct{ *httptest.ResponseRecorder }

func (discarded) Write(p []byte) (int, error) { return io.Discard.Write(p) }

func serve(b *testing.B, sim *odpsim.Server, target string) {
	request := httptest.NewRequest(http.MethodGet, "/sap/opu/odata/sap/"+target, nil)
	request.SetBasicAuth(odpsim.DefaultUser, odpsim.DefaultPassword)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Accept-Encoding", "gzip")
	response := discarded{httptest.NewRecorder()}
	if sim.ServeHTTP(response, request); response.Code != http.StatusOK {
		b.Fatal(target, response.Code)
	}
}

func BenchmarkRender(b *testing.B) {
	const rows = 5000
	for name, switches := range map[string]odpsim.Switches{"plain": {NoGzip: true}, "gzip": {}} {
		for _, spec := range []odpsim.Spec{odpsim.Customers(rows), odpsim.Journal(rows)} {
			b.Run(spec.Name+"/"+name, func(b *testing.B) {
				sim := odpsim.New(odpsim.Options{Switches: switches})
				path := sim.Add(spec).Path()
				for b.Loop() {
					serve(b, sim, path)
				}
				b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}

func BenchmarkQuery(b *testing.B) {
	sim, random := odpsim.New(odpsim.Options{}), seeded(1)
	products, journal := sim.Add(odpsim.Products(300_000)), sim.Add(odpsim.Journal(300_000))
	between := "$filter=" + url.PathEscape("BELNR ge '4900001000' and BELNR le '4900001010'")
	for name, target := range map[string]string{
		"keyset": fmt.Sprint(products.Path(), "?$orderby=Product&$top=10&$filter=", url.PathEscape("Product gt '0000250000'")),
		"count":  journal.Path() + "/$count?" + between,
		"range":  journal.Path() + "?" + between,
	} {
		b.Run(name, func(b *testing.B) {
			serve(b, sim, target)
			for b.Loop() {
				products.Churn(random, 1)
				journal.Churn(random, 1)
				serve(b, sim, target)
			}
		})
	}
}

func BenchmarkDeltaInOneResponse(b *testing.B) {
	const rows = 2_000_000
	sim := odpsim.New(odpsim.Options{Switches: odpsim.Switches{NoGzip: true}})
	source := sim.Add(odpsim.Customers(rows))
	token := source.ForeignInit()
	source.Touch(odpsim.Span{Count: rows})
	for b.Loop() {
		serve(b, sim, after(source, token))
	}
	b.ReportMetric(float64(sim.Stats().Rows)/b.Elapsed().Seconds(), "rows/s")
}
