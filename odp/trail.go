package odp

import "github.com/zeebo/xxh3"

// Trail remembers the next links of one reading, which would never end if they led in a circle.
type Trail map[uint64]struct{}

// Follow fails if the link has been followed before.
func (t Trail) Follow(link string) error {
	hash := xxh3.HashString(link)
	if _, again := t[hash]; again {
		return errorf(Protocol, "a next link leads back to an earlier page")
	}
	t[hash] = struct{}{}
	return nil
}
