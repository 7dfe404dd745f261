package odp

import (
	"errors"
	"io"
	"sync"

	"github.com/go-faster/jx"
)

const (
	// MaxRowBytes limits one row with all that it expands, and likewise whatever stands around or between rows.
	MaxRowBytes = 32 << 20
	// MaxNesting limits the depth of objects and arrays in a row. It is jx's limit.
	MaxNesting = 10_000

	// windowBytes holds a hundred ordinary rows, and still fits a core's cache.
	windowBytes = 256 << 10
)

var windows = sync.Pool{New: func() any { return new([windowBytes]byte) }}

// window slides over a stream. Offsets count from its start, so they stay valid when it is refilled.
type window struct {
	source     io.Reader
	pooled     *[windowBytes]byte
	buffer     []byte
	start, end int
	// err ended the stream. It is reported only when more is needed than came before it.
	err     error
	decoder jx.Decoder
}

func (w *window) bytes() []byte { return w.buffer[w.start:w.end:w.end] }

func (w *window) size() int { return w.end - w.start }

// fill reads until the window holds n bytes or the stream has ended.
func (w *window) fill(n int) {
	for w.size() < n && w.err == nil {
		w.makeRoom(n)
		var read int
		read, w.err = w.source.Read(w.buffer[w.end:])
		w.end += read
	}
}

// makeRoom moves the bytes to the front unless they are more than were consumed, which keeps copying linear.
func (w *window) makeRoom(n int) {
	target := w.buffer
	switch {
	case w.buffer == nil:
		w.pooled = windows.Get().(*[windowBytes]byte)
		target = w.pooled[:]
	case n > len(w.buffer):
		target = make([]byte, min(max(n, 2*len(w.buffer)), MaxRowBytes+1))
	case w.size() > w.start && w.start+n <= len(w.buffer):
		return
	}
	w.buffer, w.start, w.end = target, 0, copy(target, w.bytes())
}

// extend asks for n more bytes, and succeeds if any came.
func (w *window) extend(n int) error {
	before := w.size()
	if before > MaxRowBytes {
		return rowLimitError()
	}
	w.fill(min(before+n, MaxRowBytes+1))
	switch {
	case w.size() > before:
		return nil
	case errors.Is(w.err, io.EOF) || errors.Is(w.err, io.ErrUnexpectedEOF):
		return cutError()
	}
	return w.err
}

func rowLimitError() *Error {
	return errorf(Protocol, "a row is larger than the limit of %d MB; select or expand less", MaxRowBytes>>20)
}

// peek returns the first byte from offset at that is not white space, and its offset.
func (w *window) peek(at int) (byte, int, error) {
	for {
		for data := w.bytes(); at < len(data); at++ {
			if b := data[at]; b != ' ' && b != '\n' && b != '\r' && b != '\t' {
				return b, at, nil
			}
		}
		if err := w.extend(1); err != nil {
			return 0, at, err
		}
	}
}

// value returns the whole JSON value that starts at offset at. The part seen doubles with each attempt, so that the
// time stays linear.
func (w *window) value(at int) ([]byte, error) {
	for {
		data := w.bytes()[at:]
		w.decoder.ResetBytes(data)
		raw, err := w.decoder.Raw()
		switch {
		case err == nil && at+len(raw) > MaxRowBytes:
			return nil, rowLimitError()
		case err == nil && (len(raw) < len(data) || raw.Type() != jx.Number):
			return raw[:len(raw):len(raw)], nil
		case err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF):
			return nil, malformedError(err)
		}
		if err := w.extend(max(len(data), 1)); err != nil {
			return nil, err
		}
	}
}

func malformedError(err error) *Error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err) // jx wraps it once for every level
	}
	return errorf(Protocol, "SAP's answer is not well-formed JSON, or nests deeper than %d: %v", MaxNesting, err)
}

func (w *window) release() {
	if w.pooled != nil {
		windows.Put(w.pooled)
	}
	*w = window{err: io.EOF}
}
