package monitor_test

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/odp-kafka/odp-kafka/connector/monitor"
	"github.com/odp-kafka/odp-kafka/offsets"
)

func expectProbes(t *testing.T, board *monitor.Board, healthz, readyz string) {
	t.Helper()
	for path, want := range map[string]string{"/healthz": healthz, "/readyz": readyz, "/livez": "ok"} {
		response := request(board, http.MethodGet, path)
		wantCode := http.StatusServiceUnavailable
		if want == "ok" {
			wantCode = http.StatusOK
		}
		if got := response.Body.String(); response.Code != wantCode || got != want+"\n" {
			t.Errorf("%s: got %d %q, want %d %q", path, response.Code, got, wantCode, want)
		}
	}
}

func TestHealthFollowsTheProgressOfOwnedEntities(t *testing.T) {
	for name, test := range map[string]struct {
		checkpoint *offsets.Checkpoint
		want       string
	}{
		"never ran":       {nil, "ok"},
		"streaming":       {streaming(1), "ok"},
		"short outage":    {with(streaming(1), retrying), "ok"},
		"paused for long": {with(streaming(1), paused, overdue, retrying), "ok"},
		"long outage":     {with(streaming(1), retrying, overdue), "orders: stale since 1999-12-31T00:00:00Z"},
		"hanging":         {with(streaming(1), overdue), "orders: stale since 1999-12-31T00:00:00Z"},
		"never succeeded": {with(&offsets.Checkpoint{Phase: offsets.PhaseNew}, retrying), "orders: retrying (sap-unavailable)"},
		"stopped":         {with(streaming(1), stopped), "orders: stopped (bad-row)"},
	} {
		t.Run(name, func(t *testing.T) {
			board := newBoard("customers", "orders")
			board.Entity("customers").Observe(streaming(1))
			board.Entity("orders").Observe(test.checkpoint)
			expectProbes(t, board, test.want, "ok")
			board.Entity("orders").SetOwned(false)
			expectProbes(t, board, "ok", "ok")
		})
	}
}

func TestReadinessWaitsForTheGroupAndForEntitiesToStart(t *testing.T) {
	board := newBoard("orders")
	expectProbes(t, board, "ok", "orders: not started")
	board.Entity("orders").Failed(&offsets.Failure{Code: "checkpoint-unreadable", Stopped: true})
	expectProbes(t, board, "orders: stopped (checkpoint-unreadable)", "ok")
	board.Entity("orders").SetOwned(false)
	board.SetJoined(false)
	expectProbes(t, board, "not in the Kafka group", "not in the Kafka group")
}

func TestEndpointsOnlyRead(t *testing.T) {
	board := newBoard()
	for _, path := range []string{"/", "/page/main.js", "/status", "/metrics", "/healthz", "/readyz", "/livez"} {
		for method, want := range map[string]int{"GET": 200, "HEAD": 200, "POST": 405, "PUT": 405, "DELETE": 405} {
			response := request(board, method, path)
			if response.Code != want {
				t.Errorf("%s %s: got %d, want %d", method, path, response.Code, want)
			}
			if policy := response.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") {
				t.Errorf("%s %s: policy %q", method, path, policy)
			}
		}
	}
	for _, path := range []string{"/other", "/page/", "/page/other.js"} {
		if code := request(board, http.MethodGet, path).Code; code != http.StatusNotFound {
			t.Errorf("%s: got %d, want 404", path, code)
		}
	}
}

func serve(t *testing.T, board *monitor.Board, listener net.Listener) {
	result := make(chan error, 1)
	go func() { result <- board.Serve(t.Context(), listener) }()
	t.Cleanup(func() { must(t, <-result) })
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

// everyInterface poses as the listener of a container, without leaving loopback.
type everyInterface struct{ net.Listener }

func (everyInterface) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv6unspecified} }

func TestOnlyALoopbackListenerRefusesHostNames(t *testing.T) {
	local, container := listen(t), listen(t)
	serve(t, newBoard(), local)
	serve(t, newBoard(), everyInterface{container})
	for _, test := range []struct {
		listener net.Listener
		host     string
		want     int
	}{
		{local, "127.0.0.1:9464", 200}, {local, "[::1]:9464", 200}, {local, "LocalHost:8080", 200}, {local, "localhost", 200},
		{local, "site.example:9464", 403}, {local, "localhost.site.example", 403}, {container, "connector:9464", 200},
	} {
		get, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+test.listener.Addr().String()+"/status", nil)
		must(t, err)
		get.Host = test.host
		response, err := http.DefaultClient.Do(get)
		must(t, err)
		response.Body.Close()
		if response.StatusCode != test.want {
			t.Errorf("Host %s: got %d, want %d", test.host, response.StatusCode, test.want)
		}
	}
}
