package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"strconv"
)

var (
	errNotNumber  = errors.New("is not a number")
	errFraction   = errors.New("has too many decimal places")
	errDigits     = errors.New("has too many digits")
	errOutOfRange = errors.New("is out of range")
)

const (
	// maxExponent is far beyond any digits that could make up for it, and far from overflow.
	maxExponent = 1 << 40
	quietNaN    = 0x7ff8_0000_0000_0000
)

// numeral is a decimal number's text, taken apart.
type numeral struct {
	negative bool
	// unsigned is the text without sign and padding.
	unsigned        []byte
	whole, fraction []byte
	exponent        int64
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func cutByte(text []byte, c byte) (rest []byte, found bool) {
	if len(text) > 0 && text[0] == c {
		return text[1:], true
	}
	return text, false
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if rest, negative = cutByte(text, '-'); !negative {
		rest, _ = cutByte(text, '+')
	}
	return rest, negative
}

// digitsValue saturates at limit.
func digitsValue(digits []byte, limit int64) (value int64) {
	for _, c := range digits {
		value = min(value*10+int64(c-'0'), limit)
	}
	return value
}

// parse also takes ABAP's way of writing numbers: padded with blanks, and with the minus sign last.
func (n *numeral) parse(text []byte) bool {
	text = bytes.Trim(text, " ")
	if n.unsigned, n.negative = bytes.CutSuffix(text, []byte("-")); !n.negative {
		n.unsigned, n.negative = cutSign(text)
	}
	n.whole, text = cutDigits(n.unsigned)
	if rest, found := cutByte(text, '.'); found {
		n.fraction, text = cutDigits(rest)
	}
	if len(text) > 0 && (text[0] == 'e' || text[0] == 'E') {
		rest, negative := cutSign(text[1:])
		var digits []byte
		if digits, text = cutDigits(rest); len(digits) == 0 {
			return false
		}
		if n.exponent = digitsValue(digits, maxExponent); negative {
			n.exponent = -n.exponent
		}
	}
	return len(text) == 0 && len(n.whole)+len(n.fraction) > 0
}

// significant drops the zeros around the digits, and returns the power of ten of the last one left.
func (n *numeral) significant() (head, tail []byte, power int64) {
	head, tail = n.whole, bytes.TrimRight(n.fraction, "0")
	power = n.exponent - int64(len(tail))
	if len(tail) == 0 {
		head = bytes.TrimRight(head, "0")
		power += int64(len(n.whole) - len(head))
	}
	if head = bytes.TrimLeft(head, "0"); len(head) == 0 {
		tail = bytes.TrimLeft(tail, "0")
	}
	return head, tail, power
}

// int128 holds any 38 digits, in two's complement.
type int128 struct{ high, low uint64 }

func (x int128) appendDigit(digit byte) int128 {
	carry, low := bits.Mul64(x.low, 10)
	low, overflow := bits.Add64(low, uint64(digit-'0'), 0)
	return int128{x.high*10 + carry + overflow, low}
}

func (x int128) negated() int128 {
	low, borrow := bits.Sub64(0, x.low, 0)
	return int128{-x.high - borrow, low}
}

// parseScaled returns the number times 10^scale, which must be whole and have at most precision digits.
func parseScaled(text []byte, precision, scale int) (x int128, err error) {
	var n numeral
	if !n.parse(text) {
		return x, errNotNumber
	}
	head, tail, power := n.significant()
	digits, zeros := int64(len(head)+len(tail)), power+int64(scale)
	switch {
	case digits == 0:
		return x, nil
	case zeros < 0:
		return x, errFraction
	case digits+zeros > int64(precision):
		return x, errDigits
	}
	for _, digit := range head {
		x = x.appendDigit(digit)
	}
	for _, digit := range tail {
		x = x.appendDigit(digit)
	}
	for range zeros {
		x = x.appendDigit('0')
	}
	if n.negative {
		x = x.negated()
	}
	return x, nil
}

func parseInteger(text []byte, limit int64) (int64, error) {
	x, err := parseScaled(text, maxPrecision, 0)
	value := int64(x.low)
	if errors.Is(err, errDigits) || int64(x.high) != value>>63 || value > limit || value < -limit-1 {
		return 0, errOutOfRange
	}
	return value, err
}

// appendDecimal writes the shortest two's complement, so that equal values give equal bytes.
func appendDecimal(dst, text []byte, precision, scale int) ([]byte, error) {
	x, err := parseScaled(text, precision, scale)
	sign := uint64(int64(x.high) >> 63)
	length := bits.Len64(x.low ^ sign)
	if x.high != sign {
		length = 64 + bits.Len64(x.high^sign)
	}
	var wide [16]byte
	binary.BigEndian.PutUint64(wide[:], x.high)
	binary.BigEndian.PutUint64(wide[8:], x.low)
	return appendBytes(dst, wide[len(wide)-1-length/8:]), err
}

func appendFloat(dst, text []byte, kind kind) ([]byte, error) {
	if kind == kindFloat {
		value, err := parseFloat(text, 32)
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value))), err
	}
	value, err := parseFloat(text, 64)
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value)), err
}

func parseFloat(text []byte, size int) (float64, error) {
	switch string(text) {
	case "INF", "Infinity":
		return math.Inf(1), nil
	case "-INF", "-Infinity":
		return math.Inf(-1), nil
	case "NaN":
		return math.Float64frombits(quietNaN), nil
	}
	var n numeral
	if !n.parse(text) {
		return 0, errNotNumber
	}
	value, err := strconv.ParseFloat(string(n.unsigned), size)
	if head, tail, _ := n.significant(); err != nil || value == 0 && len(head)+len(tail) > 0 {
		return 0, errOutOfRange
	}
	if n.negative && value != 0 {
		value = -value
	}
	return value, nil
}
