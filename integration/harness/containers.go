package harness

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/moby/moby/api/types/container"
	dockernet "github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/network"
	"github.com/testcontainers/testcontainers-go/wait"
)

const (
	kafkaImage    = "apache/kafka:4.3.1"
	registryImage = "confluentinc/cp-schema-registry:8.3.2"
)

func dockerRuns() bool {
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return false
	}
	defer provider.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return provider.Health(ctx) == nil
}

// startContainers leaves their removal to the reaper of testcontainers, which also acts after a crash.
func startContainers() (*services, error) {
	ctx := context.Background()
	shared, err := network.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("create a Docker network (ODP_KAFKA_TEST_FAKES=1 does without Docker): %w", err)
	}
	// The broker must know its address on the host before it starts, and keep it over a restart.
	spare, err := listenOnLoopback()
	if err != nil {
		return nil, err
	}
	spare.Close()
	address := spare.Addr().(*net.TCPAddr)
	kafka, err := startKafka(ctx, shared, address)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", kafkaImage, err)
	}
	registryURL, err := startRegistry(ctx, shared)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", registryImage, err)
	}
	restart := func() error {
		if err := kafka.Stop(ctx, nil); err != nil {
			return err
		}
		return kafka.Start(ctx)
	}
	return &services{[]string{address.String()}, registryURL, restart}, nil
}

func startKafka(ctx context.Context, shared *testcontainers.DockerNetwork, address *net.TCPAddr) (testcontainers.Container, error) {
	return testcontainers.Run(ctx, kafkaImage,
		network.WithNetwork([]string{"kafka"}, shared),
		testcontainers.WithExposedPorts("9092/tcp"),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
			host.PortBindings = dockernet.PortMap{
				dockernet.MustParsePort("9092/tcp"): {{HostIP: address.AddrPort().Addr().Unmap(), HostPort: fmt.Sprint(address.Port)}},
			}
		}),
		testcontainers.WithEnv(map[string]string{
			"KAFKA_NODE_ID":                                  "1",
			"KAFKA_PROCESS_ROLES":                            "broker,controller",
			"KAFKA_CONTROLLER_QUORUM_VOTERS":                 "1@localhost:9093",
			"KAFKA_CONTROLLER_LISTENER_NAMES":                "CONTROLLER",
			"KAFKA_INTER_BROKER_LISTENER_NAME":               "INSIDE",
			"KAFKA_LISTENERS":                                "HOST://:9092,INSIDE://:19092,CONTROLLER://:9093",
			"KAFKA_ADVERTISED_LISTENERS":                     "HOST://" + address.String() + ",INSIDE://kafka:19092",
			"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP":           "HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT",
			"KAFKA_AUTO_CREATE_TOPICS_ENABLE":                "false",
			"KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR":         "1",
			"KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR": "1",
			"KAFKA_TRANSACTION_STATE_LOG_MIN_ISR":            "1",
			"KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS":         "0",
			"KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS":             "1000",
			"KAFKA_LOG_INDEX_SIZE_MAX_BYTES":                 "65536",

			"KAFKA_TRANSACTION_ABORT_TIMED_OUT_TRANSACTION_CLEANUP_INTERVAL_MS": "500",
		}),
		testcontainers.WithWaitStrategyAndDeadline(Patience, wait.ForListeningPort("9092/tcp").WithStartupTimeout(Patience)),
	)
}

func startRegistry(ctx context.Context, shared *testcontainers.DockerNetwork) (url string, err error) {
	registry, err := testcontainers.Run(ctx, registryImage,
		network.WithNetwork([]string{"registry"}, shared),
		testcontainers.WithExposedPorts("8081/tcp"),
		testcontainers.WithEnv(map[string]string{
			"SCHEMA_REGISTRY_HOST_NAME":                    "registry",
			"SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS": "kafka:19092",
		}),
		testcontainers.WithWaitStrategyAndDeadline(Patience, wait.ForHTTP("/subjects").WithPort("8081/tcp").WithStartupTimeout(Patience)),
	)
	if err != nil {
		return "", err
	}
	return registry.PortEndpoint(ctx, "8081/tcp", "http")
}
