package fault

import (
	"strings"
	"unicode"
)

// Printable replaces the characters with which foreign text could drive a terminal. Line feeds stay.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
