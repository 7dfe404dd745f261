package avro

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

// slot is a member with what one encoder remembers of it.
type slot struct {
	// label is `"name":`, as compact JSON spells it.
	label string
	// next is the member that followed this one last time.
	next *slot
	// visit is the last object that held this member; start and end are the value's place in the output.
	visit      uint64
	start, end int
	watched    bool
	member

	raw    []byte
	object *object
	items  *slot
}

// object is a record with what one encoder remembers of it.
type object struct {
	*record
	path   string
	slots  []slot
	fields []*slot
	// opening stands before the first member.
	opening slot
	visit   uint64
}

func newObject(r *record, path string) *object {
	o := &object{record: r, path: path, slots: make([]slot, len(r.members))}
	o.opening.next = &o.slots[0]
	for i, m := range r.members {
		s := &o.slots[i]
		*s = newSlot(m)
		s.next = &o.slots[(i+1)%len(o.slots)]
		if m.position != unpublished {
			o.fields = append(o.fields, s)
		}
	}
	return o
}

func newSlot(m *member) slot {
	s := slot{member: *m, label: string(appendQuoted(nil, []byte(m.name))) + ":"}
	if m.record != nil {
		s.object = newObject(m.record, m.path)
	}
	if m.item != nil {
		items := newSlot(m.item)
		s.items = &items
	}
	return s
}

func (o *object) slot(name string) *slot { return &o.slots[o.index[name]] }

func (o *object) has(s *slot) bool { return s.visit == o.visit }

// readMembers reads the object that opens at pos, and writes its values in the order in which they come. It reports
// whether that gave exactly the record's fields, in their order.
func (e *Encoder) readMembers(o *object, pos int) (end int, ordered bool) {
	e.visits++
	o.visit = e.visits
	if pos = e.skipSpace(pos + 1); e.at(pos) == '}' {
		return pos + 1, false
	}
	in, previous, inPlace, written := e.in, &o.opening, 0, 0
	for {
		s := previous.next
		if after := pos + len(s.label); after <= len(in) && string(in[pos:after]) == s.label {
			pos = after
		} else if s, pos = e.readName(o, pos); s != nil {
			previous.next = s
		}
		if s != nil {
			previous = s
			pos = e.readMember(o, s, e.skipSpace(pos))
			if s.kind < kindSkipped {
				if s.position == written {
					inPlace++
				}
				written++
			}
		}
		if pos = e.skipSpace(pos); e.at(pos) != ',' {
			break
		}
		pos++
	}
	if e.at(pos) != '}' {
		return e.fail(), false
	}
	return pos + 1, inPlace == written && written == len(o.fields)
}

func (e *Encoder) readMember(o *object, s *slot, pos int) int {
	if o.has(s) {
		e.reject(s, "the row holds it twice")
	}
	s.visit, s.start = o.visit, len(e.out)
	end := e.readValue(s, pos)
	s.end = len(e.out)
	if s.watched {
		s.raw = e.in[pos:end]
	}
	return end
}

// readName reads an unexpected name and its colon. If the record has no such member it reads the value too, and
// returns no slot.
func (e *Encoder) readName(o *object, pos int) (*slot, int) {
	if pos = e.skipSpace(pos); e.at(pos) != '"' {
		return nil, e.fail()
	}
	name, pos, _ := e.readString(pos)
	if pos = e.skipSpace(pos); e.at(pos) != ':' {
		return nil, e.fail()
	}
	if i, declared := o.index[string(name)]; declared {
		return &o.slots[i], pos + 1
	}
	pos = e.skipSpace(pos + 1)
	if o.open {
		return nil, e.skipValue(pos)
	}
	end := e.skipValue(pos)
	if e.bad == nil && !e.malformed && !e.isDeferred(e.in[pos:end]) {
		column := join(o.path, strings.Trim(quote(name), `"`))
		e.bad = &ValueError{Column: column, Reason: "the service's metadata does not declare it", Undeclared: true}
	}
	return nil, end
}

// isDeferred recognises a link to a navigation property, which has no value that could be lost.
func (e *Encoder) isDeferred(value []byte) bool {
	return value[0] == '{' && bytes.HasPrefix(bytes.TrimLeft(value[1:], jsonSpace), []byte(`"__deferred"`))
}

// arrange rewrites an object's output, which begins at start, as its record's fields, with null for absent ones.
func (e *Encoder) arrange(o *object, start int) {
	arranged := e.scratch[:0]
	for _, s := range o.fields {
		switch {
		case o.has(s):
			arranged = append(arranged, e.out[s.start:s.end]...)
		case s.nullable:
			arranged = append(arranged, nullBranch)
			e.row.Sparse = true
		default:
			e.reject(s, "the row lacks its value")
		}
	}
	e.out, e.scratch = append(e.out[:start], arranged...), arranged
}

func (e *Encoder) readObject(o *object, pos int) int {
	start := len(e.out)
	pos, ordered := e.readMembers(o, pos)
	if !ordered && !e.malformed {
		e.arrange(o, start)
	}
	return pos
}

// readArray writes one block, whose count is known only at its end.
func (e *Encoder) readArray(items *slot, pos int) int {
	start, count := len(e.out), int64(0)
	pos = e.skipSpace(pos + 1)
	for more := e.at(pos) != ']'; more; count++ {
		pos = e.skipSpace(e.readValue(items, pos))
		if more = e.at(pos) == ','; more {
			pos = e.skipSpace(pos + 1)
		}
	}
	if e.at(pos) != ']' {
		return e.fail()
	}
	if count > 0 {
		var header [binary.MaxVarintLen64]byte
		e.out = slices.Insert(e.out, start, binary.AppendVarint(header[:0], count)...)
	}
	e.out = append(e.out, 0)
	return pos + 1
}
