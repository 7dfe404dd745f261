package connector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/avro"
	"github.com/odp-kafka/odp-kafka/connector/fault"
	"github.com/odp-kafka/odp-kafka/connector/pipeline"
	"github.com/odp-kafka/odp-kafka/connector/scan"
	"github.com/odp-kafka/odp-kafka/connector/topic"
	"github.com/odp-kafka/odp-kafka/offsets"
)

// transaction is a session's events since its last commit.
type transaction struct {
	*session
	events  *pipeline.Committer
	began   time.Time
	receipt *offsets.Batch
}

// begin starts to collect events. Nothing may wait for SAP from the first of them until end.
func (s *session) begin(deltaToken string) *transaction {
	return &transaction{session: s, began: time.Now(), events: pipeline.NewCommitter(s.writer, pipeline.Destination{
		Entity: s.config.Name, Topic: s.config.Topic, DeadLetters: s.deadLetters.Name, Partitions: s.checkpoint.Definition.Partitions,
	}, s.checkpoint, deltaToken)}
}

func (t *transaction) drain(ctx context.Context, rows *pipeline.Spool, rule pipeline.Rule) error {
	t.publishing = t.publishing || rows.Rows() > 0
	return Explain(rows.Drain(ctx, rule, t.events), t.bound.source)
}

// mark adds a record for the batches topic, which covers the events after afterSeq up to the transaction's last.
func (t *transaction) mark(event offsets.BatchEvent, afterSeq int64, startedAt time.Time) {
	t.receipt = &offsets.Batch{
		Version: offsets.Version, Entity: t.config.Name, Topic: t.config.Topic, Event: event,
		Load: t.checkpoint.LoadNumber, FirstSeq: afterSeq + 1, StartedAt: startedAt.UTC(),
	}
	if load := t.checkpoint.Load; load != nil {
		t.receipt.Kind, t.receipt.Counts = load.Kind, load.Counts
	}
}

// end commits the events with the checkpoint.
func (t *transaction) end(ctx context.Context) error {
	seq, counts := t.events.Settle()
	t.checkpoint.Seq = seq
	if load := t.checkpoint.Load; load != nil {
		load.Counts.Add(counts)
	}
	if t.receipt != nil {
		if err := t.produceReceipt(counts); err != nil {
			return err
		}
	}
	if err := t.commit(ctx); err != nil {
		return err
	}
	t.events.Recycle()
	if t.publishing {
		t.publishing, t.timeouts = false, 0
	}
	t.board.Committed(counts, time.Since(t.began))
	if t.receipt != nil {
		t.board.Batch(*t.receipt)
	}
	t.began = time.Now()
	return nil
}

func (t *transaction) produceReceipt(counts offsets.Counts) error {
	receipt := t.receipt
	receipt.Counts.Add(counts)
	receipt.Token, receipt.LastSeq, receipt.At = t.checkpoint.Token, t.checkpoint.Seq, time.Now().UTC()
	if receipt.LastSeq < receipt.FirstSeq {
		receipt.FirstSeq, receipt.LastSeq = 0, 0
	}
	value, err := json.Marshal(receipt)
	if err != nil {
		return err
	}
	return t.writer.Produce(&kgo.Record{Topic: t.settings.BatchesTopic(), Key: []byte(t.config.Name), Value: value})
}

// Explain gives a row that does not fit a table its key and remedy, and leaves other errors as they are.
func Explain(err error, source *scan.Source) error {
	unfit, ok := errors.AsType[*pipeline.UnfitError](err)
	if !ok {
		return err
	}
	var key []byte
	if decoder, err := avro.NewDecoder(source.Codec.KeySchema()); err == nil {
		_, datum, _ := topic.SplitPrefix(unfit.Key)
		key, _ = decoder.AppendJSON(nil, datum)
	}
	code, entity := fault.DuplicateKey, source.Settings
	if unfit.Additive {
		code = fault.AdditiveImage
	}
	return fault.New(code, fmt.Sprintf("Set %s=log to keep every row, or %s to columns that identify one; then %s.",
		entity.Variable("MODE"), entity.Variable("KEY"), newTopicRemedy(entity)), "%w, at the key %s", unfit, key)
}
