package topic_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/connector/config"
	"github.com/odp-kafka/odp-kafka/connector/fault"
	"github.com/odp-kafka/odp-kafka/connector/topic"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, mentions ...string) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Fatalf("got %v, want %s", err, code)
	}
	t.Log(err)
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error does not mention %q", text)
		}
	}
	if strings.Contains(err.Error(), "hunter2") {
		t.Error("the error holds a secret")
	}
}

func startBroker(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	broker := must(kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...))
	t.Cleanup(broker.Close)
	return broker
}

func connect(t testing.TB, broker *kfake.Cluster, env ...string) *topic.Cluster {
	return connectTo(t, broker.ListenAddrs()[0], env...)
}

func connectTo(t testing.TB, address string, env ...string) *topic.Cluster {
	cluster := must(topic.Connect(must(config.Load(append(env, "KAFKA_BROKERS="+address), "", config.NeedKafka)).Kafka))
	t.Cleanup(cluster.Close)
	return cluster
}

func newClient(t testing.TB, cluster *topic.Cluster, options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic("t"))
	client := must(kgo.NewClient(append(cluster.Options(), options...)...))
	t.Cleanup(client.Close)
	return client
}

// closedPort returns an address on which nothing listens any more.
func closedPort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	rewrite(t, path, content)
	return path
}

func rewrite(t *testing.T, path, content string) {
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

// identity is a self-signed certificate for 127.0.0.1, good for a server or a client.
type identity struct{ cert, key string }

func newIdentity() identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{{127, 0, 0, 1}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	cert := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return identity{
		cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})),
	}
}

func (i identity) pair() tls.Certificate { return must(tls.X509KeyPair([]byte(i.cert), []byte(i.key))) }

// serve returns a server's configuration that demands one of the clients, if there are any.
func (i identity) serve(clients ...identity) *tls.Config {
	server := &tls.Config{Certificates: []tls.Certificate{i.pair()}, ClientCAs: x509.NewCertPool()}
	for _, client := range clients {
		server.ClientAuth = tls.RequireAndVerifyClientCert
		server.ClientCAs.AddCert(client.pair().Leaf)
	}
	return server
}
