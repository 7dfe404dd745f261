package avro

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// This file is a short cut for values in the form that Gateway usually gives them. It accepts only part of what
// readValue does, with the same result, and never reports a fault: whatever it declines is read again the general way.

// lookahead is a fixed view of the input, which can be read a word at a time without minding its end.
type lookahead [64]byte

// room is spare output, which can be written a word at a time past the value's end.
type room [64]byte

const (
	nullWord  = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24
	wordBytes = 8
	// maxPlainDigits always fit an int64.
	maxPlainDigits = 18
)

var powersOfTen = [maxPlainDigits + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

func (in *lookahead) word(i int) uint64 { return binary.LittleEndian.Uint64(in[i : i+wordBytes]) }

// label is `"name":` as compact JSON spells it, with its start laid out for comparing by words.
type label struct {
	words, masks [4]uint64
	text         string
}

func newLabel(name string) label {
	l := label{text: string(appendQuoted(nil, []byte(name))) + ":"}
	for i := range min(len(l.text), len(l.words)*wordBytes) {
		l.words[i/wordBytes] |= uint64(l.text[i]) << (i % wordBytes * 8)
		l.masks[i/wordBytes] |= 0xff << (i % wordBytes * 8)
	}
	return l
}

func (l *label) differs(in *lookahead, i int) uint64 {
	return (in.word(i*wordBytes) ^ l.words[i]) & l.masks[i]
}

// readPlain reads members for as long as they are the expected ones and plain, from the name at pos. It returns the
// end of the last one's value, or else 0.
func (e *Encoder) readPlain(o *object, pos int) (end int) {
	if e.misencoded {
		return 0
	}
	for s := o.previous.next; pos+2*len(lookahead{}) <= len(e.in) && !o.has(s); s = s.next {
		in, l := (*lookahead)(e.in[pos:]), &s.label
		if l.differs(in, 0)|l.differs(in, 1) != 0 {
			break
		}
		if size := len(l.text); size > 2*wordBytes {
			if l.differs(in, 2)|l.differs(in, 3) != 0 || size > 4*wordBytes && (size > len(in) || string(in[:size]) != l.text) {
				break
			}
		}
		pos += len(l.text)
		in = (*lookahead)(e.in[pos:])
		start := len(e.out)
		if cap(e.out)-start <= len(room{}) {
			e.out = slices.Grow(e.out, 2*len(room{}))
		}
		buffer := e.out[start : start+len(room{})+1]
		buffer[0] = valueBranch
		out := (*room)(buffer[s.branchSize&1:])
		var read, written int
		switch {
		case s.kind == kindString && in[0] == '"':
			read, written = plainString(out, in)
		case uint32(in.word(0)) == nullWord && s.nullable:
			buffer[0], read = nullBranch, len("null")
		default:
			read, written = e.plainOther(out, in, s, pos)
		}
		if read == 0 {
			break
		}
		e.out = e.out[:start+s.branchSize+written]
		end = pos + read
		o.note(s, start, len(e.out), pos, end)
		if pos = end + 1; e.at(end) != ',' {
			break
		}
	}
	return end
}

func plainString(out *room, in *lookahead) (read, written int) {
	for i := 1; i < len(out)-wordBytes; i += wordBytes {
		word := in.word(i)
		binary.LittleEndian.PutUint64(out[i:i+wordBytes], word)
		if stop := stops(word); stop != 0 {
			end := i + bits.TrailingZeros64(stop)/8
			if in[end] != '"' {
				break
			}
			out[0] = byte(end-1) << 1
			return end + 1, end
		}
	}
	return 0, 0
}

func (e *Encoder) plainOther(out *room, in *lookahead, s *slot, pos int) (read, written int) {
	var number int64
	switch s.kind {
	case kindDecimal:
		return plainDecimal(out, in, s.precision, s.scale)
	case kindDate, kindTimestamp:
		read, number = plainMoment(in, s.kind)
	case kindTime:
		read, number = plainTime(in)
	case kindInt, kindLong:
		read, number = plainInteger(in, s.kind)
	case kindBoolean:
		read, number = plainBoolean(in)
	case kindCounter:
		if read, number = plainInteger(in, kindLong); read > 0 {
			e.row.Counter, e.row.HasMode = number, true
		}
		return read, 0
	case kindSkipped:
		if end := plainRun(e.in, pos+1); in[0] == '"' && e.at(end) == '"' {
			return end + 1 - pos, 0
		}
	}
	return read, binary.PutVarint(out[:], number)
}

// digitRun reads the digits that a word starts with, all at once.
func digitRun(word uint64) (value int64, count int) {
	word ^= lowBits * '0'
	count = bits.TrailingZeros64((word+lowBits*(0x80-10)|word)&highBits) / 8
	word <<= uint(64 - 8*count)
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32), count
}

// digits reads up to 16 digits.
func (in *lookahead) digits(i int) (value int64, count int) {
	if value, count = digitRun(in.word(i)); count < wordBytes {
		return value, count
	}
	rest, count := digitRun(in.word(i + wordBytes))
	return value*powersOfTen[count] + rest, wordBytes + count
}

// count returns 1 if the byte at i is c, and else 0.
func (in *lookahead) count(i int, c byte) int {
	if in[i] == c {
		return 1
	}
	return 0
}

func plainDecimal(out *room, in *lookahead, precision, scale int) (read, written int) {
	minus := in.count(1, '-')
	value, whole := in.digits(1 + minus)
	end, fraction, places := 1+minus+whole, int64(0), 0
	if in[end] == '.' {
		fraction, places = digitRun(in.word(end + 1))
		end += 1 + places
	}
	if in[0] != '"' || in[end] != '"' || whole == 0 || places > scale || whole+scale > min(precision, maxPlainDigits) {
		return 0, 0
	}
	value = (value*powersOfTen[scale] + fraction*powersOfTen[scale-places]) * int64(1-2*minus)
	size := bits.Len64(uint64(value^value>>63))/8 + 1
	out[0] = byte(size) << 1
	binary.BigEndian.PutUint64(out[1:], uint64(value)<<((64-8*size)&63))
	return end + 1, 1 + size
}

// plainInteger takes a number with or without quotes. Without, JSON forbids leading zeros.
func plainInteger(in *lookahead, kind kind) (read int, value int64) {
	quoted := in.count(0, '"')
	minus := in.count(quoted, '-')
	value, count := in.digits(quoted + minus)
	end := quoted + minus + count
	closed := in[end] == '"'
	if quoted == 0 {
		closed = (in[end] == ',' || in[end] == '}') && (in[minus] != '0' || count == 1)
	}
	if !closed || count == 0 || kind == kindInt && value > math.MaxInt32 {
		return 0, 0
	}
	return end + quoted, value * int64(1-2*minus)
}

// plainBoolean returns the number whose encoding is the boolean's.
func plainBoolean(in *lookahead) (read int, value int64) {
	switch {
	case string(in[:len("true")]) == "true":
		return len("true"), -1
	case string(in[:len("false")]) == "false":
		return len("false"), 0
	}
	return 0, 0
}

// plainMoment takes "\/Date(ms)\/" from 1970 on, in UTC, with its slashes escaped or not.
func plainMoment(in *lookahead, kind kind) (read int, value int64) {
	escaped := in.count(1, '\\')
	start := escaped + len(`"/Date(`)
	value, count := in.digits(start)
	end := start + count
	if string(in[end:end+len("+0000")]) == "+0000" {
		end += len("+0000")
	}
	opened := in[0] == '"' && string(in[1+escaped:][:len("/Date(")]) == "/Date("
	closed := in[end] == ')' && in.count(end+1, '\\') == escaped && string(in[end+1+escaped:][:2]) == `/"`
	if !opened || !closed || count == 0 || value > lastMillis || kind == kindDate && value%millisPerDay != 0 {
		return 0, 0
	}
	if kind == kindDate {
		value /= millisPerDay
	}
	return end + escaped + len(`)/"`), value
}

func plainTime(in *lookahead) (read int, millis int64) {
	const form = `"PT00H00M00S"`
	clock, count := digitRun(uint64(binary.LittleEndian.Uint16(in[3:])) | uint64(binary.LittleEndian.Uint16(in[6:]))<<16 | uint64(binary.LittleEndian.Uint16(in[9:]))<<32)
	millis = clock/10000*millisPerHour + clock/100%100*millisPerMinute + clock%100*1000
	if string(in[:3]) != form[:3] || in[5] != 'H' || in[8] != 'M' || string(in[11:13]) != form[11:] || count != 6 || millis >= millisPerDay {
		return 0, 0
	}
	return len(form), millis
}
