package offsets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// maxSpread caps the partitions in use, so that adding more to the topic moves no checkpoint.
	maxSpread = 12
	// requestTimeout bounds each wait for Kafka: its client would retry for ever.
	requestTimeout = 30 * time.Second
	// commitTime is ample for a live process to end a transaction once its checkpoint is written.
	commitTime = 3 * time.Second
	// followRest gathers checkpoints, of which a load writes up to a hundred a second, into one fetch. It may delay a
	// command by twice as much, since the client fetches once ahead.
	followRest = 100 * time.Millisecond
)

// ErrUnread marks a read that did not get to the topic's end, as when a transaction stays open in it.
var ErrUnread = errors.New("read to the end")

// Store follows the offsets topic, and holds the latest committed checkpoint and the waiting commands of every entity.
type Store struct {
	client *kgo.Client
	topic  string
	spread int
	done   chan struct{}
	// awaited cuts a rest short.
	awaited chan struct{}

	mu        sync.Mutex
	positions map[int32]int64
	entities  map[string]*stored
	fetchErr  error
	changed   chan struct{}
}

type stored struct {
	// checkpoints are by partition, and decoded only on demand: most are superseded while the topic is read.
	checkpoints map[int32][]byte
	commands    []Command
	// commanded is closed while there are commands.
	commanded chan struct{}
}

// Open starts to follow the topic, which has the given number of partitions.
func Open(options []kgo.Opt, topic string, partitions int) (*Store, error) {
	client, err := kgo.NewClient(append(slices.Clip(options),
		kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// The topic usually ends in a commit marker. Without seeing it, no reader could tell that it is at the end.
		kgo.KeepControlRecords(),
		kgo.FetchMaxPartitionBytes(256<<10),
		// A partition that becomes ready while a fetch is waiting is read only by the next one.
		kgo.FetchMaxWait(500*time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
	)...)
	if err != nil {
		return nil, err
	}
	store := &Store{
		client: client, topic: topic, spread: min(partitions, maxSpread), done: make(chan struct{}), awaited: make(chan struct{}, 1),
		positions: map[int32]int64{}, entities: map[string]*stored{}, changed: make(chan struct{}),
	}
	go store.follow()
	return store, nil
}

// Close stops following.
func (s *Store) Close() {
	s.client.Close()
	s.hurry()
	<-s.done
}

// Partition is where the entity's checkpoint and commands go. Its owner in the consumer group owns the entity.
func (s *Store) Partition(entity string) int32 {
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic(s.topic).Partition(&kgo.Record{Key: []byte(entity)}, s.spread))
}

func (s *Store) follow() {
	defer close(s.done)
	for {
		fetches := s.client.PollFetches(context.Background())
		if fetches.IsClientClosed() {
			return
		}
		s.mu.Lock()
		s.fetchErr = fetches.Err()
		fetches.EachRecord(s.apply)
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
		select {
		case <-time.After(followRest):
		case <-s.awaited:
		}
	}
}

// hurry ends the follower's rest, or else its next one.
func (s *Store) hurry() {
	select {
	case s.awaited <- struct{}{}:
	default:
	}
}

func (s *Store) apply(record *kgo.Record) {
	s.positions[record.Partition] = record.Offset + 1
	if record.Attrs.IsControl() {
		return
	}
	name, commandID, isCommand := splitKey(record.Key)
	entity := s.entity(name)
	switch {
	case isCommand:
		entity.applyCommand(commandID, record)
	case record.Value == nil:
		delete(entity.checkpoints, record.Partition)
	default:
		// A copy, or each quiet entity would pin a whole fetch.
		entity.checkpoints[record.Partition] = append(entity.checkpoints[record.Partition][:0], record.Value...)
	}
}

func (e *stored) applyCommand(id string, record *kgo.Record) {
	had := len(e.commands) > 0
	e.commands = slices.DeleteFunc(e.commands, func(command Command) bool { return command.ID == id })
	if record.Value != nil {
		var command Command
		if json.Unmarshal(record.Value, &command) != nil || command.Version > Version {
			// With no action, the owner refuses and deletes it.
			command = Command{}
		}
		command.ID, command.partition = id, record.Partition
		e.commands = append(e.commands, command)
	}
	switch has := len(e.commands) > 0; {
	case has && !had:
		close(e.commanded)
	case had && !has:
		e.commanded = make(chan struct{})
	}
}

func (s *Store) entity(name string) *stored {
	if s.entities[name] == nil {
		s.entities[name] = &stored{checkpoints: map[int32][]byte{}, commanded: make(chan struct{})}
	}
	return s.entities[name]
}

// Read returns the entity's last committed checkpoint, or nil if it has none. Only after Fence can no later one follow.
func (s *Store) Read(ctx context.Context, entity string) (*Checkpoint, error) {
	if err := s.catchUp(ctx, s.Partition(entity)); err != nil {
		return nil, err
	}
	checkpoint, err := s.Latest(entity)
	if err != nil || checkpoint != nil && checkpoint.Spread == s.spread {
		return checkpoint, err
	}
	// A topic that someone made with fewer partitions may have grown, leaving the checkpoint in another one.
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	return s.Latest(entity)
}

// Latest returns the newest checkpoint seen so far, or nil, without asking Kafka.
func (s *Store) Latest(entity string) (*Checkpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var latest *Checkpoint
	for _, value := range s.entity(entity).checkpoints {
		checkpoint, err := decodeCheckpoint(value)
		if err != nil {
			return nil, err
		}
		if latest == nil || checkpoint.Spread > latest.Spread {
			latest = checkpoint
		}
	}
	return latest, nil
}

// Entities returns the names that have a checkpoint, sorted.
func (s *Store) Entities() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for name, entity := range s.entities {
		if len(entity.checkpoints) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Commands returns the entity's waiting commands, oldest first, and a channel that is closed once there are any.
func (s *Store) Commands(entity string) ([]Command, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.entity(entity).commands), s.entity(entity).commanded
}

// Due returns the commands that the entity's owner is to act on, having made sure that none is deleted further on in
// its partition. Read does not show that: once the topic has grown, a command may lie apart from the checkpoint.
func (s *Store) Due(ctx context.Context, entity string) ([]Command, error) {
	seen, _ := s.Commands(entity)
	if len(seen) == 0 {
		return nil, nil
	}
	var partitions []int32
	for _, command := range seen {
		partitions = append(partitions, command.partition)
	}
	if err := s.catchUp(ctx, partitions...); err != nil {
		return nil, err
	}
	waiting, _ := s.Commands(entity)
	return slices.DeleteFunc(seen, func(command Command) bool {
		return !slices.ContainsFunc(waiting, func(other Command) bool { return other.ID == command.ID })
	}), nil
}

// Changed returns a channel that is closed when more of the topic has been read.
func (s *Store) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// CatchUp waits until everything committed so far has been read.
func (s *Store) CatchUp(ctx context.Context) error { return s.catchUp(ctx, s.partitions()...) }

// Glance is CatchUp for those who only look: rather than wait out the transaction that a killed process left open,
// it stops before it. It reports whether it got to the end.
func (s *Store) Glance(ctx context.Context) (whole bool, err error) {
	if err := s.readTo(ctx, (*kadm.Client).ListCommittedOffsets, s.partitions()); err != nil {
		return false, err
	}
	brief, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	return s.CatchUp(brief) == nil, ctx.Err()
}

func (s *Store) partitions() []int32 {
	partitions := make([]int32, s.spread)
	for i := range partitions {
		partitions[i] = int32(i)
	}
	return partitions
}

// catchUp reads to the high watermark. The last stable offset would not do: another entity's open transaction holds
// it back, possibly to before our newest checkpoint.
func (s *Store) catchUp(ctx context.Context, partitions ...int32) error {
	return s.readTo(ctx, (*kadm.Client).ListEndOffsets, partitions)
}

type offsetLister func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)

func (s *Store) readTo(ctx context.Context, listEnds offsetLister, partitions []int32) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	admin := kadm.NewClient(s.client)
	ends, endErr := listEnds(admin, ctx, s.topic)
	starts, startErr := admin.ListStartOffsets(ctx, s.topic)
	if err := errors.Join(endErr, ends.Error(), startErr, starts.Error()); err != nil {
		return fmt.Errorf("list offsets of %s: %w", s.topic, err)
	}
	for _, partition := range partitions {
		end, listed := ends.Lookup(s.topic, partition)
		if !listed {
			return fmt.Errorf("list offsets of %s: no answer for partition %d", s.topic, partition)
		}
		if start, _ := starts.Lookup(s.topic, partition); start.Offset == end.Offset {
			continue
		}
		if err := s.reach(ctx, partition, end.Offset); err != nil {
			return fmt.Errorf("%w of %s: %w", ErrUnread, s.topic, err)
		}
	}
	return nil
}

func (s *Store) reach(ctx context.Context, partition int32, offset int64) error {
	for {
		s.mu.Lock()
		position, changed, fetchErr := s.positions[partition], s.changed, s.fetchErr
		s.mu.Unlock()
		if position >= offset {
			return nil
		}
		s.hurry()
		select {
		case <-changed:
		case <-ctx.Done():
			return errors.Join(fetchErr, ctx.Err())
		}
	}
}
