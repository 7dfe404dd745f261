package config

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MB", path)
	}
	return content, err
}

// readText reads UTF-8, or the encoding that a byte order mark announces.
func readText(path string) ([]byte, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return text, err
}

// rotating loads a value now, and returns a function that loads it again on every call. Files are rarely
// replaced in one step, a certificate and its key least of all, so the last good value stands in for a bad one.
func rotating[T any](load func() (T, error)) (func() T, error) {
	last, err := load()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		if value, err := load(); err == nil {
			last = value
		}
		return last
	}, nil
}
