package pipeline

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/avro"
	"github.com/odp-kafka/odp-kafka/connector/topic"
)

// Published reads what an entity's topic already holds. Read it only while no transaction of the entity is open:
// the read would wait for that transaction's end.
type Published struct {
	Cluster  *topic.Cluster
	Registry *topic.Registry
	Topic    string
}

// publishedRow is a committed record as the rules see it.
type publishedRow struct {
	key []byte
	// live is false for a tombstone.
	live         bool
	hash, layout uint64
	trailer      avro.Trailer
}

func (p Published) each(ctx context.Context, visit func(*publishedRow) error) error {
	layouts := map[int]uint64{}
	var row publishedRow
	return p.Cluster.Scan(ctx, p.Topic, func(record *kgo.Record) error {
		row = publishedRow{key: record.Key, live: record.Value != nil}
		// A value that is not one of ours keeps a hash that matches no row, and so gets replaced.
		if id, datum, ok := topic.SplitPrefix(record.Value); ok {
			layout, known := layouts[id]
			if !known {
				var err error
				if layout, err = p.layout(ctx, id); err != nil {
					return err
				}
				layouts[id] = layout
			}
			if body, trailer, ok := avro.SplitTrailer(datum); ok {
				row.hash, row.layout, row.trailer = hashBody(body, layout), layout, trailer
			}
		}
		return visit(&row)
	})
}

func (p Published) layout(ctx context.Context, id int) (uint64, error) {
	schema, found, err := p.Registry.Schema(ctx, id)
	if err != nil || !found {
		return 0, err
	}
	layout, _ := avro.Layout(schema)
	return layout, nil
}
