package odpsim

import (
	"cmp"
	"strings"
)

type navigation struct {
	Navigation
	target *Source
}

// follower selects the rows that a row leads to.
type follower func(row record) selection

// into prepares to follow the navigation into a snapshot of its target.
func (n *navigation) into(target *table, from *schema) follower {
	if len(n.On) == 0 {
		return n.byNumber(target)
	}
	var own, joined []*field
	for _, name := range n.On {
		here, there, _ := strings.Cut(name, "=")
		own, joined = append(own, from.byPath[here]), append(joined, target.byPath[cmp.Or(there, here)])
	}
	all := n.target.selection(target, nil, ascending(joined))
	return func(row record) selection {
		cells := make([]cell, len(own))
		for i, f := range own {
			cells[i] = cell{joined[i], f.of(&row)}
		}
		related := all
		related.filter = equalTo(cells)
		return related
	}
}

func (n *navigation) byNumber(target *table) follower {
	count := min(max(n.PerRow, 1), target.size)
	if n.ToOne {
		count = min(count, 1)
	}
	return func(row record) selection {
		ids := []int32{}
		for i := range count {
			if id := (row.id*count + i) % target.size; !target.row(id).deleted {
				ids = append(ids, int32(id))
			}
		}
		return selection{table: target, ids: ids}
	}
}
