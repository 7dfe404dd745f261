package offsets

import "time"

// BatchEvent says what a record of the batches topic marks.
type BatchEvent string

// The events of the batches topic.
const (
	LoadStarted BatchEvent = "load_started"
	LoadEnded   BatchEvent = "load_ended"
	Delta       BatchEvent = "delta"
)

// Batch is a record of the batches topic, keyed by entity: the receipt for a load or a non-empty delta.
type Batch struct {
	Version int        `json:"version"`
	Entity  string     `json:"entity"`
	Topic   string     `json:"topic"`
	Event   BatchEvent `json:"event"`
	Kind    LoadKind   `json:"kind,omitempty"`
	Load    int32      `json:"load"`
	// Token is the delta token that follows the batch.
	Token string `json:"token,omitempty"`
	// FirstSeq and LastSeq bound the batch's records, and are 0 if it has none.
	FirstSeq  int64     `json:"first_seq"`
	LastSeq   int64     `json:"last_seq"`
	Counts    Counts    `json:"counts"`
	StartedAt time.Time `json:"started_at"`
	At        time.Time `json:"at"`
}
