package integration

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

// demanding gives the stack an SAP system that lets in only the requests that pass.
func demanding(t *testing.T, passes func(*http.Request) bool) (*harness.Stack, *odpsim.Source) {
	t.Helper()
	s := harness.New(t)
	s.Simulate(odpsim.Options{Authenticate: func(r *http.Request) string { return map[bool]string{true: odpsim.DefaultUser}[passes(r)] }})
	return s, s.Add(odpsim.Customers(30), "PAGE_SIZE=10")
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	writeFile(t, path, string(content))
	return path
}

func TestSAPBehindAPrivateCADemandsAClientCertificate(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"PEM", "PKCS12"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			var server *httptest.Server
			s, source := demanding(t, func(r *http.Request) bool {
				return len(r.TLS.PeerCertificates) > 0 && r.TLS.PeerCertificates[0].Equal(server.Certificate())
			})
			server = httptest.NewUnstartedServer(s.SAP)
			server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
			server.StartTLS()
			defer server.Close()
			certificate := tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

			s.Set("SAP_URL=" + server.URL)
			stopsWith(t, s, "customers", "sap-logon", "not trusted", "SAP_CA_FILE")
			s.Set("SAP_CA_FILE=" + certificate)
			stopsWith(t, s, "customers", "sap-logon", "401")

			s.Set("SAP_USER=", "SAP_PASSWORD=")
			key := server.TLS.Certificates[0].PrivateKey
			der, derErr := x509.MarshalPKCS8PrivateKey(key)
			store, storeErr := pkcs12.Modern.Encode(key, server.Certificate(), nil, "store secret")
			if derErr != nil || storeErr != nil {
				t.Fatal(derErr, storeErr)
			}
			if format == "PEM" {
				s.Set("SAP_CERT_FILE="+certificate, "SAP_KEY_FILE="+tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
			} else {
				s.Set("SAP_PKCS12_FILE="+tempFile(t, store), "SAP_PKCS12_PASSWORD=store secret")
			}
			runOnce(s)
			s.AssertTable(source)
		})
	}
}

func TestSAPDemandsAnOAuthTokenAndItsSecretIsRotated(t *testing.T) {
	t.Parallel()
	var generation atomic.Int32
	current := func(kind string) string { return fmt.Sprint(kind, "-", generation.Load()) }
	s, source := demanding(t, func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+current("token") })
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := r.BasicAuth(); id != "connector" || secret != current("s3cret") || r.FormValue("scope") != "ZODP" {
			http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, current("token"))
	}))
	defer tokens.Close()
	secret := tempFile(t, []byte(current("s3cret")))
	s.Set("SAP_USER=", "SAP_PASSWORD=", "SAP_OAUTH_TOKEN_URL="+tokens.URL, "SAP_OAUTH_CLIENT_ID=connector",
		"SAP_OAUTH_CLIENT_SECRET_FILE="+secret, "SAP_OAUTH_SCOPES=ZODP")
	connector := s.Start("run")
	s.AwaitPhase("customers", "streaming")

	generation.Add(1)
	// That also ends the sessions, which would let the old token in.
	s.SAP.SetPassword(odpsim.DefaultUser, "unused")
	if failure := s.AwaitStopped("customers"); failure.Text("code") != "sap-logon" {
		t.Fatalf("failure %v", failure)
	}
	writeFile(t, secret, current("s3cret"))
	source.Churn(seeded(1), 10)
	s.AwaitTable(source)
	if output := connector.Terminate().Stderr; strings.Contains(output, "s3cret") || strings.Contains(output, "token-") {
		t.Errorf("a secret is in the log:\n%s", output)
	}
}

func TestSAPIsReachedOnlyThroughAProxyThatDemandsAPassword(t *testing.T) {
	t.Parallel()
	s, source := demanding(t, func(r *http.Request) bool { return r.Header.Get("Via") == "proxy" })
	relay := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.Header.Set("Via", "proxy") }, Transport: &http.Transport{}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:pr0xy")) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		relay.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	// Go never proxies 127.0.0.1 or localhost, but does so for this spelling.
	s.Set("SAP_URL="+strings.Replace(s.Setting("SAP_URL"), "127.0.0.1", "LOCALHOST", 1), "HTTP_PROXY="+proxy.URL)
	stopsWith(t, s, "customers", "sap-refused", "407")
	s.Set("HTTP_PROXY=")
	s.MustRun("run", "--once", "--env-file", tempFile(t, []byte("http_proxy="+strings.Replace(proxy.URL, "//", "//me:pr0xy@", 1)+"\r\n")))
	s.AssertTable(source)
}
