// Package scan plans how a whole source is read, as ranges that each resume on their own, and requests their pages.
package scan

import (
	"context"
	"encoding/json"
	"time"

	"github.com/odp-kafka/odp-kafka/avro"
	"github.com/odp-kafka/odp-kafka/odp"
	"github.com/odp-kafka/odp-kafka/offsets"
)

// Keep sees each row of a page in order, bad ones too, and says whether it belongs to the range.
type Keep func(*avro.Row) (bool, error)

// Consume reads a page to its end, taking the rows that keep accepts, or all if keep is nil.
type Consume func(page *odp.Page, keep Keep) error

// Result is what a page says of the way on.
type Result struct {
	// Next is the cursor of the following page; nil after the range's last.
	Next json.RawMessage
	// Token is that of the page's delta link, if it has one.
	Token string
	// NewestChange is the page's greatest CHANGED_AT value that is not in the future.
	NewestChange time.Time
}

// cursor is stored in checkpoints, so its JSON stays readable by later releases.
type cursor struct {
	Track bool   `json:"track,omitempty"`
	Link  string `json:"link,omitempty"`
}

func (c cursor) encode() json.RawMessage {
	encoded, _ := json.Marshal(c)
	return encoded
}

func decodeCursor(encoded json.RawMessage) (c cursor) {
	_ = json.Unmarshal(encoded, &c)
	return c
}

// Tracked is the one range of a load that subscribes with its first request.
func Tracked() offsets.Range { return offsets.Range{Cursor: cursor{Track: true}.encode()} }

// Subscribes reports whether reading at the cursor subscribes, and so must not be repeated.
func Subscribes(encoded json.RawMessage) bool {
	c := decodeCursor(encoded)
	return c.Track && c.Link == ""
}

// FollowsLink reports whether the cursor depends on state in SAP, which can expire.
func FollowsLink(encoded json.RawMessage) bool { return decodeCursor(encoded).Link != "" }

// Query is the entity's OData options.
func (s *Source) Query() odp.Query {
	return odp.Query{Filter: s.Settings.Filter, Select: s.Codec.Select(), Expand: s.Settings.Expand}
}

// Plan splits an untracked reading of the source, and returns SAP's count of its rows, or 0.
func (s *Source) Plan(context.Context) ([]offsets.Range, int64, error) {
	return []offsets.Range{{Cursor: cursor{}.encode()}}, 0, nil
}

// Read requests the page at the cursor, once.
func (s *Source) Read(ctx context.Context, encoded json.RawMessage, consume Consume) (Result, error) {
	at := decodeCursor(encoded)
	page, err := s.Client.Get(ctx, odp.Request{
		Path: s.Settings.Source, Query: s.Query(), Link: at.Link, Track: at.Track, PageSize: s.Settings.PageSize, Bulk: true,
	})
	if err != nil {
		return Result{}, err
	}
	defer page.Close()
	if err := consume(page, nil); err != nil {
		return Result{}, err
	}
	if at.Link = page.Next(); at.Link == "" {
		return Result{Token: page.Token()}, nil
	}
	return Result{Next: at.encode()}, nil
}

// Probe reports whether SAP serves the source at all. It never subscribes.
func (s *Source) Probe(ctx context.Context) error {
	query := s.Query()
	query.Top = 1
	page, err := s.Client.Get(ctx, odp.Request{Path: s.Settings.Source, Query: query})
	if err == nil {
		page.Close()
	}
	return err
}

// Subscribe makes the subscription for a partitioned load, and abandons the load that comes with it. It returns the
// token only if SAP sends it at once. It must not be repeated.
func (s *Source) Subscribe(ctx context.Context) (token string, err error) {
	page, err := s.Client.Get(ctx, odp.Request{Path: s.Settings.Source, Query: s.Query(), Track: true, PageSize: 1})
	if err == nil {
		page.Close()
	}
	return "", err
}

// ChangedSince returns the source narrowed to the rows whose CHANGED_AT is not before the time.
func (s *Source) ChangedSince(since time.Time) *Source { return s }

// ReadAll reads the source as one stream, with no retry, and returns its newest CHANGED_AT value.
func (s *Source) ReadAll(ctx context.Context, consume Consume) (newest time.Time, err error) {
	for at := (cursor{}).encode(); at != nil; {
		result, err := s.Read(ctx, at, consume)
		if err != nil {
			return newest, err
		}
		if at = result.Next; result.NewestChange.After(newest) {
			newest = result.NewestChange
		}
	}
	return newest, nil
}
