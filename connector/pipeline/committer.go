package pipeline

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/avro"
	"github.com/odp-kafka/odp-kafka/offsets"
)

// flushBytes bounds the memory of a transaction of any size.
const flushBytes = 4 << 20

// Destination is where a Committer writes.
type Destination struct {
	Entity, Topic, DeadLetters string
	// Partitions is the count that the topic was bound with. The client would follow a growing one, and move keys.
	Partitions int
}

// Committer is the sink that writes events into an entity's transaction, numbering them as it goes.
type Committer struct {
	writer *offsets.Writer
	to     Destination
	seq    sequence
	load   int32
	token  []byte
	counts offsets.Counts
	arena  *arena
	// probe shows a key to the partitioner.
	probe kgo.Record
}

// NewCommitter continues after the checkpoint. The token, if any, is the one that follows the delta being written.
func NewCommitter(writer *offsets.Writer, to Destination, after *offsets.Checkpoint, token string) *Committer {
	return &Committer{writer: writer, to: to, seq: newSequence(after.Seq), load: after.LoadNumber, token: []byte(token)}
}

// Publish implements Sink.
func (c *Committer) Publish(ctx context.Context, row *Row, event Event) error {
	c.seq.next()
	c.count(event.Op)
	c.probe.Key = row.Key
	a := c.openArena()
	partition := int32(a.partitioner.Partition(&c.probe, c.to.Partitions))
	l := a.lane(partition)
	e := l.newEntry(c.to.Topic, len(row.Key)+len(row.Value)+recordOverhead)
	e.record.Partition = partition
	e.record.Key = l.keep(append(l.bytes, row.Key...))
	if !event.Tombstone {
		trailer := avro.Trailer{Mode: event.Mode, Counter: event.Counter, Op: event.Op, Seq: c.seq.last, Load: c.load}
		e.record.Value = l.keep(trailer.Append(append(l.bytes, row.Value...)))
	}
	counter := oneChar('1')
	if event.Counter != 1 {
		counter = l.keep(strconv.AppendInt(l.bytes, event.Counter, 10))
	}
	e.setHeaders(oneChar(event.Mode), counter, oneChar(event.Op), l.keep(append(l.bytes, c.seq.digits...)), c.token)
	return c.produce(ctx, &e.record)
}

// Reject implements Sink by writing a dead letter.
func (c *Committer) Reject(ctx context.Context, row *Row) error {
	letter := struct {
		Rejection
		Version int    `json:"version"`
		Entity  string `json:"entity"`
		Topic   string `json:"topic"`
		Load    int32  `json:"load"`
		Token   string `json:"token,omitempty"`
	}{Version: offsets.Version, Entity: c.to.Entity, Topic: c.to.Topic, Load: c.load, Token: string(c.token)}
	if err := json.Unmarshal(row.Value, &letter.Rejection); err != nil {
		return err
	}
	value, err := json.Marshal(letter)
	if err != nil {
		return err
	}
	c.counts.DeadLetters++
	l := c.openArena().lane(0)
	e := l.newEntry(c.to.DeadLetters, len(value))
	e.record.Key, e.record.Value = []byte(c.to.Entity), l.keep(append(l.bytes, value...))
	return c.produce(ctx, &e.record)
}

// Pending reports whether anything has been written since the last Settle.
func (c *Committer) Pending() bool { return c.counts != offsets.Counts{} }

// Settle returns the last __seq and the counts since the last call, for the checkpoint that ends the transaction.
func (c *Committer) Settle() (int64, offsets.Counts) {
	counts := c.counts
	c.counts = offsets.Counts{}
	return c.seq.last, counts
}

// Recycle frees the records' memory. Call it only after a successful commit: until then the client may read them.
func (c *Committer) Recycle() {
	if c.arena != nil {
		c.arena.recycle()
		c.arena = nil
	}
}

func (c *Committer) produce(ctx context.Context, record *kgo.Record) error {
	c.arena.records++
	c.arena.bytes += len(record.Key) + len(record.Value)
	record.Timestamp = c.arena.now
	if err := c.writer.Produce(record); err != nil {
		return err
	}
	if c.arena.bytes < flushBytes && c.arena.records < offsets.MaxUnflushed {
		return nil
	}
	if err := c.writer.Flush(ctx); err != nil {
		return err
	}
	c.Recycle()
	return nil
}

func (c *Committer) count(op byte) {
	switch op {
	case OpLoaded:
		c.counts.Loaded++
	case OpCreate:
		c.counts.Created++
	case OpUpdate:
		c.counts.Updated++
	case OpDelete:
		c.counts.Deleted++
	case OpBefore:
		c.counts.Before++
	case OpAdditive:
		c.counts.Additive++
	}
}

func (c *Committer) openArena() *arena {
	if c.arena == nil {
		c.arena = newArena()
	}
	return c.arena
}

// javaPartitioner places keyed records by murmur2, as Java's producer does.
func javaPartitioner() kgo.TopicPartitioner {
	return kgo.StickyKeyPartitioner(nil).ForTopic("")
}
