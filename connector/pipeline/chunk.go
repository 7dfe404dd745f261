package pipeline

import (
	"encoding/binary"
	"runtime"
)

// chunk holds whole rows, one after the other. Each is this header, the key and the value.
type chunk []byte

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

	batchRows = 64
	cacheLine = 64
)

// appendHeader is to be followed by a key and a value of these sizes.
func (c chunk) appendHeader(row *Row, keySize, valueSize int) chunk {
	var flags byte
	if row.HasMode {
		flags |= hasModeFlag
	}
	if row.Bad {
		flags |= badFlag
	}
	c = binary.LittleEndian.AppendUint32(c, uint32(keySize))
	c = binary.LittleEndian.AppendUint32(c, uint32(valueSize))
	c = binary.LittleEndian.AppendUint64(c, row.Hash)
	c = binary.LittleEndian.AppendUint64(c, row.Layout)
	c = binary.LittleEndian.AppendUint64(c, uint64(row.Counter))
	return append(c, row.Mode, flags)
}

// cut reads the first row and returns the others.
func (c chunk) cut(row *Row) chunk {
	header := c[:headerSize]
	keyEnd := headerSize + int(binary.LittleEndian.Uint32(header[keyLengthAt:]))
	end := keyEnd + int(binary.LittleEndian.Uint32(header[valueLengthAt:]))
	row.Key, row.Value = c[headerSize:keyEnd], c[keyEnd:end]
	row.Hash, row.Layout = binary.LittleEndian.Uint64(header[hashAt:]), binary.LittleEndian.Uint64(header[layoutAt:])
	row.Mode, row.Counter = header[modeAt], int64(binary.LittleEndian.Uint64(header[counterAt:]))
	row.HasMode, row.Bad = header[flagsAt]&hasModeFlag != 0, header[flagsAt]&badFlag != 0
	return c[end:]
}

// batch is room for rows that are read together.
type batch [batchRows]Row

func (c chunk) each(room *batch, visit func(*Row) error) error {
	c.prefetch()
	for len(c) > 0 {
		count := 0
		for ; count < len(room) && len(c) > 0; count++ {
			c = c.cut(&room[count])
		}
		room[0].batch = room[:count]
		for i := range count {
			if err := visit(&room[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// prefetch streams the chunk into the processor's cache. Hopping from header to header would wait for memory at each.
func (c chunk) prefetch() {
	var sum byte
	for at := 0; at < len(c); at += cacheLine {
		sum |= c[at]
	}
	runtime.KeepAlive(sum)
}
