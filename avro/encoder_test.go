package avro_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/odp-kafka/odp-kafka/avro"
	"github.com/odp-kafka/odp-kafka/odp/edmx"
)

const wholeOrder = `{"__metadata":{"id":"x","uri":"y\/z","type":"T","more":{"a":[1,null]}},"ID":"7","Note":"grün \"x\"",` +
	`"Day":"\/Date(86400000)\/","Address":{"__metadata":{"type":"A"},"Zip":"1","City":"Ulm"},"Tags":["a","b"],` +
	`"ODQ_CHANGEMODE":"U","ODQ_ENTITYCNTR":"-1",` +
	`"Items":{"__count":"2","results":[{"Pos":10,"Net":"1.5","Maker":{"Partner":"M","Name":"n","Address":null},"Order":{"__deferred":{"uri":"u"}}},` +
	`{"Maker":null,"Net":null,"Pos":20}]},"Buyer":{"__deferred":{"uri":"u"}},"Payer":{"Partner":"unasked"}}`

var withItems = avro.Options{Expand: []string{"Items/Maker"}}

func TestNestedRow(t *testing.T) {
	f := compile(t, orders(), withItems)
	for range 2 {
		row := f.encode(t, wholeOrder)
		equal(t, f.columns(t, row), `{"ID":"7","Note":"grün \"x\"","Day":"1970-01-02","Address":{"City":"Ulm","Zip":"1"},"Tags":["a","b"],`+
			`"Items":[{"Pos":10,"Net":"1.50","Maker":{"Partner":"M","Name":"n","Address":null}},{"Pos":20,"Net":null,"Maker":null}]}`)
		equal(t, f.key(t, row), `{"ID":"7"}`)
		equal(t, [5]any{row.Mode, row.Counter, row.HasMode, row.Sparse, row.Deleted}, [5]any{byte('U'), int64(-1), true, false, false})
	}
}

func TestCollectionsOfAnyLength(t *testing.T) {
	f := compile(t, orders(), avro.Options{Select: []string{"Items/Pos"}, Expand: []string{"Items"}})
	for _, count := range []int{0, 1, 63, 64, 10_000} {
		items := "[" + strings.TrimSuffix(strings.Repeat(`{"Pos":1},`, count), ",") + "]"
		for _, form := range []string{items, `{"results":` + items + `,"__next":null}`} {
			equal(t, f.columns(t, f.encode(t, `{"Items":`+form+`,"ID":"1"}`)), `{"ID":"1","Items":`+items+`}`)
		}
	}
	_, _, err := f.encoder.Encode([]byte(`{"ID":"1","Items":{"results":[{"Pos":1}],"__next":"more"}}`))
	equal(t, err, avro.ErrMorePages)
}

func TestAbsentColumnsAreNullAndNothingIsLeftFromTheRowBefore(t *testing.T) {
	f := compile(t, orders(), avro.Options{Watch: []string{"day", "ID"}})
	equal(t, fmt.Sprintf("%s", f.encode(t, wholeOrder).Watched), `["\/Date(86400000)\/" "7"]`)
	row := f.encode(t, `{"Address":{"Zip":"2"}, "\u0049D" : "8" }`)
	equal(t, f.columns(t, row), `{"ID":"8","Note":null,"Day":null,"Address":{"City":null,"Zip":"2"},"Tags":null}`)
	equal(t, [4]any{row.Mode, row.Counter, row.HasMode, row.Sparse}, [4]any{byte(0), int64(0), false, true})
	equal(t, row.Watched[0] == nil && string(row.Watched[1]) == `"8"`, true)
}

func TestUnselectedColumnsNeedNotFit(t *testing.T) {
	f := compile(t, orders(), avro.Options{Select: []string{"Address/Zip"}, Watch: []string{"Day"}})
	row := f.encode(t, "{\"ID\":\"1\",\"Note\":\"\xff\",\"Day\":\"never\",\"Tags\":7,\"Address\":{\"City\":[{}],\"Zip\":\"1\"}}")
	equal(t, f.columns(t, row), `{"ID":"1","Address":{"Zip":"1"}}`)
	equal(t, [2]any{row.Sparse, string(row.Watched[0])}, [2]any{false, `"never"`})
}

func TestBadRowsKeepWhatCanBeKnown(t *testing.T) {
	f := compile(t, orders(), avro.Options{Expand: []string{"Items"}, Watch: []string{"Note"}})
	for _, c := range []struct {
		members, column, reason string
		keyless, undeclared     bool
	}{
		{members: `"Day":null,"Day":null,"ID":"1"`, column: "Day", reason: "twice"},
		{members: `"ID":"1","ID":"1"`, column: "ID", reason: "twice", keyless: true},
		{members: `"ID":null`, column: "ID", reason: "null cannot be part of a key", keyless: true},
		{members: `"Day":null`, column: "ID", reason: "lacks this key column", keyless: true},
		{members: `"Day":"x","ID":"\ud800"`, column: "Day", reason: "not a date", keyless: true},
		{members: `"New":null,"ID":"1"`, column: "New", reason: "does not declare", undeclared: true},
		{members: `"\u001b[2J":1,"ID":"1"`, column: `\x1b[2J`, reason: "does not declare", undeclared: true},
		{members: `"Items":[{"New":{}}],"ID":"1"`, column: "Items/New", reason: "does not declare", undeclared: true},
		{members: `"Items":[{"Net":"0.001"}],"ID":"1"`, column: "Items/Net", reason: "decimal places"},
		{members: `"Items":{"__deferred":{"uri":"u"}},"ID":"1"`, column: "Items", reason: "a link instead"},
		{members: `"Items":{},"ID":"1"`, column: "Items", reason: "lacks its value"},
		{members: `"Items":"x","ID":"1"`, column: "Items", reason: "not a collection"},
		{members: `"Address":[],"ID":"1"`, column: "Address", reason: "not an object"},
		{members: `"Tags":[null],"ID":"1"`, column: "Tags", reason: "cannot hold null"},
	} {
		row, bad := f.refuse(t, `{`+c.members+`,"Note":"n","ODQ_CHANGEMODE":"D","ODQ_ENTITYCNTR":"1-"}`)
		mentions(t, bad, c.reason)
		equal(t, [3]any{bad.Column, bad.Undeclared, row.Key == nil}, [3]any{c.column, c.undeclared, c.keyless})
		equal(t, [3]any{row.Mode, row.Counter, string(row.Watched[0])}, [3]any{byte('D'), int64(-1), `"n"`})
	}
}

func TestARepeatedMemberIsRefusedEvenWhereItIsExpected(t *testing.T) {
	f := compile(t, setOf("ID", text("ID"), text("Note")), avro.Options{})
	for range 2 {
		_, bad := f.refuse(t, `{"ID":"1","Note":"a","Note":"b"`+strings.Repeat(" ", 200)+`}`)
		mentions(t, bad, "twice")
	}
}

func TestUndeclaredLinksAreSkipped(t *testing.T) {
	f := compile(t, setOf("ID", text("ID")), avro.Options{})
	equal(t, f.columns(t, f.encode(t, `{"ID":"1","to_New":{ "__deferred":{"uri":"u"}}}`)), `{"ID":"1"}`)
}

func TestChangeModes(t *testing.T) {
	f := compile(t, setOf("ID", withODQ(text("ID"))...), avro.Options{})
	for sent, want := range map[string]byte{"": 0, " ": ' ', "C": 'C', "U": 'U', "D": 'D'} {
		row := f.encode(t, `{"ID":"1","ODQ_CHANGEMODE":"`+sent+`","ODQ_ENTITYCNTR":"0"}`)
		equal(t, [2]any{row.Mode, row.HasMode}, [2]any{want, true})
	}
	for members, reason := range map[string]string{
		`"ODQ_CHANGEMODE":"I"`:                    `"I" is not a known change mode`,
		`"ODQ_CHANGEMODE":"UU"`:                   "not a known change mode",
		`"ODQ_ENTITYCNTR":"99999999999999999999"`: "out of range",
	} {
		_, bad := f.refuse(t, `{"ID":"1",`+members+`}`)
		mentions(t, bad, reason)
	}
}

func TestLongNamesThatDifferOnlyAtTheirEnd(t *testing.T) {
	for length := 1; length < 80; length++ {
		stem := strings.Repeat("N", length)
		f := compile(t, setOf("ID", text("ID"), text(stem+"a"), text(stem+"b")), avro.Options{})
		for _, order := range []string{`"%[1]sa":"a","%[1]sb":"b"`, `"%[1]sb":"b","%[1]sa":"a"`} {
			row := f.encode(t, `{"ID":"1",`+fmt.Sprintf(order, stem)+strings.Repeat(" ", 200)+`}`)
			equal(t, f.columns(t, row), fmt.Sprintf(`{"ID":"1","%[1]sa":"a","%[1]sb":"b"}`, stem))
		}
	}
}

func isMalformed(row *avro.Row, err error) bool {
	_, bad := errors.AsType[*avro.ValueError](err)
	return row == nil && err != nil && !bad && !errors.Is(err, avro.ErrMorePages)
}

func TestEveryTruncationIsMalformedAndLeavesTheEncoderSound(t *testing.T) {
	f := compile(t, orders(), withItems)
	want := f.columns(t, f.encode(t, wholeOrder))
	for _, json := range []string{
		wholeOrder,
		`{"ID":"\ud83d\ude00","Day":"bad","New":12.5e3,"Items":{"results":[],"__next":"x"},"Note":true}`,
		`{"@odata.context":"$metadata#Rows/$deletedEntity","id":"Rows('1')"}`,
		`{"ID":"1","Buyer":{"__deferred":{"uri":"` + strings.Repeat("long ", 30) + `\/","etag":"x"}}}`,
	} {
		for size := range len(json) {
			for range 2 { // The first reading learns the order.
				if row, _, err := f.encoder.Encode([]byte(json)[:size]); !isMalformed(row, err) {
					t.Fatalf("%s gave %v", json[:size], err)
				}
			}
			equal(t, f.columns(t, f.encode(t, wholeOrder)), want)
		}
	}
}

func TestMalformedRows(t *testing.T) {
	f := compile(t, setOf("ID", text("ID"), column("N", edmx.Int32), text("Hidden")), avro.Options{Select: []string{"N"}})
	for _, json := range []string{
		`[]`, `{,}`, `{"ID":"1",}`, `{"ID" "1"}`, `{ID:"1"}`, `{"ID":"1""N":1}`, "{\"ID\":\"a\nb\"}", `{"ID":"\x"}`, `{"ID":"\u12"}`,
		`{"ID":"1","N":01}`, `{"ID":"1","N":-}`, `{"ID":"1","N":1x}`, `{"ID":"1","N":nullx}`, `{"ID":"1","N":}`,
		"{\"ID\":\"1\",\"N\":1,\"Hidden\":\"\t\"}", `{"ID":"1","__metadata":{"uri":"a",}}`, `{"ID":"1","Hidden":[1,]}`,
		`{"ID":"1","N":1,"Hidden":{{"a":"b"}}}`, `{"ID":"1","N":1,"Hidden":{"a"}}`, `{"ID":"1","N":1,"Hidden":{"a","b"}}`,
		`{"ID":"1","N":1,"Hidden":{"a":"b":"c":"d"}}`, `{"ID":"1","N":1,"Hidden":"\x"}`,
		`{"ID":"1","N":1,"Hidden":` + strings.Repeat(`{"a":`, 100_000) + `""` + strings.Repeat("}", 100_000) + `}`,
		`{"ID":"1","Hidden":` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + `}`,
	} {
		f.encode(t, `{"ID":"1","N":1,"Hidden":""}`)
		if row, _, err := f.encoder.Encode([]byte(json + strings.Repeat(" ", 200))); !isMalformed(row, err) {
			t.Errorf("%.80s gave %v", json, err)
		}
	}
}

func marker(id string) string {
	return `{"id":"` + id + `","@odata.context":"$metadata#Rows/$deletedEntity","when":"\/Date(1300561560000)\/"}`
}

func TestDeletedEntriesHaveTheKeyOfTheirRow(t *testing.T) {
	for _, c := range []struct{ key, id, row string }{
		{"ID", `https://host/sap(a=b)/SRV/Rows('3')`, `"ID":"3"`},
		{"ID", `Rows(ID='')`, `"ID":""`},
		{"ID", `Rows('it''s (a=b,c)+')`, `"ID":"it's (a=b,c)+"`},
		{"ID", `Rows(%27%20a%2Fb%25%27%27%C3%BC%27)`, `"ID":" a/b%'ü"`},
		{"ID", `Parents('1')\/Rows('2')`, `"ID":"2"`},
		{"Int", `Rows(-5)`, `"Int":-5`},
		{"Guid", `Rows(guid'005056a5-09b1-1ee1-9a8f-de8a2a1b2c3d')`, `"Guid":"005056a5-09b1-1ee1-9a8f-de8a2a1b2c3d"`},
		{"Long,Amount,Double,Flag", `Rows(Flag=true,Amount=1.5M,Long=9223372036854775807L,Double=2E1d)`,
			`"Long":"9223372036854775807","Amount":"1.50","Double":"20","Flag":true`},
		{"Day,Time,Zoned,Moment", `Rows(Day=datetime'0001-01-01T00%3A00%3A00',Time=time'PT01H02M03S',Zoned=datetimeoffset'1970-01-01T01:00:00+01:00',Moment=null)`,
			`"Day":"/Date(-62135769600000)/","Time":"PT01H02M03S","Zoned":"/Date(0+0000)/","Moment":null`},
		{"Raw", `Rows(binary'FFEF00')`, `"Raw":"/+8A"`},
	} {
		f := compile(t, setOf(c.key, valueColumns...), avro.Options{})
		row := f.encode(t, "{"+c.row+"}")
		want := [4]any{string(row.Key), string(row.Body), true, false}
		row = f.encode(t, marker(c.id))
		equal(t, [4]any{string(row.Key), string(row.Body), row.Deleted, row.Sparse}, want)
	}
}

func TestDeletedEntriesWithoutAUsableKeyAreBadRows(t *testing.T) {
	for _, c := range []struct{ key, id, reason string }{
		{"ID", `Rows`, "does not end in a key"},
		{"ID", `Rows('1`, "does not end in a key"},
		{"ID", `Rows('1')/Items`, "does not end in a key"},
		{"ID", `Rows(ID='1',ID='2')`, "does not end in a key"},
		{"ID", `Rows()`, "badly quoted"},
		{"ID", `Rows('%zz')`, "not a valid URL"},
		{"ID", `Rows('%ff')`, "not a valid URL"},
		{"ID,Int", `Rows(ID='1')`, "lacks the key column Int"},
		{"Int", `Rows(1.5)`, "decimal places"},
		{"Huge", `Rows(1.5M)`, "published as text"},
	} {
		row, bad := compile(t, setOf(c.key, valueColumns...), avro.Options{}).refuse(t, marker(c.id))
		mentions(t, bad, c.reason)
		equal(t, row.Deleted && row.Key == nil, true)
	}
}
