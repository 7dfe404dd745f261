package pipeline

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"slices"
)

// Spool holds converted rows in order, for reading any number of times once all have been added.
type Spool struct {
	scratch *Scratch
	// The first rows lie in chunks, none across two; once the budget is spent, the rest go to the file.
	chunks   [][]byte
	file     *scratchFile
	writer   *bufio.Writer
	fileRows int64

	rows            int64
	hasBeforeImages bool
}

// A spooled row is this header, the key and the value.
const (
	keyLengthAt   = 0
	valueLengthAt = 4
	hashAt        = 8
	layoutAt      = 16
	counterAt     = 24
	modeAt        = 32
	flagsAt       = 33
	headerSize    = 34

	hasModeFlag = 1
	badFlag     = 2
)

// NewSpool returns an empty spool, which the caller closes.
func (s *Scratch) NewSpool() *Spool { return &Spool{scratch: s} }

// Rows is the number of rows added.
func (s *Spool) Rows() int64 { return s.rows }

func (s *Spool) add(row *Row) error {
	s.rows++
	s.hasBeforeImages = s.hasBeforeImages || row.image() == OpBefore
	if s.file == nil && s.makeRoom(headerSize+len(row.Key)+len(row.Value)) {
		last := &s.chunks[len(s.chunks)-1]
		*last = appendRow(*last, row)
		return nil
	}
	if s.file == nil {
		file, err := s.scratch.createFile()
		if err != nil {
			return err
		}
		s.file, s.writer = file, bufio.NewWriterSize(file, chunkSize)
	}
	s.fileRows++
	if _, err := s.writer.Write(appendRow(s.writer.AvailableBuffer(), row)); err != nil {
		return s.scratch.failure(err)
	}
	return nil
}

func (s *Spool) makeRoom(size int) bool {
	if last := len(s.chunks) - 1; last >= 0 && cap(s.chunks[last])-len(s.chunks[last]) >= size {
		return true
	}
	if !s.scratch.spools.take(max(size, chunkSize)) {
		return false
	}
	if size > chunkSize {
		s.chunks = append(s.chunks, make([]byte, 0, size))
	} else {
		s.chunks = append(s.chunks, s.scratch.chunks.Get().(*[chunkSize]byte)[:0])
	}
	return true
}

func appendRow(dst []byte, row *Row) []byte {
	var flags byte
	if row.HasMode {
		flags |= hasModeFlag
	}
	if row.Bad {
		flags |= badFlag
	}
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(row.Key)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(row.Value)))
	dst = binary.LittleEndian.AppendUint64(dst, row.Hash)
	dst = binary.LittleEndian.AppendUint64(dst, row.Layout)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(row.Counter))
	dst = append(dst, row.Mode, flags)
	return append(append(dst, row.Key...), row.Value...)
}

func spooledSize(header []byte) int {
	return headerSize + int(binary.LittleEndian.Uint32(header[keyLengthAt:])+binary.LittleEndian.Uint32(header[valueLengthAt:]))
}

func (r *Row) decode(spooled []byte) {
	keyEnd := headerSize + binary.LittleEndian.Uint32(spooled[keyLengthAt:])
	*r = Row{
		Key:     spooled[headerSize:keyEnd],
		Value:   spooled[keyEnd:],
		Hash:    binary.LittleEndian.Uint64(spooled[hashAt:]),
		Layout:  binary.LittleEndian.Uint64(spooled[layoutAt:]),
		Counter: int64(binary.LittleEndian.Uint64(spooled[counterAt:])),
		Mode:    spooled[modeAt],
		HasMode: spooled[flagsAt]&hasModeFlag != 0,
		Bad:     spooled[flagsAt]&badFlag != 0,
	}
}

// Drain passes every row through the rule to the sink.
func (s *Spool) Drain(ctx context.Context, rule Rule, sink Sink) error {
	return s.each(func(row *Row) error { return rule(ctx, row, sink) })
}

func (s *Spool) each(visit func(*Row) error) error {
	var row Row
	for _, chunk := range s.chunks {
		for len(chunk) > 0 {
			size := spooledSize(chunk)
			row.decode(chunk[:size])
			if err := visit(&row); err != nil {
				return err
			}
			chunk = chunk[size:]
		}
	}
	if s.file == nil {
		return nil
	}
	return s.eachInFile(&row, visit)
}

func (s *Spool) eachInFile(row *Row, visit func(*Row) error) error {
	if err := s.writer.Flush(); err != nil {
		return s.scratch.failure(err)
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return s.scratch.failure(err)
	}
	reader := bufio.NewReaderSize(s.file, chunkSize)
	var spooled []byte
	for range s.fileRows {
		header, err := reader.Peek(headerSize)
		if err != nil {
			return s.scratch.failure(err)
		}
		size := spooledSize(header)
		spooled = slices.Grow(spooled[:0], size)[:size]
		if _, err := io.ReadFull(reader, spooled); err != nil {
			return s.scratch.failure(err)
		}
		row.decode(spooled)
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

// Shares reports whether the two spools have a row in common.
func (s *Spool) Shares(other *Spool) (bool, error) {
	rows := s.scratch.newIndex()
	defer rows.close()
	err := s.each(func(row *Row) error {
		_, err := rows.slot(row.Key, row.Hash+uint64(row.image()))
		return err
	})
	if err != nil {
		return false, err
	}
	shared := false
	err = other.each(func(row *Row) error {
		shared = shared || rows.find(row.Key, row.Hash+uint64(row.image())) != nil
		return nil
	})
	return shared, err
}

// CheckUnique returns an UnfitError if two rows have one key.
func (s *Spool) CheckUnique() error {
	keys := s.scratch.newIndex()
	defer keys.close()
	return s.each(func(row *Row) error {
		if len(row.Key) > 0 && keys.find(row.Key, 0) != nil {
			return unfit(row, false)
		}
		_, err := keys.slot(row.Key, 0)
		return err
	})
}

// Close frees the spool's memory and file. It may be called again.
func (s *Spool) Close() {
	for _, chunk := range s.chunks {
		s.scratch.spools.give(cap(chunk))
		if cap(chunk) == chunkSize {
			s.scratch.chunks.Put((*[chunkSize]byte)(chunk[:chunkSize]))
		}
	}
	if s.file != nil {
		s.file.discard()
	}
	*s = Spool{scratch: s.scratch}
}
