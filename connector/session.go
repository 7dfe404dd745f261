package connector

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/connector/fault"
	"github.com/odp-kafka/odp-kafka/connector/pipeline"
	"github.com/odp-kafka/odp-kafka/connector/topic"
	"github.com/odp-kafka/odp-kafka/offsets"
)

const (
	// untilCommanded is the wait of an entity that has nothing to do by itself.
	untilCommanded = time.Duration(math.MaxInt64)
	// blockedRead is how long reading the checkpoint may take before an abandoned transaction is suspected.
	blockedRead = 5 * time.Second
	// kafkaBatchBytes is the largest batch for a topic whose own limit is not known.
	kafkaBatchBytes = 1_000_000
)

// session is an entity's work with one Kafka producer, from fencing to the first error.
//
// It changes its checkpoint freely before committing it, because every error ends the session, and the next one
// starts from what Kafka holds.
type session struct {
	*entity
	writer     *offsets.Writer
	checkpoint *offsets.Checkpoint
	// committed is the checkpoint as last written, and nil until the session has shown that it can write.
	committed *offsets.Checkpoint
	// publishing is set while the open transaction has rows.
	publishing bool
	// succeeding is set between a success and the commit that makes it one.
	succeeding bool
	// bound is nil until the first step that needs SAP.
	bound *binding
	// maxBatchBytes is the entity's topic's limit, which the producer reads from its own goroutines.
	maxBatchBytes atomic.Int32
	// changes is what the topic holds, kept between polls of CHANGED_AT.
	changes *pipeline.TableDiff
	// readPages is set once this session has read a page of a load, and refreshed once it has read the whole source.
	readPages, refreshed bool
}

// run returns nil only when a run with Once has nothing left to do for the entity.
func (s *session) run(ctx context.Context) error {
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	var wait time.Duration
	switch {
	case s.awaitsCredentials():
		wait = s.config.PollInterval
	case s.failure != nil && !s.stopped():
		wait = max(s.retry.NextBackOff(), s.readingPause())
	}
	for {
		_, commanded := s.store.Commands(s.config.Name)
		if sleep(ctx, wait, commanded); ctx.Err() != nil {
			return ctx.Err()
		}
		if err := s.obey(ctx); err != nil {
			return err
		}
		var err error
		if wait, err = s.step(ctx); err != nil {
			return err
		}
		if s.Once && wait > 0 {
			if s.stopped() {
				err = errorOf(s.failure)
			}
			s.outcomes.settle(s.config.Name, err)
			return nil
		}
	}
}

// open fences first and reads second, so that no earlier owner can commit after what was read.
func (s *session) open(ctx context.Context) (err error) {
	if err := s.group.confirm(ctx); err != nil {
		return err
	}
	if err := s.checkSideTopics(ctx); err != nil {
		return err
	}
	name := s.config.Name
	if s.writer, err = s.fence(ctx, name); err != nil {
		return err
	}
	s.log.Debug("fenced the last owner; reading the checkpoint")
	unblock := time.AfterFunc(blockedRead, func() { s.fenceRemoved(ctx) })
	s.checkpoint, err = s.store.Read(ctx, name)
	unblock.Stop()
	if err != nil {
		return err
	}
	if s.checkpoint == nil {
		s.checkpoint = &offsets.Checkpoint{Phase: offsets.PhaseNew}
	}
	if s.amend != nil {
		s.amend(s.checkpoint)
	}
	if s.checkpoint.Phase == offsets.PhaseNew && s.checkpoint.StaleAt.IsZero() {
		s.expectWithin(0)
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	s.amend = nil
	return nil
}

// checkSideTopics keeps the store from answering out of a topic that no longer exists. After a failure it also brings
// back the other two, in case their absence was the cause.
func (s *session) checkSideTopics(ctx context.Context) error {
	for _, spec := range topic.SideSpecs(s.settings) {
		if spec.Kind != topic.Offsets && s.failure == nil {
			continue
		}
		info, err := s.cluster.Ensure(ctx, spec)
		if err != nil {
			return err
		}
		if spec.Kind == topic.Offsets && info.ID != s.offsets.ID {
			s.end(errOffsetsReplaced)
			return errOffsetsReplaced
		}
	}
	return nil
}

// fenceRemoved settles the transactions that killed processes left open for entities which are no longer configured.
// Nobody else will, and until they time out they hide every later checkpoint in their partition.
func (s *session) fenceRemoved(ctx context.Context) {
	for _, name := range s.store.Entities() {
		if _, err := s.settings.Entity(name); err == nil {
			continue
		}
		if writer, err := s.fence(ctx, name); err == nil {
			writer.Close()
		}
	}
}

func (s *session) fence(ctx context.Context, entity string) (*offsets.Writer, error) {
	options := append(s.cluster.Options(), kgo.ProducerBatchMaxBytesFn(s.batchLimit))
	return s.store.Fence(ctx, entity, s.settings.TransactionalID(entity), s.settings.Kafka.TransactionTimeout, options)
}

func (s *session) batchLimit(name string) int32 {
	switch name {
	case s.config.Topic:
		return s.maxBatchBytes.Load()
	case s.deadLetters.Name:
		return int32(min(s.deadLetters.MaxRecordBytes, kafkaBatchBytes))
	default:
		return kafkaBatchBytes
	}
}

func (s *session) close() {
	s.forgetChanges()
	if s.writer != nil {
		s.writer.Close()
	}
}

// step does the next piece of work, and returns how long the entity can wait before the one after.
func (s *session) step(ctx context.Context) (time.Duration, error) {
	phase := s.checkpoint.Phase
	switch {
	case s.awaitsCredentials():
		return s.tryCredentials(ctx), nil
	case s.stopped():
		return untilCommanded, nil
	case phase == offsets.PhaseUnsubscribing:
		return 0, s.unsubscribe(ctx)
	case s.checkpoint.Paused || phase == offsets.PhaseUnsubscribed:
		s.log.Info("waiting for a command", "state", s.checkpoint.State())
		return untilCommanded, nil
	}
	if err := s.bind(ctx); err != nil {
		return 0, err
	}
	switch phase {
	case offsets.PhaseNew:
		requestLoad(s.checkpoint, offsets.FirstLoad, offsets.LoadOptions{})
		return 0, nil
	case offsets.PhaseLoading:
		return 0, s.unlessOverruled(ctx, s.runLoad)
	case offsets.PhaseStreaming:
		return s.followDeltas(ctx)
	case offsets.PhaseLoaded:
		return s.keepFresh(ctx)
	default:
		return 0, &offsets.UnreadableError{Reason: "has the unknown phase " + string(phase)}
	}
}

func (s *session) awaitsCredentials() bool {
	return s.stopped() && s.failure.Code == string(fault.SAPLogon) && !s.Once
}

// tryCredentials lets an entity that SAP would not log on go on once a rotated secret works. Until the secret
// changes, the client sends nothing.
func (s *session) tryCredentials(ctx context.Context) time.Duration {
	if _, err := s.sap.Metadata(ctx, s.config.Source.Service, s.failure.At); err != nil {
		return s.config.PollInterval
	}
	s.log.Info("SAP accepts the logon again")
	s.forgive()
	return 0
}

// commit ends the open transaction, or makes one for the checkpoint alone.
func (s *session) commit(ctx context.Context, obeyed ...offsets.Command) error {
	checkpoint := s.checkpoint
	checkpoint.Owner, checkpoint.Failure = s.instance, s.failure
	if s.succeeding {
		checkpoint.Failure = nil
	}
	if s.bound != nil {
		checkpoint.ValueSchemaIDs = s.bound.schemas.valueIDs()
	}
	if err := s.writer.Commit(ctx, checkpoint, obeyed...); err != nil {
		return err
	}
	if s.succeeding {
		s.succeeding = false
		s.forgive()
	}
	s.committed = checkpoint.Clone()
	s.board.Observe(s.committed)
	return nil
}

// succeed notes a success in the checkpoint, and when the next one is due.
func (s *session) succeed(next time.Duration) {
	s.succeeding = true
	s.checkpoint.LastSuccess = time.Now().UTC()
	s.expectWithin(next)
}

// expectWithin says when the entity counts as stale. It allows for a missed turn and for SAP's slowness, which
// during a load can last as long as a request may.
func (s *session) expectWithin(next time.Duration) {
	if next == untilCommanded {
		s.checkpoint.StaleAt = time.Time{}
		return
	}
	allowance := s.settings.SAP.Timeout
	if s.checkpoint.Phase != offsets.PhaseLoading {
		allowance = min(allowance, 2*time.Minute) + 2*s.config.PollInterval
	}
	s.checkpoint.StaleAt = time.Now().UTC().Add(next + allowance)
}
