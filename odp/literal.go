package odp

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/odp-kafka/odp-kafka/odp/edmx"
)

// The shapes of values that go into a filter unquoted or unescaped, so that none can change its meaning.
var (
	integerShape  = regexp.MustCompile(`^-?\d+$`)
	numberShape   = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?$`)
	guidShape     = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	durationShape = regexp.MustCompile(`^P(\d+D)?T(\d+H)?(\d+M)?(\d+(\.\d+)?S)?$`)
	jsonDateShape = regexp.MustCompile(`^/Date\((-?\d{1,15})([-+]\d{1,4})?\)/$`)
)

// Literal renders a column's raw JSON value for use in $filter.
func Literal(p *edmx.Property, jsonValue []byte) (string, error) {
	text, kind := scalarText(jsonValue)
	if kind == jx.Null {
		return "null", nil
	}
	if kind != jx.Invalid && !p.Collection {
		if literal, ok := literalOf(p, text); ok {
			return literal, nil
		}
	}
	return "", fmt.Errorf("column %q: %.60q cannot be compared as a value of type %q", p.Name, jsonValue, p.Kind)
}

func scalarText(raw []byte) (string, jx.Type) {
	if !jx.Valid(raw) {
		return "", jx.Invalid
	}
	switch kind := jx.Raw(raw).Type(); kind {
	case jx.String:
		if text, err := jx.DecodeBytes(raw).Str(); err == nil {
			return text, kind
		}
	case jx.Number, jx.Bool, jx.Null:
		return strings.TrimSpace(string(raw)), kind
	}
	return "", jx.Invalid
}

func literalOf(p *edmx.Property, text string) (string, bool) {
	switch p.Kind {
	case edmx.String:
		return quote(text), true
	case edmx.GUID:
		return "guid" + quote(text), guidShape.MatchString(text)
	case edmx.Boolean:
		return text, text == "true" || text == "false"
	case edmx.Binary:
		data, err := base64.StdEncoding.DecodeString(text)
		return fmt.Sprintf("binary'%X'", data), err == nil
	case edmx.Byte, edmx.SByte, edmx.Int16, edmx.Int32:
		return text, integerShape.MatchString(text)
	case edmx.Int64:
		return text + "L", integerShape.MatchString(text)
	case edmx.Single:
		return floatLiteral(text, "f")
	case edmx.Double:
		return floatLiteral(text, "d")
	case edmx.Decimal:
		return decimalLiteral(text)
	case edmx.DateTime:
		moment, ok := calendarText(text, p.IsDate())
		return "datetime'" + moment + "'", ok
	case edmx.DateTimeOffset:
		moment, ok := calendarText(text, false)
		return "datetimeoffset'" + moment + "Z'", ok
	case edmx.Time:
		return "time" + quote(text), durationShape.MatchString(text)
	}
	return "", false
}

func floatLiteral(text, suffix string) (string, bool) {
	if text == "INF" || text == "-INF" || text == "NaN" {
		return text, true
	}
	return text + suffix, numberShape.MatchString(text)
}

// decimalLiteral writes plain digits, as OData's grammar has neither an exponent nor ABAP's trailing minus.
func decimalLiteral(text string) (string, bool) {
	if digits, negative := strings.CutSuffix(strings.TrimSpace(text), "-"); negative {
		text = "-" + digits
	} else {
		text = digits
	}
	if len(text) > 1000 || !numberShape.MatchString(text) {
		return "", false
	}
	value, ok := new(big.Rat).SetString(text)
	if !ok {
		return "", false
	}
	places, _ := value.FloatPrec()
	return value.FloatString(places) + "M", true
}

// parseInstant reads /Date(ms)/, /Date(ms+minutes)/ or ISO 8601, and keeps the offset. The milliseconds are the local
// clock's.
func parseInstant(text string) (time.Time, bool) {
	if match := jsonDateShape.FindStringSubmatch(text); match != nil {
		millis, _ := strconv.ParseInt(match[1], 10, 64)
		minutes, _ := strconv.Atoi(match[2]) // 0 if there is no offset
		return time.UnixMilli(millis - int64(minutes)*60_000).In(time.FixedZone("", minutes*60)), true
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if instant, err := time.Parse(layout, text); err == nil {
			return instant, true
		}
	}
	return time.Time{}, false
}

var gregorianStart = time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC)

// calendarText writes the moment that SAP means: in UTC, or for a date on the local clock. Gateway counts the
// milliseconds of early dates, such as its 0001-01-01, in the Julian calendar.
func calendarText(sent string, isDate bool) (string, bool) {
	instant, ok := parseInstant(sent)
	if _, offset := instant.Zone(); isDate {
		instant = instant.Add(time.Duration(offset) * time.Second)
	}
	instant = instant.UTC()
	day := instant.Format(time.DateOnly)
	if strings.HasPrefix(sent, "/Date") && instant.Before(gregorianStart) {
		day = julianDay(instant)
	}
	return day + instant.Format("T15:04:05.9999999"), ok && len(day) == len(time.DateOnly) && day >= "0001"
}

// julianDay counts in four-year cycles from the 1st of March of the year 0, so that a leap day comes last.
func julianDay(instant time.Time) string {
	const secondsPerDay = 24 * 60 * 60
	days := (instant.Unix() - time.Date(0, time.February, 28, 0, 0, 0, 0, time.UTC).Unix()) / secondsPerDay
	year := (4*days + 3) / 1461
	dayOfYear := days - 1461*year/4
	sinceMarch := (5*dayOfYear + 2) / 153
	return fmt.Sprintf("%04d-%02d-%02d", year+sinceMarch/10, (sinceMarch+2)%12+1, dayOfYear-(153*sinceMarch+2)/5+1)
}
