package pipeline

import (
	"slices"
	"strconv"
)

// sequence counts __seq as a number and as text. Adding one to the digits costs a fraction of formatting them.
type sequence struct {
	last   int64
	digits []byte
}

func newSequence(last int64) sequence { return sequence{last, strconv.AppendInt(nil, last, 10)} }

func (s *sequence) next() {
	s.last++
	for i, digit := range slices.Backward(s.digits) {
		if digit != '9' {
			s.digits[i]++
			return
		}
		s.digits[i] = '0'
	}
	s.digits = slices.Insert(s.digits, 0, '1')
}
