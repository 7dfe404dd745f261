package harness

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// JSON is a record of a side topic. Its methods take paths such as "failure.code", and give zero for what is absent.
type JSON map[string]any

// Get returns the value at a path.
func (j JSON) Get(path string) any {
	var value any = map[string]any(j)
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		value = object[name]
	}
	return value
}

// Text returns the string at a path.
func (j JSON) Text(path string) string {
	text, _ := j.Get(path).(string)
	return text
}

// Int returns the number at a path.
func (j JSON) Int(path string) int64 {
	number, _ := j.Get(path).(float64)
	return int64(number)
}

// Bool returns the flag at a path.
func (j JSON) Bool(path string) bool { return j.Get(path) == true }

// Checkpoint returns an entity's latest checkpoint, or nil.
func (r Reader) Checkpoint(entity string) JSON {
	r.stack.t.Helper()
	all := r.Checkpoints(entity)
	if len(all) == 0 {
		return nil
	}
	return all[len(all)-1]
}

// Checkpoints returns an entity's checkpoints, oldest first.
func (r Reader) Checkpoints(entity string) []JSON {
	r.stack.t.Helper()
	return r.side("-offsets", entity)
}

// Batches returns an entity's records in the batches topic, oldest first.
func (r Reader) Batches(entity string) []JSON {
	r.stack.t.Helper()
	return r.side("-batches", entity)
}

// DeadLetters returns an entity's dead letters, oldest first.
func (r Reader) DeadLetters(entity string) []JSON {
	r.stack.t.Helper()
	return r.side("-dead-letters", entity)
}

func (r Reader) side(suffix, entity string) []JSON {
	r.stack.t.Helper()
	var all []JSON
	r.Records(r.stack.Name+suffix, func(record *kgo.Record) {
		if string(record.Key) != entity {
			return
		}
		var value JSON
		if record.Value != nil {
			r.stack.check(json.Unmarshal(record.Value, &value))
		}
		all = append(all, value)
	})
	return all
}

// AwaitCheckpoint waits for a checkpoint that is as wanted, and returns it.
func (s *Stack) AwaitCheckpoint(entity string, wanted func(JSON) bool) (checkpoint JSON) {
	s.t.Helper()
	s.Eventually(func() error {
		if checkpoint = s.Peek().Checkpoint(entity); checkpoint == nil || !wanted(checkpoint) {
			return fmt.Errorf("the checkpoint of %s is %v", entity, checkpoint)
		}
		return nil
	})
	return checkpoint
}

// AwaitPhase waits until an entity is in a phase, such as "streaming", and not stopped.
func (s *Stack) AwaitPhase(entity, phase string) JSON {
	s.t.Helper()
	return s.AwaitCheckpoint(entity, func(c JSON) bool { return c.Text("phase") == phase && !c.Bool("failure.stopped") })
}

// AwaitStopped waits until an entity has stopped, and returns its failure: code, cause and remedy.
func (s *Stack) AwaitStopped(entity string) JSON {
	s.t.Helper()
	return s.AwaitCheckpoint(entity, func(c JSON) bool { return c.Bool("failure.stopped") })["failure"].(map[string]any)
}
