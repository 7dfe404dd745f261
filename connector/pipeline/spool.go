package pipeline

import (
	"context"
	"errors"
	"slices"
)

// errSpoolClosed keeps a spool that has given its rows away from passing for an empty one.
var errSpoolClosed = errors.New("the spool has been drained or closed")

// Spool holds converted rows in order, for reading once all have been added.
type Spool struct {
	scratch *Scratch
	// filling takes new rows. When full it joins the chunks, or, once the budget is spent, goes to the file.
	filling chunk
	chunks  []chunk
	file    *scratchFile
	// fileChunks are the lengths of the chunks in the file.
	fileChunks []int
	// err is set once rows are missing.
	err   error
	batch batch

	rows            int64
	hasBeforeImages bool
}

// NewSpool returns an empty spool, which the caller closes.
func (s *Scratch) NewSpool() *Spool { return &Spool{scratch: s} }

// Rows is the number of rows added.
func (s *Spool) Rows() int64 { return s.rows }

func (s *Spool) add(row *Row) error {
	room, err := s.reserve(row, len(row.Key), len(row.Value))
	if err == nil {
		copy(room[copy(room, row.Key):], row.Value)
	}
	return err
}

// reserve adds a row without its bytes, and returns the room in which the caller puts its key and then its value.
func (s *Spool) reserve(row *Row, keySize, valueSize int) (room []byte, _ error) {
	if size := headerSize + keySize + valueSize; size > cap(s.filling)-len(s.filling) {
		if err := s.startChunk(max(size, chunkSize)); err != nil {
			return nil, err
		}
	}
	start := len(s.filling) + headerSize
	s.filling = s.filling.appendHeader(row, keySize, valueSize)[:start+keySize+valueSize]
	s.rows++
	s.hasBeforeImages = s.hasBeforeImages || row.image() == OpBefore
	return s.filling[start:], nil
}

func (s *Spool) startChunk(size int) error {
	if s.endChunk(); s.err == nil && s.file == nil && !s.scratch.spools.take(size) {
		s.file, s.err = s.scratch.createFile()
	}
	if s.err == nil {
		s.filling = s.scratch.newChunk(size)
	}
	return s.err
}

func (s *Spool) endChunk() {
	switch {
	case s.filling == nil:
	case s.file == nil:
		s.chunks = append(s.chunks, s.filling)
	default:
		s.fileChunks = append(s.fileChunks, len(s.filling))
		if _, err := s.file.Write(s.filling); err != nil {
			s.err = s.scratch.failure(err)
		}
		s.scratch.recycle(s.filling)
	}
	s.filling = nil
}

// Replay passes every row through the rule to the sink.
func (s *Spool) Replay(ctx context.Context, rule Rule, sink Sink) error {
	return s.each(func(row *Row) error { return rule(ctx, row, sink) })
}

// Drain is a last Replay. It frees memory as it goes, which can spare the next page the disk.
func (s *Spool) Drain(ctx context.Context, rule Rule, sink Sink) error {
	defer s.Close()
	visit := func(row *Row) error { return rule(ctx, row, sink) }
	for s.endChunk(); s.err == nil && len(s.chunks) > 0; s.freeFirst() {
		if err := s.chunks[0].each(&s.batch, visit); err != nil {
			return err
		}
	}
	return s.each(visit)
}

func (s *Spool) each(visit func(*Row) error) error {
	if s.endChunk(); s.err != nil {
		return s.err
	}
	for _, rows := range s.chunks {
		if err := rows.each(&s.batch, visit); err != nil {
			return err
		}
	}
	if s.file == nil {
		return nil
	}
	return s.eachInFile(visit)
}

func (s *Spool) eachInFile(visit func(*Row) error) error {
	buffer := s.scratch.newChunk(max(slices.Max(s.fileChunks), chunkSize))
	defer s.scratch.recycle(buffer)
	var offset int64
	for _, size := range s.fileChunks {
		rows := buffer[:size]
		if _, err := s.file.ReadAt(rows, offset); err != nil {
			return s.scratch.failure(err)
		}
		if err := rows.each(&s.batch, visit); err != nil {
			return err
		}
		offset += int64(size)
	}
	return nil
}

// Shares reports whether the two spools have a row in common.
func (s *Spool) Shares(other *Spool) (bool, error) {
	rows := s.scratch.newSet()
	defer rows.close()
	err := s.each(func(row *Row) error {
		_, _, err := rows.add(row.Key, row.Hash+uint64(row.image()))
		return err
	})
	if err != nil {
		return false, err
	}
	shared := false
	err = other.each(func(row *Row) error {
		shared = shared || rows.has(row.Key, row.Hash+uint64(row.image()))
		return nil
	})
	return shared, err
}

// CheckUnique returns an UnfitError if two rows have one key.
func (s *Spool) CheckUnique() error {
	keys := s.scratch.newSet()
	defer keys.close()
	return s.each(func(row *Row) error {
		_, repeated, err := keys.add(row.Key, 0)
		if repeated && len(row.Key) > 0 {
			return unfit(row, false)
		}
		return err
	})
}

// Close frees the spool's memory and file. It may be called again.
func (s *Spool) Close() {
	if s.file != nil {
		s.scratch.recycle(s.filling)
		s.file.discard()
	} else {
		s.endChunk()
	}
	for len(s.chunks) > 0 {
		s.freeFirst()
	}
	*s = Spool{scratch: s.scratch, rows: s.rows, hasBeforeImages: s.hasBeforeImages, err: errSpoolClosed}
}

func (s *Spool) freeFirst() {
	s.scratch.spools.give(cap(s.chunks[0]))
	s.scratch.recycle(s.chunks[0])
	s.chunks[0], s.chunks = nil, s.chunks[1:]
}
