package odpsim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// cachedBody is a file that holds a page up to its links. A compressed one is a gzip stream left open.
type cachedBody struct {
	once     sync.Once
	err      error
	path     string
	fileSize int64
	checksum uint32 // these two are of the text
	length   uint32
}

func (b *cachedBody) Write(p []byte) (int, error) {
	b.checksum, b.length = crc32.Update(b.checksum, crc32.IEEETable, p), b.length+uint32(len(p))
	return len(p), nil
}

func (b *cachedBody) render(folder string, r *reply, compress bool) error {
	file, err := os.CreateTemp(folder, "page-")
	if err != nil {
		return err
	}
	b.path = file.Name()
	if compress {
		compressor := gzip.NewWriter(file)
		err = cmp.Or(r.body(io.MultiWriter(compressor, b)), compressor.Flush())
	} else {
		err = r.body(file)
	}
	b.fileSize, _ = file.Seek(0, io.SeekCurrent)
	return cmp.Or(err, file.Close())
}

// gzipEnd closes the stream with the tail as a final stored block, and gzip's trailer.
func (b *cachedBody) gzipEnd(tail []byte) []byte {
	order := binary.LittleEndian
	end := order.AppendUint16(order.AppendUint16([]byte{1}, uint16(len(tail))), ^uint16(len(tail)))
	end = order.AppendUint32(append(end, tail...), crc32.Update(b.checksum, crc32.IEEETable, tail))
	return order.AppendUint32(end, b.length+uint32(len(tail)))
}

func (s *Server) sendCached(w http.ResponseWriter, r *reply, compress bool) error {
	entry, _ := s.cachedBodies.LoadOrStore(fmt.Sprint(compress, r.content), new(cachedBody))
	body := entry.(*cachedBody)
	body.once.Do(func() { body.err = body.render(s.options.PageCache, r, compress) })
	file, err := os.Open(body.path)
	if err := cmp.Or(body.err, err); err != nil {
		w.Header().Del("Content-Encoding")
		http.Error(w, "page cache: "+err.Error(), http.StatusInsufficientStorage)
		return nil
	}
	defer file.Close()
	tail := []byte(r.tail)
	if compress {
		tail = body.gzipEnd(tail)
	}
	w.Header().Set("Content-Length", strconv.FormatInt(body.fileSize+int64(len(tail)), 10))
	if _, err := io.CopyN(w, file, body.fileSize); err != nil {
		return err
	}
	_, err = w.Write(tail)
	return err
}
