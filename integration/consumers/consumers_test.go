// Package consumers reads the connector's topics with other people's software.
package consumers

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestConsumersEndEqualToTheSource(t *testing.T) {
	stack := harness.New(t)
	if !stack.Real() {
		t.Skip("needs a real broker and registry")
	}
	s := play(t, stack)
	t.Run("librdkafka", s.testLibrdkafka)
	t.Run("Go example", s.testExample)
	t.Run("Java", func(t *testing.T) {
		java := buildJava(t)
		t.Run("partitioner", func(t *testing.T) { s.testPartitioner(t, java) })
		t.Run("Kafka Streams", func(t *testing.T) { s.testStreams(t, java) })
		t.Run("Flink SQL", func(t *testing.T) { s.testFlink(t, java) })
	})
}

func (s scenario) testLibrdkafka(t *testing.T) {
	python := harness.Tool(t, cached(t, "venv/bin/python"))
	read := func(isolation string) map[string][]record {
		line := []string{python, "consume.py", strings.Join(s.Brokers, ","), s.RegistryURL, isolation}
		return collect[record](t, append(line, s.topics(s.sources())...)...)
	}
	committed := read("read_committed")
	for _, source := range s.sources() {
		if err := s.check(source, s.rows(source, committed)); err != nil {
			t.Error(err)
		}
	}

	// Without this, every consumer here might pass only because the kills left nothing behind.
	uncommitted := read("read_uncommitted")
	for _, topic := range s.topics([]*odpsim.Source{s.orders, s.products, s.log}) {
		if len(uncommitted[topic]) <= len(committed[topic]) {
			t.Errorf("%s has no aborted records", topic)
		}
	}
	if got, live := len(s.rows(s.products, uncommitted)), int(s.products.Len()); got != live-1 {
		t.Errorf("read_uncommitted leaves %d of %d products, want one lost to an aborted tombstone", got, live)
	}
}

type record struct{ Key, Value map[string]any }

// rows returns every value of the log, or the last value of each of a table's keys.
func (s scenario) rows(source *odpsim.Source, byTopic map[string][]record) (log []map[string]any) {
	table := map[string]map[string]any{}
	for _, r := range byTopic[s.Topic(source.Name())] {
		log = append(log, r.Value)
		table[source.Key(r.Key)] = r.Value
		if r.Value == nil {
			delete(table, source.Key(r.Key))
		}
	}
	if source == s.log {
		return log
	}
	return slices.Collect(maps.Values(table))
}

func (s scenario) testPartitioner(t *testing.T, java javaCommand) {
	var events harness.Events
	var keys strings.Builder
	for _, source := range s.sources() {
		events = append(events, s.events[source.Name()]...)
	}
	for _, event := range events {
		fmt.Fprintf(&keys, "%x\n", event.RawKey)
	}
	partitions := strings.Fields(string(run(t, keys.String(), java("Partitions", strconv.Itoa(partitionCount))...)))
	if len(partitions) != len(events) {
		t.Fatalf("%d partitions for %d keys", len(partitions), len(events))
	}
	for i, event := range events {
		if partitions[i] != fmt.Sprint(event.Partition) {
			t.Fatalf("%v is in partition %d, but Java chooses %s", event.Key, event.Partition, partitions[i])
		}
	}
}

func (s scenario) testStreams(t *testing.T, java javaCommand) {
	records := 0
	for _, source := range s.tables() {
		records += len(s.events[source.Name()])
	}
	args := []string{strings.Join(s.Brokers, ","), s.RegistryURL, s.Name + "-streams", strconv.Itoa(records)}
	tables := collect[map[string]any](t, java("StreamsTables", append(args, s.topics(s.tables())...)...)...)
	for _, source := range s.tables() {
		if err := s.check(source, tables[s.Topic(source.Name())]); err != nil {
			t.Error(err)
		}
	}
}

func (s scenario) testFlink(t *testing.T, java javaCommand) {
	var statements []string
	for _, source := range s.sources() {
		statements = append(statements, s.ddl[source.Name()])
	}
	tables := collect[map[string]any](t, java("FlinkTables", statements...)...)
	for _, source := range s.sources() {
		if err := s.check(source, tables[source.Name()]); err != nil {
			t.Errorf("%v\n%s", err, s.ddl[source.Name()])
		}
	}
}
