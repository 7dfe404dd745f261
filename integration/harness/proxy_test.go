package harness_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/odp-kafka/odp-kafka/integration/harness"
)

func TestProxyLosesCommitReply(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]harness.Option{"default": nil, "three brokers": {harness.OnFakes(kfake.NumBrokers(3))}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t, options...)
			topic := createTopic(t, s, s.Topic("orders"))
			proxy := s.ProxyKafka()
			seeds := kgo.SeedBrokers(proxy.Brokers...)
			ctx, giveUp := context.WithTimeout(t.Context(), harness.Patience)
			defer giveUp()
			lost := proxy.LoseCommitReply(func() {
				proxy.Down()
				giveUp()
			})

			ok(t, openTransaction(t, s, topic, "aborted", seeds).EndTransaction(ctx, kgo.TryAbort))
			client := openTransaction(t, s, topic, "committed", seeds)
			if client.EndTransaction(ctx, kgo.TryCommit) == nil {
				t.Fatal("the client learnt of its commit")
			}
			<-lost
			equal(t, values(s.Read(), topic), "committed")

			if client.Ping(t.Context()) == nil {
				t.Fatal("the client got around the outage")
			}
			proxy.Up()
			harness.Eventually(t, func() error { return client.Ping(t.Context()) })
		})
	}
}

func TestProxyAdvertisesItself(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	proxy := s.ProxyKafka()
	cluster, err := kmsg.NewPtrDescribeClusterRequest().RequestWith(t.Context(), s.NewClient(kgo.SeedBrokers(proxy.Brokers...)))
	ok(t, err)
	for _, broker := range cluster.Brokers {
		if address := fmt.Sprintf("%s:%d", broker.Host, broker.Port); slices.Contains(s.Brokers, address) {
			t.Errorf("the broker's own address %s got through", address)
		}
	}
	equal(t, len(cluster.Brokers) > 0, true)
}

func TestRegistryOutage(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	proxy := s.ProxyRegistry()
	subjects := s.Setting("SCHEMA_REGISTRY_URL") + "/subjects"
	proxy.Down()
	if _, err := harness.Get(subjects); err == nil {
		t.Fatal("the registry answered during the outage")
	}
	equal(t, proxy.TurnedAway(), 1)
	proxy.Up()
	_, err := harness.Get(subjects)
	ok(t, err)
}
