package odpsim

import (
	"cmp"
	"slices"
	"time"
)

// Capacity models SAP's work processes. The zero value has no limit and takes no time.
// A request holds a process for its modelled time, and is sent only after that.
type Capacity struct {
	WorkProcesses int
	PerRequest    time.Duration
	PerRow        time.Duration // 2 ms is 500 rows a second
	// PassFraction is the share of PerRow that a row costs when it is only counted or skipped, such as 0.001.
	PassFraction float64
	Slowdown     float64 // multiplies all times; 1 if 0
	RejectBusy   bool    // answer 503 rather than wait for a free process
}

func (c Capacity) cost(rows, passed int64) time.Duration {
	perRows := float64(c.PerRow) * (float64(rows) + c.PassFraction*float64(passed))
	return time.Duration((float64(c.PerRequest) + perRows) * cmp.Or(c.Slowdown, 1))
}

// dispatcher hands out work processes in order of arrival. It is guarded by the server's lock.
type dispatcher struct {
	Capacity
	busy    int
	waiting []chan struct{}
	since   time.Time // when busy last changed
}

// SetCapacity changes the model, for requests that have yet to get a work process.
func (s *Server) SetCapacity(capacity Capacity) {
	defer s.lock()()
	s.work.Capacity = capacity
	s.dispatch(0)
}

func (d *dispatcher) free() bool { return d.WorkProcesses == 0 || d.busy < d.WorkProcesses }

// dispatch accounts for the time that has passed, takes back released processes, and starts waiting requests.
func (s *Server) dispatch(released int) {
	d, now := &s.work, time.Now()
	if d.busy > 0 {
		s.stats.Busy += now.Sub(d.since)
		s.stats.ProcessTime += now.Sub(d.since) * time.Duration(d.busy)
	}
	d.since, d.busy = now, d.busy-released
	for len(d.waiting) > 0 && d.free() {
		close(d.waiting[0])
		d.waiting, d.busy = slices.Delete(d.waiting, 0, 1), d.busy+1
	}
	s.stats.PeakBusy = max(s.stats.PeakBusy, d.busy)
}

// work runs a request in a work process.
func (c *call) work(run func() *reply) *reply {
	s, turn := c.server, make(chan struct{})
	unlock := s.lock()
	if s.work.RejectBusy && !s.work.free() {
		s.stats.Rejected++
		unlock()
		return unavailable()
	}
	s.work.waiting = append(s.work.waiting, turn)
	s.dispatch(0)
	unlock()

	<-turn
	defer func() {
		defer s.lock()()
		s.dispatch(1)
	}()
	unlock = s.lock()
	capacity, started := s.work.Capacity, time.Now()
	unlock()
	r := run()
	if pause(c.request.Context(), capacity.cost(c.Rows, c.passed)-time.Since(started)) != nil {
		return nil
	}
	return r
}
