package odp

import (
	"errors"
	"html"
	"regexp"
	"strings"
)

var bareToken = regexp.MustCompile(`^[\w.:+=~-]+$`)

// ParseToken reads a delta token as people paste it: bare, in quotes, or within a delta link from JSON or Atom.
func ParseToken(pasted string) (string, error) {
	const wrapping = " \t\r\n\ufeff'\"‘’“”"
	link := strings.Trim(html.UnescapeString(strings.ReplaceAll(pasted, `\/`, "/")), strings.ReplaceAll(wrapping, "'", ""))
	path, query, hasQuery := strings.Cut(link, "?")
	if !hasQuery {
		query = path
	}
	token := reference{unescape(path), splitOptions(query)}.deltaToken()
	if token == "" {
		token = unescape(link)
	}
	if token = strings.Trim(token, wrapping); !bareToken.MatchString(token) {
		return "", errors.New("is neither a delta token, such as D20260415084410_000038000, nor a link that holds one")
	}
	return token, nil
}
