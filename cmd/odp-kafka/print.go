package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/odp-kafka/odp-kafka/connector/fault"
	"github.com/odp-kafka/odp-kafka/connector/inspect"
)

// table aligns rows under a heading. A heading that starts with '>' marks a column of numbers.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) print(out io.Writer) {
	widths, numeric := make([]int, len(t[0])), make([]bool, len(t[0]))
	for i := range t[0] {
		t[0][i], numeric[i] = strings.CutPrefix(t[0][i], ">")
	}
	for _, row := range t {
		for i := range row {
			row[i] = cmp.Or(oneLine(row[i]), "-")
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for _, row := range t {
		var line strings.Builder
		for i, cell := range row {
			width := -widths[i]
			if numeric[i] {
				width = widths[i]
			}
			fmt.Fprintf(&line, "%*s  ", width, cell)
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
}

// oneLine makes foreign text safe to print within a line.
func oneLine(text string) string {
	return fault.Printable(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r != ' ' && unicode.IsSpace(r) }), " "))
}

// printJSON prints one object a line. It escapes what JSON allows but a terminal would obey.
func printJSON[T any](out io.Writer, values ...T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return err
		}
	}
	var safe []byte
	for _, r := range encoded.String() {
		if r > '~' && fault.Printable(string(r)) != string(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	_, err := out.Write(safe)
	return err
}

func ago(then time.Time) string {
	if then.IsZero() {
		return "never"
	}
	return inspect.Span(time.Since(then)) + " ago"
}
