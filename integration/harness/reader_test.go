package harness_test

import (
	"errors"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/odp-kafka/odp-kafka/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func createTopic(t *testing.T, s *harness.Stack, name string) string {
	t.Helper()
	_, err := s.Admin.CreateTopic(t.Context(), 1, 1, nil, name)
	ok(t, err)
	return name
}

// openTransaction writes a value and leaves its transaction open.
func openTransaction(t *testing.T, s *harness.Stack, topic, value string, extra ...kgo.Opt) *kgo.Client {
	t.Helper()
	client := s.NewClient(append(extra, kgo.TransactionalID(s.Name+value), kgo.TransactionTimeout(5*time.Minute))...)
	ok(t, client.BeginTransaction())
	ok(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	return client
}

func values(reader harness.Reader, topic string) string {
	var all []string
	reader.Records(topic, func(record *kgo.Record) { all = append(all, string(record.Value)) })
	return strings.Join(all, " ")
}

func TestReaderHidesAbortedAndOpenTransactions(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	equal(t, values(s.Read(), s.Topic("absent")), "")
	topic := createTopic(t, s, s.Topic("orders"))
	ok(t, openTransaction(t, s, topic, "first").EndTransaction(t.Context(), kgo.TryCommit))
	equal(t, values(s.Read(), topic), "first")

	aborted := openTransaction(t, s, topic, "aborted")
	open := openTransaction(t, s, topic, "open")
	ok(t, aborted.EndTransaction(t.Context(), kgo.TryAbort))
	ok(t, openTransaction(t, s, topic, "behind").EndTransaction(t.Context(), kgo.TryCommit))
	equal(t, values(s.Peek(), topic), "first")

	committed := make(chan error)
	go func() { committed <- open.EndTransaction(t.Context(), kgo.TryCommit) }()
	got := values(s.Read(), topic)
	ok(t, <-committed)
	equal(t, got, "first open behind")
}

func TestRecordsSurviveBrokerRestart(t *testing.T) {
	s := harness.New(t, harness.Restartable())
	topic := createTopic(t, s, s.Topic("orders"))
	ok(t, openTransaction(t, s, topic, "before").EndTransaction(t.Context(), kgo.TryCommit))
	s.RestartBroker()
	equal(t, values(s.Read(), topic), "before")
	ok(t, openTransaction(t, s, topic, "after").EndTransaction(t.Context(), kgo.TryCommit))
	equal(t, values(s.Read(), topic), "before after")
}

func register(t *testing.T, s *harness.Stack, subject, schema string) (prefix []byte) {
	t.Helper()
	id, err := s.Registry.RegisterSchema(t.Context(), subject, sr.Schema{Schema: schema}, -1, -1)
	ok(t, err)
	prefix, err = new(sr.ConfluentHeader).AppendEncode(nil, id, nil)
	ok(t, err)
	return prefix
}

const keySchema = `{"type":"record","name":"Key","fields":[{"name":"ID","type":"string"}]}`

func TestDecodeGivesPlainExactValues(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	prefix := register(t, s, s.Topic("orders")+"-value", `{"type":"record","name":"Value","namespace":"n","fields":[
		{"name":"Price","type":["null",{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}]},
		{"name":"Weight","type":["null",{"type":"bytes","logicalType":"decimal","precision":9,"scale":3}]},
		{"name":"Day","type":["null",{"type":"int","logicalType":"date"}]},
		{"name":"Note","type":["null","string"]},
		{"name":"Item","type":["null",{"type":"record","name":"Item","fields":[{"name":"No","type":["null","long"]}]}]},
		{"name":"Items","type":{"type":"array","items":"n.Item"}}]}`)
	row, _ := s.Decode(append(prefix, "\x02\x02\xfb"+"\x02\x02\x78"+"\x02\x02"+"\x00"+"\x02\x02\x0e"+"\x02\x02\x10\x00"...))
	equal(t, row, harness.Row{
		"Price": harness.Decimal("-0.05"), "Weight": harness.Decimal("0.120"), "Day": time.Date(1970, 1, 2, 0, 0, 0, 0, time.UTC),
		"Note": nil, "Item": harness.Row{"No": int64(7)}, "Items": []any{harness.Row{"No": int64(8)}},
	})
}

func TestTableDropsDeletedKeys(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	topic := createTopic(t, s, s.Topic("orders"))
	prefix := string(register(t, s, topic+"-key", keySchema))
	for i, id := range []string{"a", "b"} {
		record := kgo.KeyStringRecord(prefix+"\x02"+id, "")
		record.Topic, record.Value = topic, nil
		record.Headers = []kgo.RecordHeader{{Key: "seq", Value: []byte(strconv.Itoa(i + 1))}}
		ok(t, s.Client.ProduceSync(t.Context(), record).FirstErr())
	}
	ok(t, s.Client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte(prefix + "\x02a"), Value: []byte(prefix + "\x02z")}).FirstErr())

	table := s.Read().Events("orders").Table()
	equal(t, len(table), 1)
	equal(t, table[prefix+"\x02a"].Value, harness.Row{"ID": "z"})
}

func TestCheckSeq(t *testing.T) {
	for want, events := range map[string]harness.Events{
		"repeats":             {{Seq: 1}, {Seq: 1, Offset: 1}},
		"2 is missing":        {{Seq: 1}, {Seq: 3, Offset: 1}},
		"against the offsets": {{Seq: 1, Offset: 1}, {Seq: 2}},
		"also in partition":   {{Seq: 1}, {Seq: 2, Partition: 1}},
		"value has __seq 2":   {{Seq: 1, Op: "r", Value: harness.Row{"__seq": int64(2), "__op": "r"}}},
	} {
		if err := events.CheckSeq(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ok(t, harness.Events{{Seq: 1, Op: "r", Value: harness.Row{"__seq": int64(1), "__op": "r"}}, {Seq: 2, Offset: 1}}.CheckSeq())
}

func TestRefuseSchemas(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	subject := s.Topic("orders") + "-value"
	register(t, s, subject, keySchema)
	allow := s.RefuseSchemas(subject)
	next := strings.Replace(keySchema, `"fields":[`, `"fields":[{"name":"New","type":["null","int"],"default":null},`, 1)
	_, err := s.Registry.RegisterSchema(t.Context(), subject, sr.Schema{Schema: next}, -1, -1)
	if refusal, isRefusal := errors.AsType[*sr.ResponseError](err); !isRefusal || refusal.StatusCode != http.StatusConflict {
		t.Fatalf("got %v, want status 409", err)
	}
	allow()
	register(t, s, subject, next)
}
