package edmx

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)`)

// readText returns the document in UTF-8. The bytes count for more than the declaration, because editors and shells
// change a file's encoding and leave its first line alone.
func readText(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read metadata: %w", err)
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the metadata is larger than the limit of %d MB", MaxBytes>>20)
	}
	from, err := encodingOf(data)
	if err != nil || from == nil {
		return data, err
	}
	return from.NewDecoder().Bytes(data)
}

// encodingOf returns nil for UTF-8.
func encodingOf(data []byte) (encoding.Encoding, error) {
	switch {
	case len(data) < 2:
		return nil, nil
	case data[0] == 0xFF && data[1] == 0xFE, data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), nil
	case utf8.Valid(data):
		return nil, nil
	case bytes.HasPrefix(data, []byte("\uFEFF")):
		return unicode.UTF8, nil
	}
	match := declaredEncoding.FindSubmatch(data[:min(len(data), 1024)])
	if match == nil || bytes.HasPrefix(bytes.ToLower(match[1]), []byte("utf")) {
		return charmap.Windows1252, nil // what Windows calls ANSI
	}
	declared, err := htmlindex.Get(string(match[1]))
	if err != nil {
		return nil, fmt.Errorf("the metadata is in the unknown encoding %q; save it as UTF-8", match[1])
	}
	return declared, nil
}
