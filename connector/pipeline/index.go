package pipeline

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"runtime"

	"github.com/edsrzf/mmap-go"
	"github.com/zeebo/xxh3"
)

// index maps keys to 64 bits of state, at 16 bytes a slot and outside the Go heap.
//
// It keeps 72 bits of each key's hash (8 of them in the choice of shard) instead of the key. Two of 100 million keys
// meet with a chance of one in a million, which would stop a load as a duplicate; the seed is new for every attempt.
// Shards grow one by one, so growing never needs twice the memory.
type index struct {
	scratch *Scratch
	seed    uint64
	shards  [256]shard
}

// shard is a hash table with linear probing.
type shard struct {
	slots mmap.MMap
	used  int
	// file backs the slots once the memory budget is spent.
	file *scratchFile
}

const (
	slotSize      = 16
	minShardBytes = 4 << 10
)

// slot is a key's state, zero at first. It is valid until the next key is added.
type slot []byte

func (s slot) get() uint64      { return binary.LittleEndian.Uint64(s) }
func (s slot) set(state uint64) { binary.LittleEndian.PutUint64(s, state) }

func (s *Scratch) newIndex() *index { return &index{scratch: s, seed: rand.Uint64()} }

// locate hashes a key together with a variant, which tells apart the rows that share it.
func (x *index) locate(key []byte, variant uint64) (*shard, uint64) {
	hash := xxh3.Hash128Seed(key, x.seed^variant)
	// Zero marks a free slot.
	return &x.shards[byte(hash.Hi)], max(hash.Lo, 1)
}

// find returns the key's slot, or nil.
func (x *index) find(key []byte, variant uint64) slot {
	shard, hash := x.locate(key, variant)
	if shard.used == 0 {
		return nil
	}
	if entry, present := shard.probe(hash); present {
		return entry[8:]
	}
	return nil
}

// slot returns the key's slot, adding it if need be.
func (x *index) slot(key []byte, variant uint64) (slot, error) {
	shard, hash := x.locate(key, variant)
	if shard.used >= len(shard.slots)/slotSize*3/4 {
		if err := x.grow(shard); err != nil {
			return nil, err
		}
	}
	entry, present := shard.probe(hash)
	if !present {
		binary.LittleEndian.PutUint64(entry, hash)
		shard.used++
	}
	return entry[8:], nil
}

// prefetch reads the slots that the rows will need. Nearly each misses the processor's caches, and only in a tight
// loop does it wait for many at once.
func (x *index) prefetch(rows []Row, variant func(*Row) uint64) {
	if len(rows) == 0 {
		return
	}
	lines := make([]*byte, 0, 2*batchRows)
	for i := range rows {
		if shard, hash := x.locate(rows[i].Key, variant(&rows[i])); shard.used > 0 {
			home := shard.home(hash)
			lines = append(lines, &shard.slots[home], &shard.slots[min(home+cacheLine, len(shard.slots)-1)])
		}
	}
	var sum byte
	for _, line := range lines {
		sum |= *line
	}
	runtime.KeepAlive(sum)
}

func (s *shard) home(hash uint64) int {
	number, _ := bits.Mul64(hash, uint64(len(s.slots)/slotSize))
	return int(number) * slotSize
}

// probe returns the entry that holds the hash, or else the free one where it belongs.
func (s *shard) probe(hash uint64) (entry []byte, present bool) {
	for at := s.home(hash); ; at += slotSize {
		if at == len(s.slots) {
			at = 0
		}
		entry = s.slots[at : at+slotSize]
		if stored := binary.LittleEndian.Uint64(entry); stored == hash || stored == 0 {
			return entry, stored == hash
		}
	}
}

func (x *index) grow(old *shard) error {
	size := max(2*len(old.slots), minShardBytes)
	grown, err := x.allocate(size)
	if err != nil {
		return err
	}
	for at := 0; at < len(old.slots); at += slotSize {
		if hash := binary.LittleEndian.Uint64(old.slots[at:]); hash != 0 {
			entry, _ := grown.probe(hash)
			copy(entry, old.slots[at:at+slotSize])
		}
	}
	grown.used = old.used
	x.free(old)
	*old = grown
	return nil
}

func (x *index) allocate(size int) (shard, error) {
	if x.scratch.indexes.take(size) {
		slots, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
		if err != nil {
			x.scratch.indexes.give(size)
			return shard{}, x.scratch.failure(err)
		}
		// A fresh page that is read before it is written faults twice.
		clear(slots)
		return shard{slots: slots}, nil
	}
	file, err := x.scratch.createFile()
	if err != nil {
		return shard{}, err
	}
	slots, err := mapFilled(file, size)
	if err != nil {
		file.discard()
		return shard{}, x.scratch.failure(err)
	}
	// The mapping outlives the descriptor, and 256 of those for each index would soon run out.
	_ = file.Close()
	return shard{slots: slots, file: file}, nil
}

// mapFilled writes the file before mapping it: a full disk then gives an error here, not a SIGBUS later.
func mapFilled(file *scratchFile, size int) (mmap.MMap, error) {
	zeros := make([]byte, min(size, chunkSize))
	for range size / len(zeros) {
		if _, err := file.Write(zeros); err != nil {
			return nil, err
		}
	}
	return mmap.MapRegion(file.File, size, mmap.RDWR, 0, 0)
}

func (x *index) free(s *shard) {
	size := len(s.slots)
	if size == 0 {
		return
	}
	_ = s.slots.Unmap()
	if s.file == nil {
		x.scratch.indexes.give(size)
	} else {
		s.file.discard()
	}
	*s = shard{}
}

func (x *index) close() {
	for i := range x.shards {
		x.free(&x.shards[i])
	}
}
