package monitor

import (
	"slices"
	"time"
)

const (
	historyStepSeconds = 5
	historySteps       = 180
	paceWindow         = 15 * time.Second
)

// history is the number of records committed in each of the latest steps of time. Steps without any take no room.
type history []step

type step struct{ number, records int64 }

func stepNumber(at time.Time) int64 { return at.Unix() / historyStepSeconds }

func (h *history) add(at time.Time, records int64) {
	if records <= 0 {
		return
	}
	number := stepNumber(at)
	if last := len(*h) - 1; last >= 0 && (*h)[last].number == number {
		(*h)[last].records += records
		return
	}
	if len(*h) > historySteps {
		*h = slices.Delete(*h, 0, 1)
	}
	*h = append(*h, step{number, records})
}

// before returns the records per step, from the first with any up to the last that ended before now.
func (h history) before(now time.Time) []int64 {
	var newestFirst []int64
	for _, step := range h {
		age := int(stepNumber(now) - 1 - step.number)
		if age < 0 || age >= historySteps {
			continue
		}
		if age >= len(newestFirst) {
			newestFirst = append(newestFirst, make([]int64, age+1-len(newestFirst))...)
		}
		newestFirst[age] += step.records
	}
	slices.Reverse(newestFirst)
	return newestFirst
}

// pace measures a load's recent speed, which its average would hide after a pause or a restart.
type pace struct{ from, next, latest mark }

type mark struct {
	at   time.Time
	rows int64
}

func (p *pace) mark(at time.Time, rows int64) {
	now := mark{at, rows}
	switch {
	case p.from.at.IsZero() || rows < p.latest.rows:
		p.from, p.next = now, now
	case at.Sub(p.next.at) >= paceWindow:
		p.from, p.next = p.next, now
	}
	p.latest = now
}

// rate returns rows per second. It holds steady between pages, and falls once they are overdue.
func (p *pace) rate(now time.Time) (rowsPerSecond float64, known bool) {
	span := p.latest.at.Sub(p.from.at)
	if span <= 0 {
		return 0, false
	}
	span += max(0, now.Sub(p.latest.at)-paceWindow)
	return float64(p.latest.rows-p.from.rows) / span.Seconds(), true
}
