package avro_test

import (
	"encoding/binary"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/odp-kafka/odp-kafka/avro"
)

func TestDecoderReadsWhatAnotherLibraryWrote(t *testing.T) {
	f := compile(t, orders(), avro.Options{Select: []string{"Note", "Tags"}})
	datum := must(f.values.BinaryFromNative(nil, map[string]any{
		"ID": "a\xffb", "Note": nil, "Tags": map[string]any{"array": []any{"x", "y"}},
		"ODQ_CHANGEMODE": "C", "ODQ_ENTITYCNTR": 1, "__op": "c", "__seq": 5, "__load": 2,
	}))
	equal(t, string(must(f.print.AppendJSON([]byte("> "), datum))),
		`> {"ID":"a\ufffdb","Note":null,"Tags":["x","y"],"ODQ_CHANGEMODE":"C","ODQ_ENTITYCNTR":1,"__op":"c","__seq":5,"__load":2}`)
}

func TestDecoderReadsArraysInSeveralBlocks(t *testing.T) {
	decoder := must(avro.NewDecoder(`{"type":"array","items":"int"}`))
	equal(t, string(must(decoder.AppendJSON(nil, []byte{2, 2, 3, 4, 4, 6, 0}))), "[1,2,3]")
}

func TestDecoderRefusesBytesThatDoNotFit(t *testing.T) {
	f := compile(t, orders(), withItems)
	value := valueOf(f.encode(t, wholeOrder))
	for size := range value {
		if out, err := f.print.AppendJSON([]byte("kept"), value[:size]); err == nil || string(out) != "kept" {
			t.Fatalf("%d of %d bytes gave %s, %v", size, len(value), out, err)
		}
	}
	endless := string(binary.AppendVarint(nil, 1<<60)) + "\x00"
	for schema, datum := range map[string]string{
		f.ValueSchema():  string(value) + "\x00",
		`"string"`:       endless,
		`"boolean"`:      "\x02",
		`"int"`:          "\x80\x80\x80\x80\x10",
		`["null","int"]`: "\x04\x00",
		`{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`:  "\x00",
		`{"type":"array","items":{"type":"record","name":"E","fields":[]}}`: endless,
	} {
		_, err := must(avro.NewDecoder(schema)).AppendJSON(nil, []byte(datum))
		mentions(t, err, "do not fit")
	}
}

var foreignSchemas = []string{
	``, `{`, `"Unknown"`, `{"type":"map","values":"int"}`, `["int","string"]`,
	`{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}`,
	`{"type":"record","name":"R","fields":[{"name":"a\u001b","type":"int"}]}`,
	`{"type":"bytes","logicalType":"decimal","precision":1000000000,"scale":1000000000}`,
	strings.Repeat(`{"type":"array","items":`, 100) + `"int"` + strings.Repeat("}", 100),
}

func TestForeignSchemasAreRefused(t *testing.T) {
	for _, schema := range foreignSchemas {
		_, err := avro.NewDecoder(schema)
		mentions(t, err, "read schema")
	}
}

func FuzzDecoder(f *testing.F) {
	nested, flat := compile(f, orders(), withItems), compile(f, setOf("ID", valueColumns...), avro.Options{})
	f.Add(nested.ValueSchema(), valueOf(nested.encode(f, wholeOrder)))
	f.Add(flat.ValueSchema(), valueOf(flat.encode(f, everyType)))
	f.Add(`{"type":"bytes","logicalType":"decimal","precision":38,"scale":38}`, []byte("\x20\x80"+strings.Repeat("\x00", 15)))
	for _, schema := range foreignSchemas {
		f.Add(schema, []byte{2, 0})
	}
	f.Fuzz(func(t *testing.T, schema string, datum []byte) {
		avro.SplitTrailer(datum)
		decoders := []*avro.Decoder{nested.print, flat.print}
		if decoder, err := avro.NewDecoder(schema); err == nil {
			decoders = append(decoders, decoder)
		}
		for _, decoder := range decoders {
			out, err := decoder.AppendJSON(nil, datum)
			unsafe := strings.ContainsFunc(string(out), func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) })
			if err == nil && (unsafe || !json.Valid(out) || !utf8.Valid(out)) {
				t.Fatalf("printed %q", out)
			}
		}
	})
}
