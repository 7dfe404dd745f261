package integration

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

// leadInCircle has every second next link answered with the page of the first.
func leadInCircle(t *testing.T, s *harness.Stack) {
	var mutex sync.Mutex
	var queries []string
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("$skiptoken") {
			mutex.Lock()
			if queries = append(queries, r.URL.RawQuery); len(queries)%2 == 1 {
				r.URL.RawQuery = queries[0]
			}
			mutex.Unlock()
		}
		s.SAP.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	s.Set("SAP_URL=" + web.URL)
}

func TestLinksThatGoRoundPublishNothingTwice(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		delta     bool
		published int
	}{"load": {false, 30}, "delta": {true, 100}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			source := s.Add(odpsim.Customers(100), "MODE=log", "PAGE_SIZE=10")
			if test.delta {
				runOnce(s)
				source.Touch(odpsim.Span{Count: 100})
			}
			leadInCircle(t, s)
			s.Start("run")
			failure := s.AwaitStopped("customers")
			if !strings.Contains(failure.Text("cause"), "an earlier page") {
				t.Errorf("failure %v", failure)
			}
			if events := s.Read().Events("customers"); len(events) != test.published {
				t.Errorf("%d events, want %d", len(events), test.published)
			}
		})
	}
}
