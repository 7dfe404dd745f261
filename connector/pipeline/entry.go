package pipeline

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/connector/topic"
)

// entry is a record with room for an event's headers, whose names stay when it is reused.
type entry struct {
	record  kgo.Record
	headers [len(headerNames)]kgo.RecordHeader
}

var headerNames = [...]kgo.RecordHeader{
	{Key: topic.HeaderChangeMode}, {Key: topic.HeaderEntityCounter}, {Key: topic.HeaderOp}, {Key: topic.HeaderSeq},
	{Key: topic.HeaderDeltaToken},
}

// setHeaders leaves out an empty token.
func (e *entry) setHeaders(mode, counter, op, seq, token []byte) {
	h := &e.headers
	h[0].Value, h[1].Value, h[2].Value, h[3].Value = mode, counter, op, seq
	e.record.Headers = h[:4]
	if len(token) > 0 {
		h[4].Value, e.record.Headers = token, h[:]
	}
}

var letters = func() (all [256][]byte) {
	// Kafka tells an empty value from none.
	all[0] = []byte{}
	for c := 1; c < len(all); c++ {
		all[c] = []byte{byte(c)}
	}
	return all
}()

// letter is a header's value of one character, or an empty one for 0. All records share it.
func letter(c byte) []byte { return letters[c] }

// increment adds one to a decimal number in place, at a fraction of the cost of formatting it.
func increment(digits []byte) []byte {
	for i, digit := range slices.Backward(digits) {
		if digit != '9' {
			digits[i]++
			return digits
		}
		digits[i] = '0'
	}
	digits[0] = '1'
	return append(digits, '0')
}
