package odpsim

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// reply is an answer that has had its effect, and is yet to be sent.
type reply struct {
	status      int
	contentType string
	body        func(io.Writer) error
	// tail follows the body. It holds the links, which differ between two deliveries of the same rows.
	tail    string
	content string // identifies the body, if it can be cached
}

func textReply(contentType, text string) *reply {
	return &reply{contentType: contentType, tail: text, body: func(io.Writer) error { return nil }}
}

var (
	buffers     = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	compressors = sync.Pool{New: func() any { return must(gzip.NewWriterLevel(nil, gzip.BestSpeed)) }}
)

func (r *reply) write(w io.Writer, compress bool) error {
	if compress {
		compressor := compressors.Get().(*gzip.Writer)
		defer compressors.Put(compressor)
		compressor.Reset(w)
		return cmp.Or(r.write(compressor, false), compressor.Close())
	}
	if err := r.body(w); err != nil {
		return err
	}
	_, err := io.WriteString(w, r.tail)
	return err
}

func (c *call) send(w http.ResponseWriter, r *reply) {
	compress := strings.Contains(c.request.Header.Get("Accept-Encoding"), "gzip") && !c.switches.NoGzip
	if compress {
		c.header.Set("Content-Encoding", "gzip")
	}
	c.header.Set("Content-Type", r.contentType)
	var err error
	switch {
	case c.fault != nil && c.fault.Effect >= CutBody:
		err = c.sendFaulty(w, r, compress)
	case r.content != "" && c.server.options.PageCache != "":
		err = c.server.sendCached(w, r, compress)
	default:
		out := &sizedWriter{w: w, status: r.status, held: buffers.Get().(*bytes.Buffer)}
		err = cmp.Or(r.write(out, compress), out.finish())
	}
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}

// sizedWriter holds a body back to send its Content-Length, as Gateway does. A very long one is streamed instead.
type sizedWriter struct {
	w         http.ResponseWriter
	status    int
	held      *bytes.Buffer
	streaming bool
}

func (s *sizedWriter) Write(p []byte) (int, error) {
	const maxHeld = 16 << 20
	if !s.streaming && s.held.Len()+len(p) > maxHeld {
		if err := s.start(); err != nil {
			return 0, err
		}
	}
	if s.streaming {
		return s.w.Write(p)
	}
	return s.held.Write(p)
}

func (s *sizedWriter) start() error {
	s.streaming = true
	s.w.WriteHeader(s.status)
	_, err := s.held.WriteTo(s.w)
	return err
}

func (s *sizedWriter) finish() error {
	defer buffers.Put(s.held)
	defer s.held.Reset()
	if s.streaming {
		return nil
	}
	s.w.Header().Set("Content-Length", strconv.Itoa(s.held.Len()))
	return s.start()
}
