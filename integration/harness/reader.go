package harness

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const fetchBytes = 4 << 20

// Reader reads topics as a read_committed consumer does, one partition after the other. A topic that does not exist is
// empty. Partitions end at different moments, so checks across them hold only once writing has paused.
type Reader struct {
	stack *Stack
	end   func(*kmsg.FetchResponseTopicPartition) int64
}

// Read reads up to the high watermark, and so waits for open transactions to end. It misses nothing that was committed.
func (s *Stack) Read() Reader {
	return Reader{s, func(p *kmsg.FetchResponseTopicPartition) int64 { return p.HighWatermark }}
}

// Peek reads what consumers see now, and does not wait for the transaction of a killed or frozen process.
// On a real broker it can lag a moment behind a commit.
func (s *Stack) Peek() Reader {
	return Reader{s, func(p *kmsg.FetchResponseTopicPartition) int64 { return p.LastStableOffset }}
}

// Records visits a topic's raw records.
func (r Reader) Records(topic string, visit func(*kgo.Record)) {
	s := r.stack
	s.t.Helper()
	var detail kadm.TopicDetail
	Eventually(s.t, func() (err error) {
		detail, err = s.describe(topic)
		return err
	})
	for _, partition := range detail.Partitions.Numbers() {
		r.readPartition(&cursor{topic: detail, partition: partition}, visit)
	}
}

// describe asks the broker itself, because the admin client may answer from a cache.
func (s *Stack) describe(topic string) (kadm.TopicDetail, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(s.t.Context(), s.Client)
	if err != nil {
		return kadm.TopicDetail{}, err
	}
	found := response.Topics[0]
	if err := kerr.ErrorForCode(found.ErrorCode); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return kadm.TopicDetail{}, err
	}
	detail := kadm.TopicDetail{Topic: topic, ID: found.TopicID, Partitions: kadm.PartitionDetails{}}
	for _, p := range found.Partitions {
		detail.Partitions[p.Partition] = kadm.PartitionDetail{Partition: p.Partition, Leader: p.Leader}
	}
	return detail, nil
}

type cursor struct {
	topic     kadm.TopicDetail
	partition int32
	offset    int64
}

// readPartition fetches by hand: only so is the position known past aborted records and markers, which a consumer hides.
func (r Reader) readPartition(at *cursor, visit func(*kgo.Record)) {
	s := r.stack
	s.t.Helper()
	for end := int64(-1); end < 0 || at.offset < end; {
		var records []*kgo.Record
		Eventually(s.t, func() error {
			response, err := s.fetch(at)
			if err != nil {
				return fmt.Errorf("fetch %s/%d: %w", at.topic.Topic, at.partition, err)
			}
			if end < 0 {
				end = r.end(response)
			}
			fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
				Offset: at.offset, IsolationLevel: kgo.ReadCommitted(), Topic: at.topic.Topic, Partition: at.partition,
			}, response, kgo.DefaultDecompressor(), nil)
			s.check(fetched.Err)
			if next <= at.offset && at.offset < end {
				return fmt.Errorf("an open transaction holds %s/%d at offset %d; Peek would not wait", at.topic.Topic, at.partition, at.offset)
			}
			records, at.offset = fetched.Records, max(next, at.offset)
			return nil
		})
		for _, record := range records {
			if record.Offset < end {
				visit(record)
			}
		}
	}
}

// fetch leaves the cursor ready for another attempt if this one fails.
func (s *Stack) fetch(at *cursor) (*kmsg.FetchResponseTopicPartition, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), Patience)
	defer cancel()
	response, err := at.request().RequestWith(ctx, s.Client.Broker(int(at.topic.Partitions[at.partition].Leader)))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err == nil {
		partition := &response.Topics[0].Partitions[0]
		if err = kerr.ErrorForCode(partition.ErrorCode); err == nil {
			return partition, nil
		}
	}
	if errors.Is(err, kerr.OffsetOutOfRange) {
		starts, _ := s.Admin.ListStartOffsets(ctx, at.topic.Topic)
		start, _ := starts.Lookup(at.topic.Topic, at.partition)
		at.offset = max(at.offset, start.Offset)
	}
	if fresh, _ := s.describe(at.topic.Topic); fresh.ID == at.topic.ID {
		at.topic = fresh
	}
	return nil, err
}

func (c *cursor) request() *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = c.partition, c.offset, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MaxBytes = 1, fetchBytes
	request.Topics = []kmsg.FetchRequestTopic{{
		Topic: c.topic.Topic, TopicID: c.topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{partition},
	}}
	return request
}
