package odp

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

func TestSubscriptionsFromLoadToTerminate(t *testing.T) {
	for _, switches := range []odpsim.Switches{
		{},
		{Links: odpsim.LinksRelative, DeltaLink: odpsim.DeltaLinkAmpersand, FunctionNames: odpsim.NamesTruncated, NoGzip: true, LinksPageSize: 1},
		{DeltaLink: odpsim.DeltaLinkTwoQuestionMarks, FunctionNames: odpsim.NamesAbbreviated, TrailingEmptyPage: true},
	} {
		t.Run(switches.String(), func(t *testing.T) {
			sim := odpsim.New(odpsim.Options{Switches: switches, Client: "300", User: "READER", Password: testPassword})
			for _, set := range []string{"EntityOfZ_SALES", "EntityOfZ_SALES_DOCUMENT_ITEMS"} {
				spec := odpsim.Customers(30)
				spec.Name, spec.Set = "", set
				sim.Add(spec)
			}
			client := connect(t, Options{URL: serve(t, sim.ServeHTTP), Client: "300"})
			for _, source := range sim.Sources() {
				followSource(t, client, source)
			}
			equal(t, "sessions", sim.Stats().Sessions, 1)
			equal(t, "metadata requests", sim.Count(odpsim.Metadata), 1)
		})
	}
}

func followSource(t *testing.T, client *Client, source *odpsim.Source) {
	path, err := ParsePath(source.Path())
	must(t, err)
	service, err := client.Metadata(t.Context(), path.Service, time.Time{})
	must(t, err)
	set, err := path.Resolve(service)
	must(t, err)
	subscription := client.Subscription(path, service, set)
	extract := func(token string) (rows int, next string) {
		for request := (Request{Path: path, Token: token, Track: true, PageSize: 10}); ; {
			page, got, err := read(t, client, request)
			must(t, err)
			if rows, request.Link = rows+len(got), page.Next(); request.Link == "" {
				return rows, page.Token()
			}
		}
	}
	loaded, initial := extract("")
	source.Churn(rand.New(rand.NewPCG(1, 1)), 25)
	changed, latest := extract(initial)
	equal(t, "rows", [2]int{loaded, changed}, [2]int{30, len(source.Queued())})

	links, err := subscription.Links(t.Context())
	must(t, err)
	if len(links) != 2 || !links[0].Initial || links[1].Initial || links[0].Token != initial || links[1].Token != latest ||
		!slices.Equal(source.Subscription().Tokens, []string{initial, latest}) {
		t.Errorf("links %v, tokens %q and %q, in SAP %v", links, initial, latest, source.Subscription())
	}
	before, err := subscription.Active(t.Context())
	must(t, err)
	must(t, subscription.Terminate(t.Context()))
	after, err := subscription.Active(t.Context())
	must(t, err)
	equal(t, "active before and after", [2]bool{before, after}, [2]bool{true, false})
	equal(t, "terminates", source.Subscription().Terminates, 1)
}
