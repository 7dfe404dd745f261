package odpsim

import (
	"fmt"
	"slices"
)

// LoadOf returns the rows of the tracked load that gave the token, in today's columns. Like [Source.Between], it still
// answers when the subscription has ended.
func (s *Source) LoadOf(token string) ([]Change, error) {
	tokens := s.issuedFrom(token)
	if len(tokens) == 0 || !tokens[0].initial {
		return nil, fmt.Errorf("no load of %s gave the token %q", s.Name(), token)
	}
	return changesOf(tokens[0].load.from, s.snapshot().schema), nil
}

// Between returns the rows that ODQ queued between two tokens of one subscription, or until now if to is empty.
func (s *Source) Between(from, to string) ([]Change, error) {
	tokens, now := s.issuedFrom(from), s.snapshot()
	end := slices.IndexFunc(tokens, func(t *token) bool { return t.name == to })
	if len(tokens) == 0 || to != "" && end < 0 {
		return nil, fmt.Errorf("no subscription to %s leads from the token %q to %q", s.Name(), from, to)
	}
	queued := backlog{table: now, process: s.spec.Delta, filter: tokens[0].load.filter, first: tokens[0].slot, last: now.slots}
	if to != "" {
		queued.last = tokens[end].slot
	}
	return changesOf(queued.from, now.schema), nil
}

// Successors counts the tokens that the token's subscription has issued after it.
func (s *Source) Successors(token string) int { return max(len(s.issuedFrom(token))-1, 0) }

// issuedFrom returns a token and the later ones of its subscription, or nothing if it was never issued.
func (s *Source) issuedFrom(name string) (tokens []*token) {
	defer s.server.lock()()
	for _, t := range s.issued {
		if t.name == name || len(tokens) > 0 && t.load.table == tokens[0].load.table {
			tokens = append(tokens, t)
		}
	}
	return tokens
}
