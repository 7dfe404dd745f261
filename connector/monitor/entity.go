package monitor

import (
	"slices"
	"sync"
	"time"

	"github.com/odp-kafka/odp-kafka/offsets"
)

const recentBatches = 10

// Entity collects the news of one entity. Its methods are safe to call from any goroutine.
type Entity struct {
	name, source, topic string
	timings             *timings

	mu         sync.Mutex
	owned      bool
	observed   bool
	checkpoint *offsets.Checkpoint
	failure    *offsets.Failure
	batches    []offsets.Batch // newest first; replaced, never changed
	history    history
	pace       pace
	// committed and fetched count the work of this process alone.
	committed offsets.Counts
	fetched   int64
	// fetchedInLoad is the progress of a reconciling load, which commits nothing while rows are unchanged.
	fetchedInLoad int64
}

// SetOwned says whether this process runs the entity.
func (e *Entity) SetOwned(owned bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.owned = owned
	if !owned {
		e.failure, e.fetchedInLoad = nil, 0
	}
}

// Observe takes the latest checkpoint, whichever replica wrote it, or nil if Kafka has none. The caller must not change
// it afterwards. A checkpoint may be observed twice, as when it is committed and again when it is read back.
func (e *Entity) Observe(next *offsets.Checkpoint) {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := e.checkpoint
	if last != nil && next != nil {
		if next.Owner == last.Owner && next.WrittenAt.Before(last.WrittenAt) {
			return
		}
		e.history.add(next.WrittenAt, next.Seq-last.Seq)
	}
	if !sameLoad(last, next) {
		e.fetchedInLoad, e.pace = 0, pace{}
	}
	e.checkpoint, e.observed = next, true
	if loading(next) {
		e.pace.mark(next.WrittenAt, e.loadRows())
	}
}

// Committed counts one transaction.
func (e *Entity) Committed(counts offsets.Counts, took time.Duration) {
	e.timings.commit.WithLabelValues(e.name).Observe(took.Seconds())
	e.mu.Lock()
	defer e.mu.Unlock()
	e.committed.Add(counts)
}

// Fetched counts one page from SAP.
func (e *Entity) Fetched(rows int64, took time.Duration) {
	e.timings.page.WithLabelValues(e.name).Observe(took.Seconds())
	e.mu.Lock()
	defer e.mu.Unlock()
	e.fetched += rows
	if loading(e.checkpoint) && e.checkpoint.Load.Reconciling {
		e.fetchedInLoad += rows
		e.pace.mark(time.Now(), e.loadRows())
	}
}

// Batch adds a committed receipt to the recent ones, unless it is among them.
func (e *Entity) Batch(batch offsets.Batch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.ContainsFunc(e.batches, func(known offsets.Batch) bool {
		return known.Event == batch.Event && known.LastSeq == batch.LastSeq && known.At.Equal(batch.At)
	}) {
		return
	}
	e.batches = slices.Concat([]offsets.Batch{batch}, e.batches[:min(len(e.batches), recentBatches-1)])
}

// Failed shows an error that may not have reached Kafka, in place of the checkpoint's. Nil clears it.
func (e *Entity) Failed(failure *offsets.Failure) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failure = failure
	if failure != nil {
		e.fetchedInLoad = 0 // a reconciling load starts over
	}
}

func (e *Entity) loadRows() int64 { return max(committedRows(e.checkpoint.Load), e.fetchedInLoad) }

// loading reports whether a load is under way, and not only asked for.
func loading(checkpoint *offsets.Checkpoint) bool {
	return checkpoint != nil && checkpoint.Load != nil && !checkpoint.Load.StartedAt.IsZero()
}

func sameLoad(a, b *offsets.Checkpoint) bool {
	return loading(a) && loading(b) && a.Load.StartedAt.Equal(b.Load.StartedAt) && a.Load.Reconciling == b.Load.Reconciling
}

// snapshot is an entity at one moment, with what only a running process knows of it.
type snapshot struct {
	EntityStatus
	Owned   bool            `json:"owned"`
	Batches []offsets.Batch `json:"batches,omitempty"`
	History []int64         `json:"history,omitempty"`

	started   bool
	committed offsets.Counts
	fetched   int64
}

func (e *Entity) snapshot(now time.Time) snapshot {
	e.mu.Lock()
	defer e.mu.Unlock()
	status := NewEntityStatus(e.name, e.checkpointWithFailure(), now)
	status.Source, status.Topic = e.source, e.topic
	if status.Load != nil {
		status.Load.Rows = e.loadRows()
		if rate, known := e.pace.rate(now); known {
			status.Load.RowsPerSecond = rate
		}
		status.estimate()
	}
	return snapshot{
		EntityStatus: status, Owned: e.owned, Batches: e.batches, History: e.history.before(now),
		started: e.observed || e.failure != nil, committed: e.committed, fetched: e.fetched,
	}
}

func (e *Entity) checkpointWithFailure() *offsets.Checkpoint {
	if e.failure == nil {
		return e.checkpoint
	}
	checkpoint := offsets.Checkpoint{Phase: offsets.PhaseNew}
	if e.checkpoint != nil {
		checkpoint = *e.checkpoint
	}
	checkpoint.Failure = e.failure
	return &checkpoint
}

func (b *Board) snapshots(now time.Time) []snapshot {
	snapshots := make([]snapshot, len(b.entities))
	for i, entity := range b.entities {
		snapshots[i] = entity.snapshot(now)
	}
	return snapshots
}
