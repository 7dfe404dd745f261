package inspect

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/connector"
	"github.com/odp-kafka/odp-kafka/connector/config"
	"github.com/odp-kafka/odp-kafka/connector/monitor"
	"github.com/odp-kafka/odp-kafka/offsets"
)

// Status is an entity as the status page shows it, with the commands that are on their way to it.
type Status struct {
	monitor.EntityStatus
	Waiting     []offsets.Command `json:"waiting,omitempty"`
	LastCommand *offsets.Outcome  `json:"last_command,omitempty"`
}

// Status describes an entity. One whose checkpoint cannot be read shows as stopped, as its owner would stop it.
func (s *State) Status(entity string, now time.Time) Status {
	checkpoint, err := s.Checkpoint(entity)
	if err != nil {
		failure := connector.Classify(err, config.Entity{Name: entity})
		checkpoint = &offsets.Checkpoint{Failure: &offsets.Failure{
			Code: string(failure.Code), Cause: failure.Cause.Error(), Remedy: failure.Remedy, At: now.UTC(), Stopped: true,
		}}
	}
	return Status{monitor.NewEntityStatus(entity, checkpoint, now), s.Waiting(entity), checkpoint.LastCommand}
}

// History returns the last loads and deltas of the entities, oldest first; all of them if limit is 0.
func (s *State) History(ctx context.Context, entities []string, limit int) ([]offsets.Batch, error) {
	name := s.settings.BatchesTopic()
	if exists, err := s.Cluster.Exists(ctx, name); !exists {
		return nil, err
	}
	var batches []offsets.Batch
	// A topic that someone else created may have several partitions, which are read in no order.
	trim := func() {
		slices.SortStableFunc(batches, func(a, b offsets.Batch) int { return a.At.Compare(b.At) })
		if limit > 0 && len(batches) > limit {
			batches = slices.Delete(batches, 0, len(batches)-limit)
		}
	}
	err := s.Cluster.Scan(ctx, name, func(record *kgo.Record) error {
		var batch offsets.Batch
		if slices.Contains(entities, string(record.Key)) && json.Unmarshal(record.Value, &batch) == nil {
			batches = append(batches, batch)
		}
		if limit > 0 && len(batches)/2 > limit {
			trim()
		}
		return nil
	})
	trim()
	return batches, err
}
