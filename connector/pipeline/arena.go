package pipeline

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const maxHeaders = 5

// arena holds the records between two flushes. The client reads them one partition after the other, so they lie
// apart by partition, in lanes that the processor can read ahead.
type arena struct {
	lanes          [8]lane
	records, bytes int
	now            time.Time
	// partitioner is pooled too, as making one seeds a random generator.
	partitioner kgo.TopicPartitioner
}

// lane holds records and all that they point to. When a slice is replaced, earlier records keep the old one alive.
type lane struct {
	bytes   []byte
	records []kgo.Record
	headers []kgo.RecordHeader
}

var (
	// spareArena serves a lone load. The pool would build one for each processor, and again after collections.
	spareArena atomic.Pointer[arena]
	arenas     = sync.Pool{New: func() any { return &arena{partitioner: javaPartitioner()} }}
)

func newArena() *arena {
	a := spareArena.Swap(nil)
	if a == nil {
		a = arenas.Get().(*arena)
	}
	a.records, a.bytes, a.now = 0, 0, time.Now()
	return a
}

func (a *arena) lane(partition int32) *lane { return &a.lanes[int(partition)%len(a.lanes)] }

func (a *arena) recycle() {
	for i, l := range a.lanes {
		a.lanes[i] = lane{l.bytes[:0], l.records[:0], l.headers[:0]}
	}
	if !spareArena.CompareAndSwap(nil, a) {
		arenas.Put(a)
	}
}

// newRecord adds a record, with room for its headers and so many bytes.
func (l *lane) newRecord(name string, size int) *kgo.Record {
	l.bytes, l.headers = reserve(l.bytes, size), reserve(l.headers, maxHeaders)
	l.records = append(reserve(l.records, 1), kgo.Record{Topic: name})
	return &l.records[len(l.records)-1]
}

// reserve starts anew rather than grow as append does, which would read records that the client is writing to, and
// leave four times the garbage.
func reserve[T any](used []T, more int) []T {
	if cap(used)-len(used) >= more {
		return used
	}
	return make([]T, 0, 2*max(cap(used), more))
}

// keep takes the lane's bytes with something appended, and returns what was appended.
func (l *lane) keep(extended []byte) []byte {
	kept := extended[len(l.bytes):]
	l.bytes = extended
	return kept
}
