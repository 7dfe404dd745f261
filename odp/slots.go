package odp

import (
	"context"
	"slices"
	"sync"
)

// slots bounds the requests in progress. Waiters are served in order of arrival, but bulk requests only when no
// other waits, so that loads cannot starve deltas.
type slots struct {
	mu           sync.Mutex
	limit, taken int
	urgent, bulk []chan struct{}
}

// acquire returns a function that gives the slot back, and may be called more than once.
func (s *slots) acquire(ctx context.Context, bulk bool) (release func(), err error) {
	queue := &s.urgent
	if bulk {
		queue = &s.bulk
	}
	granted := make(chan struct{})
	s.mu.Lock()
	*queue = append(*queue, granted)
	s.grant()
	s.mu.Unlock()

	select {
	case <-granted:
		return sync.OnceFunc(s.release), nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(*queue, granted); i >= 0 {
		*queue = slices.Delete(*queue, i, i+1)
	} else {
		s.taken--
		s.grant()
	}
	return nil, ctx.Err()
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken--
	s.grant()
}

func (s *slots) grant() {
	for _, queue := range []*[]chan struct{}{&s.urgent, &s.bulk} {
		for s.taken < s.limit && len(*queue) > 0 {
			s.taken++
			close((*queue)[0])
			*queue = slices.Delete(*queue, 0, 1)
		}
	}
}
