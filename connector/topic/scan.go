package topic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/odp-kafka/odp-kafka/connector/fault"
)

const (
	// fetchBytes limits each partition and never the whole request: kfake, the demo's
	// broker, does not name the aborted transactions in an answer cut at that limit.
	fetchBytes = 512 << 10

	readCommitted = 1

	// Special timestamps of ListOffsets.
	logStart      = -2
	highWatermark = -1
)

// scan reads a topic with fetch requests of its own. A kgo consumer would decompress a whole fetch at once,
// which no setting bounds, and it hides its position, which is all that shows the end after compaction.
type scan struct {
	cluster  *Cluster
	name     string
	topic    kmsg.MetadataResponseTopic
	cursors  []*cursor // of the partitions not yet read to their end
	unpacker *unpacker
}

type cursor struct {
	partition int32
	next, end int64
}

// Scan visits the committed records of a topic, each partition in order, up to the high watermark at the time of the call.
// It waits for transactions that are open below that mark, since committed records may lie behind them.
// A record is valid only during its visit. An error of visit ends the scan and is returned as it is.
func (c *Cluster) Scan(ctx context.Context, name string, visit func(*kgo.Record) error) error {
	s := &scan{cluster: c, name: name, unpacker: newUnpacker(name, visit)}
	if err := s.start(ctx); err != nil {
		return c.failure(ctx, "read topic "+name, err)
	}
	for lastProgress := time.Now(); len(s.cursors) > 0; {
		moved, err := s.round(ctx)
		switch {
		case s.unpacker.visitErr != nil:
			return s.unpacker.visitErr
		case ctx.Err() != nil:
			return ctx.Err()
		case moved:
			lastProgress = time.Now()
		case err != nil && (!transient(err) || time.Since(lastProgress) > c.patience):
			return c.failure(ctx, "read topic "+name, err)
		case time.Since(lastProgress) > c.patience:
			return s.stalled()
		default:
			pause(ctx)
		}
	}
	return nil
}

func transient(err error) bool { return Classify(err).Code.Outage() }

func (s *scan) stalled() error {
	at := s.cursors[0]
	return fault.New(fault.KafkaUnavailable,
		"An open transaction is the usual cause; it ends when its producer restarts or times out, and 'kafka-transactions describe-producers' shows whose it is.",
		"read topic %s: partition %d has stood at offset %d of %d for %s", s.name, at.partition, at.next, at.end, s.cluster.patience)
}

// start finds each partition's range. It waits for a leader, but not for a topic or a cluster that is not there.
func (s *scan) start(ctx context.Context) error {
	for began := time.Now(); ; pause(ctx) {
		err := s.locate(ctx)
		if err == nil {
			err = s.measure(ctx)
		}
		limit := s.cluster.patience
		if s.topic.Topic == nil && errors.Is(err, kerr.UnknownTopicOrPartition) {
			limit = min(limit, retryTimeout)
		}
		if !kerr.IsRetriable(err) || time.Since(began) > limit {
			return err
		}
	}
}

// locate finds the partitions' leaders.
func (s *scan) locate(ctx context.Context) error {
	topic, err := s.cluster.metadata(ctx, s.name)
	if err != nil {
		return err
	}
	if s.topic.Topic != nil && (topic.TopicID != s.topic.TopicID || len(topic.Partitions) < len(s.topic.Partitions)) {
		return fmt.Errorf("the topic was deleted and created again while it was read: %w", kerr.UnknownTopicID)
	}
	slices.SortFunc(topic.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return int(a.Partition - b.Partition) })
	s.topic = topic
	return nil
}

func (s *scan) measure(ctx context.Context) error {
	s.cursors = nil
	for _, partition := range s.topic.Partitions {
		end, err := s.offset(ctx, partition.Partition, highWatermark)
		if err != nil {
			return err
		}
		if end == 0 {
			continue
		}
		start, err := s.offset(ctx, partition.Partition, logStart)
		if err != nil {
			return err
		}
		if start < end {
			s.cursors = append(s.cursors, &cursor{partition: partition.Partition, next: start, end: end})
		}
	}
	return nil
}

// offset asks as a reader of uncommitted records does: any other is told the last stable offset for the end.
func (s *scan) offset(ctx context.Context, partition int32, which int64) (int64, error) {
	leader := s.topic.Partitions[partition]
	wanted := kmsg.NewListOffsetsRequestTopicPartition()
	wanted.Partition, wanted.Timestamp, wanted.CurrentLeaderEpoch = partition, which, leader.LeaderEpoch
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: s.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted}}}
	response, err := send[*kmsg.ListOffsetsResponse](ctx, retrying{s.cluster.client.Broker(int(leader.Leader))}, request, requestTimeout)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, kerr.OffsetNotAvailable
	}
	found := response.Topics[0].Partitions[0]
	if found.ErrorCode == 0 && found.Offset < 0 {
		return 0, kerr.OffsetNotAvailable
	}
	return found.Offset, kerr.ErrorForCode(found.ErrorCode)
}

// retrying resends a request whose connection broke, as it does when another user of the client cancels a request.
type retrying struct{ broker *kgo.Broker }

func (r retrying) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return r.broker.RetriableRequest(ctx, request)
}

// round fetches once from each unfinished partition, and reports whether any of them moved.
func (s *scan) round(ctx context.Context) (moved bool, err error) {
	for _, at := range s.cursors {
		before := at.next
		err = s.advance(ctx, at)
		moved = moved || at.next > before
		if err != nil {
			break
		}
	}
	s.cursors = slices.DeleteFunc(s.cursors, func(at *cursor) bool { return at.next >= at.end })
	if err != nil && s.unpacker.visitErr == nil {
		err = cmp.Or(s.locate(ctx), err)
	}
	return moved, err
}

func (s *scan) advance(ctx context.Context, at *cursor) error {
	fetched, err := s.fetch(ctx, at)
	if errors.Is(err, kerr.OffsetOutOfRange) {
		// Retention may have deleted what lay ahead.
		if start, listErr := s.offset(ctx, at.partition, logStart); listErr == nil && start > at.next {
			at.next = start
			return nil
		}
	}
	if err == nil {
		err = s.unpacker.unpack(fetched, at)
	}
	if err != nil {
		return fmt.Errorf("partition %d, offset %d: %w", at.partition, at.next, err)
	}
	return nil
}

// fetch does not let the broker wait for records: all scans share one connection to it, which serves them in turn.
func (s *scan) fetch(ctx context.Context, at *cursor) (kmsg.FetchResponseTopicPartition, error) {
	leader := s.topic.Partitions[at.partition]
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes, wanted.CurrentLeaderEpoch = at.partition, at.next, fetchBytes, leader.LeaderEpoch
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.FetchRequestTopic{{Topic: s.name, TopicID: s.topic.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	response, err := send[*kmsg.FetchResponse](ctx, s.cluster.client.Broker(int(leader.Leader)), request, s.cluster.patience)
	if err != nil {
		return kmsg.FetchResponseTopicPartition{}, err
	}
	// A broker that throttles answers without the partition.
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return kmsg.FetchResponseTopicPartition{}, kerr.ErrorForCode(response.ErrorCode)
	}
	fetched := response.Topics[0].Partitions[0]
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}
