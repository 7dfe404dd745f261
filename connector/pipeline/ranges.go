package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/odp-kafka/odp-kafka/connector/scan"
	"github.com/odp-kafka/odp-kafka/odp"
	"github.com/odp-kafka/odp-kafka/offsets"
)

// ErrLinkDead says that SAP works but will not serve a range's next page: the load must start over and reconcile.
var ErrLinkDead = errors.New("SAP no longer serves the load's next page")

// linkAttempts is how often a next link may fail while SAP answers otherwise, before it counts as dead.
const linkAttempts = 3

// Page is the outcome of one request for a range.
type Page struct {
	scan.Result
	Range int
	Rows  *Spool
	// Retried pages may differ from what the first attempt would have given.
	Retried bool
	Took    time.Duration
	// Outage is set, with nothing else, for an attempt that failed and will be repeated.
	Outage error
}

// Ranges is the source that reads the ranges of a load side by side.
type Ranges struct {
	Source    *scan.Source
	Converter *Converter
	Scratch   *Scratch
}

// Read reads the unfinished ranges to their ends. It calls deliver from the caller's goroutine, with each range's
// pages in order, while the next ones are being fetched.
func (r Ranges) Read(ctx context.Context, ranges []offsets.Range, deliver func(*Page) error) error {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	workers, reading := errgroup.WithContext(reading)
	queue := make(chan func() error, len(ranges))
	pages := make(chan *Page)
	throttle := newThrottle(min(r.Source.Settings.Splits, len(ranges)))
	for i, part := range ranges {
		if !part.Done {
			reader := &rangeReader{Ranges: r, throttle: throttle, pages: pages, index: i, begun: part.Rows > 0}
			queue <- func() error { return reader.read(reading, part.Cursor) }
		}
	}
	close(queue)
	for range throttle.most {
		workers.Go(func() error {
			for read := range queue {
				if err := read(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	var readErr, deliverErr error
	go func() {
		readErr = workers.Wait()
		close(pages)
	}()
	for page := range pages {
		if deliverErr == nil {
			if deliverErr = deliver(page); deliverErr != nil {
				stop()
			}
		}
		page.close()
	}
	if deliverErr != nil {
		return deliverErr
	}
	return readErr
}

func (p *Page) close() {
	if p.Rows != nil {
		p.Rows.Close()
	}
}

type rangeReader struct {
	Ranges
	throttle *throttle
	pages    chan<- *Page
	index    int
	// begun is set once the range has given rows that a later page could repeat.
	begun bool
}

func (r *rangeReader) read(ctx context.Context, cursor json.RawMessage) error {
	for trail := (odp.Trail{}); ; {
		page, err := r.fetchPatiently(ctx, cursor)
		if err != nil {
			return err
		}
		if scan.FollowsLink(page.Next) {
			if err := trail.Follow(string(page.Next)); err != nil {
				page.close()
				return err
			}
		}
		cursor, r.begun = page.Next, true
		if err := r.send(ctx, page); err != nil || cursor == nil {
			return err
		}
	}
}

func (r *rangeReader) send(ctx context.Context, page *Page) error {
	select {
	case r.pages <- page:
		return nil
	case <-ctx.Done():
		page.close()
		return ctx.Err()
	}
}

func (r *rangeReader) fetchPatiently(ctx context.Context, cursor json.RawMessage) (*Page, error) {
	if scan.Subscribes(cursor) {
		return r.fetch(ctx, cursor)
	}
	retried, refusals := false, 0
	ctx, resent := odp.WatchResends(ctx)
	return odp.Retry(ctx, func() (*Page, error) {
		page, err := r.fetch(ctx, cursor)
		if err == nil {
			page.Retried = (retried || resent()) && r.begun
			return page, nil
		}
		retried = true
		kind := odp.KindOf(err)
		if !scan.FollowsLink(cursor) || kind != odp.Failed && kind != odp.Refused && kind != odp.NotFound {
			return nil, err
		}
		// Starting over costs SAP a whole extraction, so first make sure that it is the link that fails.
		if probeErr := r.Source.Probe(ctx); probeErr != nil {
			return nil, probeErr
		}
		if refusals++; kind == odp.Failed && refusals < linkAttempts {
			return nil, err
		}
		return nil, fmt.Errorf("%w: %s", ErrLinkDead, err.Error())
	}, func(err error) { _ = r.send(ctx, &Page{Outage: err}) })
}

func (r *rangeReader) fetch(ctx context.Context, cursor json.RawMessage) (*Page, error) {
	turn, err := r.throttle.enter(ctx)
	if err != nil {
		return nil, err
	}
	page := &Page{Range: r.index, Rows: r.Scratch.NewSpool()}
	began := time.Now()
	page.Result, err = r.Source.Read(ctx, cursor, r.Converter.Into(ctx, page.Rows))
	page.Took = time.Since(began)
	r.throttle.leave(turn, page.Rows.Rows(), page.Took, err)
	if err != nil {
		page.close()
		return nil, err
	}
	return page, nil
}
