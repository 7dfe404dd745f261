package pipeline

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"runtime"

	"github.com/edsrzf/mmap-go"
	"github.com/zeebo/xxh3"
)

// index maps keys to 64 bits of state, at 16 bytes an entry and outside the Go heap. A set has no states, and takes 8.
//
// It keeps 72 bits of each key's hash (8 of them in the choice of shard) instead of the key. Two of 100 million keys
// meet with a chance of one in a million, which would stop a load as a duplicate; the seed is new for every attempt.
// Shards grow one by one, so growing never needs twice the memory.
type index struct {
	scratch   *Scratch
	seed      uint64
	entrySize int
	shards    [256]shard
}

// shard is a hash table with linear probing.
type shard struct {
	slots mmap.MMap
	used  int
	// file backs the slots once the memory budget is spent.
	file *scratchFile
}

const (
	hashSize      = 8
	stateSize     = 8
	minShardBytes = 4 << 10
)

// slot is a key's state, zero at first. It is valid until the next key is added.
type slot []byte

func (s slot) get() uint64      { return binary.LittleEndian.Uint64(s) }
func (s slot) set(state uint64) { binary.LittleEndian.PutUint64(s, state) }

func (s *Scratch) newIndex() *index {
	return &index{scratch: s, seed: rand.Uint64(), entrySize: hashSize + stateSize}
}

// newSet makes an index whose slots are empty: it tells only whether it has a key.
func (s *Scratch) newSet() *index {
	return &index{scratch: s, seed: rand.Uint64(), entrySize: hashSize}
}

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
	if entry, present := shard.probe(hash, x.entrySize); present {
		return entry[hashSize:]
	}
	return nil
}

func (x *index) has(key []byte, variant uint64) bool { return x.find(key, variant) != nil }

// slot returns the key's slot, adding it if need be.
func (x *index) slot(key []byte, variant uint64) (slot, error) {
	state, _, err := x.add(key, variant)
	return state, err
}

func (x *index) add(key []byte, variant uint64) (_ slot, present bool, _ error) {
	shard, hash := x.locate(key, variant)
	if 4*shard.used*x.entrySize >= 3*len(shard.slots) {
		if err := x.grow(shard); err != nil {
			return nil, false, err
		}
	}
	entry, present := shard.probe(hash, x.entrySize)
	if !present {
		binary.LittleEndian.PutUint64(entry, hash)
		shard.used++
	}
	return entry[hashSize:], present, nil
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
			home := shard.home(hash, x.entrySize)
			lines = append(lines, &shard.slots[home], &shard.slots[min(home+cacheLine, len(shard.slots)-1)])
		}
	}
	var sum byte
	for _, line := range lines {
		sum |= *line
	}
	runtime.KeepAlive(sum)
}

// byKey is the variant of rows that their key alone tells apart.
func byKey(*Row) uint64 { return 0 }

func (s *shard) home(hash uint64, entrySize int) int {
	at, _ := bits.Mul64(hash, uint64(len(s.slots)))
	return int(at) &^ (entrySize - 1)
}

// probe returns the entry that holds the hash, or else the free one where it belongs.
func (s *shard) probe(hash uint64, entrySize int) (entry []byte, present bool) {
	for at := s.home(hash, entrySize); ; at += entrySize {
		if at == len(s.slots) {
			at = 0
		}
		entry = s.slots[at : at+entrySize]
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
	for at := 0; at < len(old.slots); at += x.entrySize {
		if hash := binary.LittleEndian.Uint64(old.slots[at:]); hash != 0 {
			entry, _ := grown.probe(hash, x.entrySize)
			copy(entry, old.slots[at:at+x.entrySize])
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
