// Consume keeps the rows of a table topic in memory, and prints each change. It knows nothing of the connector.
//
//	KAFKA_BROKERS=localhost:9092 SCHEMA_REGISTRY_URL=http://localhost:8081 go run ./examples/consume sap.customers
package main

import (
	"context"
	"fmt"
	"log"
	"math/big"
	"os"
	"strings"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

func main() {
	log.SetFlags(0)
	brokers, registryURL := os.Getenv("KAFKA_BROKERS"), os.Getenv("SCHEMA_REGISTRY_URL")
	if len(os.Args) != 2 || brokers == "" || registryURL == "" {
		log.Fatal("usage: KAFKA_BROKERS=HOST:PORT SCHEMA_REGISTRY_URL=URL consume TOPIC")
	}
	log.Fatal(follow(context.Background(), brokers, registryURL, os.Args[1]))
}

func follow(ctx context.Context, brokers, registryURL, topic string) error {
	registry, err := sr.NewClient(sr.URLs(registryURL))
	if err != nil {
		return err
	}
	kafka, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(brokers, ",")...),
		kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), // the default would also deliver what a crash left unfinished
		kgo.WithLogger(kgo.BasicLogger(os.Stderr, kgo.LogLevelWarn, nil)),
	)
	if err != nil {
		return err
	}
	defer kafka.Close()

	t := table{registry: registry, codecs: map[int]*goavro.Codec{}, rows: map[string]map[string]any{}}
	for {
		fetches := kafka.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if err := t.apply(ctx, record); err != nil {
				return fmt.Errorf("partition %d, offset %d: %w", record.Partition, record.Offset, err)
			}
		}
	}
}

type table struct {
	registry *sr.Client
	codecs   map[int]*goavro.Codec
	// rows are found by their key's bytes, which never change for a topic.
	rows map[string]map[string]any
}

func (t table) apply(ctx context.Context, record *kgo.Record) error {
	if record.Value == nil {
		key, err := t.decode(ctx, record.Key)
		if err != nil {
			return err
		}
		delete(t.rows, string(record.Key))
		t.print("d", key)
		return nil
	}
	row, err := t.decode(ctx, record.Value)
	if err != nil {
		return err
	}
	t.rows[string(record.Key)] = row
	t.print(row["__op"], row)
	return nil
}

func (t table) print(op any, columns map[string]any) {
	fmt.Printf("%d rows after %v %q\n", len(t.rows), op, fmt.Sprint(columns))
}

func (t table) decode(ctx context.Context, data []byte) (map[string]any, error) {
	id, datum, err := new(sr.ConfluentHeader).DecodeID(data)
	if err != nil {
		return nil, err
	}
	if t.codecs[id] == nil {
		schema, err := t.registry.SchemaByID(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("fetch schema %d: %w", id, err)
		}
		if t.codecs[id], err = goavro.NewCodec(schema.Schema); err != nil {
			return nil, err
		}
	}
	native, _, err := t.codecs[id].NativeFromBinary(datum)
	columns, _ := native.(map[string]any)
	for name, value := range columns {
		columns[name] = plain(value)
	}
	return columns, err
}

// plain takes a nullable column out of goavro's {"type": value}, and spells a decimal exactly.
func plain(value any) any {
	if union, ok := value.(map[string]any); ok {
		for _, branch := range union {
			value = branch
		}
	}
	if decimal, ok := value.(*big.Rat); ok {
		digits, _ := decimal.FloatPrec()
		return decimal.FloatString(digits)
	}
	return value
}
