package pipeline

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/avro"
	"github.com/odp-kafka/odp-kafka/connector/config"
	"github.com/odp-kafka/odp-kafka/connector/topic"
)

var errSeenEnough = errors.New("seen enough")

func (p Published) scanUntil(ctx context.Context, enough func(*kgo.Record) bool) (bool, error) {
	err := p.Cluster.Scan(ctx, p.Topic, func(record *kgo.Record) error {
		if enough(record) {
			return errSeenEnough
		}
		return nil
	})
	if errors.Is(err, errSeenEnough) {
		return true, nil
	}
	return false, err
}

// HasRecords reports whether the topic has any committed record.
func (p Published) HasRecords(ctx context.Context) (bool, error) {
	return p.scanUntil(ctx, func(*kgo.Record) bool { return true })
}

// Survey is what a topic's records say of the checkpoint that once went with them.
type Survey struct {
	Seq            int64
	Load           int32
	KeySchemaID    int
	ValueSchemaIDs []int
}

// Survey reads the whole topic. It fits if every record is one that an entity in this mode would have written there.
func (p Published) Survey(ctx context.Context, mode config.Mode, partitions int) (survey Survey, fits bool, err error) {
	partitioner := javaPartitioner()
	misfit, err := p.scanUntil(ctx, func(record *kgo.Record) bool {
		keyID, _, keyed := topic.SplitPrefix(record.Key)
		seq, _ := strconv.ParseInt(string(topic.Header(record, topic.HeaderSeq)), 10, 64)
		if !keyed || seq == 0 || survey.Seq > 0 && keyID != survey.KeySchemaID ||
			partitioner.Partition(record, partitions) != int(record.Partition) {
			return true
		}
		survey.KeySchemaID, survey.Seq = keyID, max(survey.Seq, seq)
		if record.Value == nil {
			return mode == config.Log
		}
		id, datum, _ := topic.SplitPrefix(record.Value)
		_, trailer, ours := avro.SplitTrailer(datum)
		if !slices.Contains(survey.ValueSchemaIDs, id) {
			survey.ValueSchemaIDs = append(survey.ValueSchemaIDs, id)
		}
		survey.Load = max(survey.Load, trailer.Load)
		onlyInLogs := trailer.Op == OpBefore || trailer.Op == OpAdditive || trailer.Op == OpDelete
		return !ours || onlyInLogs && mode == config.Table
	})
	return survey, !misfit, err
}
