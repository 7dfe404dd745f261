package pipeline

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// arena holds the records between two flushes. The client reads them one partition after the other, so they lie
// apart by partition, in lanes that the processor can read ahead.
type arena struct {
	lanes          [8]lane
	records, bytes int
	now            time.Time
}

// lane holds records and all that they point to. If a slice moves as it grows, earlier records keep the old one alive.
type lane struct {
	bytes   []byte
	records []kgo.Record
	headers []kgo.RecordHeader
}

var arenas = sync.Pool{New: func() any { return new(arena) }}

func newArena() *arena {
	a := arenas.Get().(*arena)
	a.records, a.bytes, a.now = 0, 0, time.Now()
	return a
}

func (a *arena) lane(partition int32) *lane { return &a.lanes[int(partition)%len(a.lanes)] }

func (a *arena) recycle() {
	for i, l := range a.lanes {
		a.lanes[i] = lane{l.bytes[:0], l.records[:0], l.headers[:0]}
	}
	arenas.Put(a)
}

func (l *lane) newRecord(name string) *kgo.Record {
	if used := len(l.records); used == cap(l.records) {
		// append would copy the records that the client is writing to.
		l.records = make([]kgo.Record, used, max(2*used, 16))
	}
	l.records = append(l.records, kgo.Record{Topic: name})
	return &l.records[len(l.records)-1]
}

// keep takes the lane's bytes with something appended, and returns what was appended.
func (l *lane) keep(extended []byte) []byte {
	kept := extended[len(l.bytes):]
	l.bytes = extended
	return kept
}
