package pipeline

import "context"

// LogImages is the rule for a delta into a log: every ODQ row is a record with a value.
func LogImages(ctx context.Context, row *Row, sink Sink) error {
	if row.Bad {
		return sink.Reject(ctx, row)
	}
	return sink.Publish(ctx, row, row.asSent(row.image()))
}

// TableImages is the rule for a delta into a table. Withdrawn finishes its work.
func TableImages(ctx context.Context, row *Row, sink Sink) error {
	image := row.image()
	event := row.asSent(image)
	switch {
	case row.Bad:
		return sink.Reject(ctx, row)
	case image == OpAdditive:
		return unfit(row, true)
	case image == OpBefore:
		return nil
	case image == OpDelete:
		event.Tombstone = true
	}
	return sink.Publish(ctx, row, event)
}

// tally is a key's state in Withdrawn: the sum of its counters, above these flags.
type tally int64

const (
	endsInBefore tally = 1 << iota
	inTopic
	// met is set at a key's first row, and created if that row says that the key is new.
	met
	created
	oneCount
)

func (t tally) sum() int64 { return int64(t >> 4) }

// Withdrawn spools a delete, for the rule Tombstone, of each key whose rows in the delta end in a before image and
// leave no row: that is, if its counters, plus one if the topic has the key, do not add up to more than zero.
func Withdrawn(ctx context.Context, delta *Spool, published Published, deletes *Spool) error {
	if !delta.hasBeforeImages {
		return nil
	}
	keys := delta.scratch.newIndex()
	defer keys.close()
	dangling, undecided, err := tallyKeys(delta, keys)
	if err != nil || dangling == 0 {
		return err
	}
	if undecided > 0 {
		err := published.each(ctx, func(row *publishedRow) error {
			if slot := keys.find(row.key, 0); slot != nil {
				state := tally(slot.get()) &^ inTopic
				// A repair or a partitioned load may have published a row that the delta has yet to create.
				if row.live && state&created == 0 {
					state |= inTopic
				}
				slot.set(uint64(state))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return delta.each(func(row *Row) error {
		slot := keys.find(row.Key, 0)
		if slot == nil {
			return nil
		}
		state := tally(slot.get())
		slot.set(0)
		if state&endsInBefore == 0 || state.sum() > 0 || state.sum() == 0 && state&inTopic != 0 {
			return nil
		}
		return deletes.add(&Row{Key: row.Key})
	})
}

// tallyKeys counts the keys that end in a before image, and those of them whose fate depends on the topic.
func tallyKeys(delta *Spool, keys *index) (dangling, undecided int, err error) {
	count := func(state tally, step int) {
		if state&endsInBefore != 0 {
			dangling += step
			if state.sum() == 0 {
				undecided += step
			}
		}
	}
	err = delta.each(func(row *Row) error {
		if len(row.Key) == 0 {
			return nil
		}
		slot, err := keys.slot(row.Key, 0)
		if err != nil {
			return err
		}
		state := tally(slot.get())
		count(state, -1)
		if state&met == 0 && row.image() == OpCreate {
			state |= created
		}
		state = (state|met)&^endsInBefore + tally(row.Counter)*oneCount
		if row.image() == OpBefore {
			state |= endsInBefore
		}
		count(state, 1)
		slot.set(uint64(state))
		return nil
	})
	return dangling, undecided, err
}
