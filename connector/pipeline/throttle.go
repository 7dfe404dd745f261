package pipeline

import (
	"context"
	"sync"
	"time"

	"github.com/odp-kafka/odp-kafka/odp"
)

const (
	// slowFactor is how many times its best time per row SAP must take to count as slowed.
	slowFactor = 2.5
	// noticeable is the time under which a page says more about noise than about SAP.
	noticeable = 250 * time.Millisecond
)

// throttle limits a load's parallel requests as TCP does its window: halve on trouble, add one after a good round.
type throttle struct {
	most int

	mu      sync.Mutex
	limit   int
	running int
	freed   chan struct{}
	// turn counts the cuts, so that requests which failed together cut only once.
	turn      int
	successes int
	fullPage  int64
	bestPace  time.Duration
}

func newThrottle(most int) *throttle {
	most = max(most, 1)
	return &throttle{most: most, limit: most, freed: make(chan struct{})}
}

func (t *throttle) enter(ctx context.Context) (turn int, err error) {
	for {
		t.mu.Lock()
		turn, freed, admitted := t.turn, t.freed, t.running < t.limit
		if admitted {
			t.running++
		}
		t.mu.Unlock()
		if admitted {
			return turn, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (t *throttle) leave(turn int, rows int64, took time.Duration, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running--
	close(t.freed)
	t.freed = make(chan struct{})
	kind := odp.KindOf(err)
	switch {
	case turn != t.turn:
	case kind == odp.Unavailable || kind == odp.Failed || err == nil && t.slowed(rows, took):
		t.limit, t.successes = max(t.limit/2, 1), 0
		t.turn++
	case err == nil:
		if t.successes++; t.successes >= t.limit {
			t.limit, t.successes = min(t.limit+1, t.most), 0
		}
	}
}

func (t *throttle) slowed(rows int64, took time.Duration) bool {
	// A short page's time is mostly that of the request.
	t.fullPage = max(t.fullPage, rows)
	if rows == 0 || rows < t.fullPage/2 {
		return false
	}
	pace := took / time.Duration(rows)
	// What SAP takes for a lone request is not our doing, and is the new measure.
	if t.bestPace == 0 || pace < t.bestPace || t.limit == 1 {
		t.bestPace = pace
	}
	return took > noticeable && float64(pace) > slowFactor*float64(t.bestPace)
}
