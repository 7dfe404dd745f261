package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/odp-kafka/odp-kafka/avro"
	"github.com/odp-kafka/odp-kafka/connector/config"
	"github.com/odp-kafka/odp-kafka/connector/pipeline"
	"github.com/odp-kafka/odp-kafka/connector/scan"
	"github.com/odp-kafka/odp-kafka/connector/topic"
	"github.com/odp-kafka/odp-kafka/odp"
)

// letterBytes makes a rejection quote about as much of its row as an error does.
const letterBytes = 2400

var errEnoughRows = errors.New("read as many rows as wanted")

// Row is a row as its event would have it, or else the reason for which it would go to the dead letters.
type Row struct {
	Key      json.RawMessage     `json:"key"`
	Value    json.RawMessage     `json:"value,omitempty"`
	Rejected *pipeline.Rejection `json:"rejected,omitempty"`
}

// Preview converts the first rows of an entity. With an error, it returns the rows before it.
func Preview(ctx context.Context, client *odp.Client, entity config.Entity, scratch *pipeline.Scratch, rows int64) ([]Row, error) {
	source, err := openSource(ctx, client, entity)
	if err != nil {
		return nil, err
	}
	if err := source.Validate(); err != nil {
		return nil, err
	}
	spool := scratch.NewSpool()
	defer spool.Close()
	sampleErr := readSample(ctx, source, rows, math.MaxInt, spool)
	decoded, err := decodeRows(ctx, source, spool)
	return decoded, errors.Join(sampleErr, err)
}

func openSource(ctx context.Context, client *odp.Client, entity config.Entity) (*scan.Source, error) {
	return scan.Open(ctx, client, entity, time.Time{})
}

// newConverter converts as the connector does, but with one schema throughout, which needs no registry.
func newConverter(source *scan.Source, keyID, maxRecordBytes int) (*pipeline.Converter, error) {
	layout, err := avro.Layout(source.Codec.ValueSchema())
	schema := &pipeline.Schema{Codec: source.Codec, KeyID: keyID, Layout: layout}
	return &pipeline.Converter{
		Client: source.Client, Settings: source.Settings, Mode: source.Mode,
		Schema:         func(context.Context, time.Time) (*pipeline.Schema, error) { return schema, nil },
		MaxRecordBytes: maxRecordBytes, MaxLetterBytes: letterBytes,
	}, err
}

// readSample spools the first rows, untracked. It counts them itself, as a service may ignore $top.
func readSample(ctx context.Context, source *scan.Source, rows int64, maxRecordBytes int, spool *pipeline.Spool) error {
	converter, err := newConverter(source, 0, maxRecordBytes)
	if err != nil {
		return err
	}
	if most := source.Settings.MaxRows; most > 0 {
		rows = min(rows, most)
	}
	if source.Settings.SkipRows > 0 {
		// Only the load's own paging knows which rows it would skip.
		part := *source
		part.Settings.MaxRows = rows
		_, err := part.ReadAll(ctx, converter.Into(ctx, spool))
		return err
	}
	page, err := source.Head(ctx, rows)
	if err != nil {
		return err
	}
	defer page.Close()
	err = converter.Into(ctx, spool)(page, func(*avro.Row) (bool, error) {
		if spool.Rows() == rows {
			return false, errEnoughRows
		}
		return true, nil
	})
	if errors.Is(err, errEnoughRows) {
		return nil
	}
	return err
}

// decoder makes a source's converted rows readable.
type decoder struct{ key, value *avro.Decoder }

func newDecoder(source *scan.Source) (decoder, error) {
	key, keyErr := avro.NewDecoder(source.Codec.KeySchema())
	value, valueErr := avro.NewDecoder(source.Codec.ValueSchema())
	return decoder{key, value}, errors.Join(keyErr, valueErr)
}

// readKey gives null for what is not one of the source's keys.
func (d decoder) readKey(key []byte) json.RawMessage {
	if _, datum, ok := topic.SplitPrefix(key); ok {
		if text, err := d.key.AppendJSON(nil, datum); err == nil {
			return text
		}
	}
	return json.RawMessage("null")
}

func (d decoder) readRejected(bad *pipeline.Row) (Row, error) {
	row := Row{Key: d.readKey(bad.Key)}
	return row, json.Unmarshal(bad.Value, &row.Rejected)
}

// rowSink collects rows as the first of a first load.
type rowSink struct {
	decoder
	rows []Row
	seq  int64
}

func decodeRows(ctx context.Context, source *scan.Source, spool *pipeline.Spool) ([]Row, error) {
	decoder, err := newDecoder(source)
	if err != nil {
		return nil, err
	}
	sink := &rowSink{decoder: decoder}
	err = spool.Replay(ctx, pipeline.Pass, sink)
	return sink.rows, err
}

func (s *rowSink) Publish(_ context.Context, good *pipeline.Row, event pipeline.Event) (err error) {
	s.seq++
	row := Row{Key: s.readKey(good.Key)}
	if _, body, ok := topic.SplitPrefix(good.Value); ok {
		trailer := avro.Trailer{Mode: event.Mode, Counter: event.Counter, Op: event.Op, Seq: s.seq, Load: 1}
		// A copy, as the spool's next row lies behind the body.
		row.Value, err = s.value.AppendJSON(nil, trailer.Append(append([]byte(nil), body...)))
	}
	s.rows = append(s.rows, row)
	return err
}

func (s *rowSink) Reject(_ context.Context, bad *pipeline.Row) error {
	row, err := s.readRejected(bad)
	s.rows = append(s.rows, row)
	return err
}
