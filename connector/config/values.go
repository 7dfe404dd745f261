package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Off is the value of an interval that was switched off.
const Off time.Duration = -1

// go-envconfig calls the decoders below for unset variables too, with "".

// duration is a time that is not negative: 30s, 24h, 1d12h.
type duration time.Duration

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)

func (d *duration) EnvDecode(text string) error {
	if text == "" {
		return nil
	}
	spelled := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if match := leadingDays.FindStringSubmatch(spelled); match != nil {
		days, _ := strconv.Atoi(match[1])
		spelled = fmt.Sprintf("%dh%s", 24*days, match[2])
	}
	value, err := time.ParseDuration(spelled)
	if err != nil || value < 0 {
		return fmt.Errorf("%q is not a duration; give a number and its unit, such as 30s, 5m, 24h or 1d", text)
	}
	*d = duration(value)
	return nil
}

// interval is a duration of at least a millisecond.
type interval time.Duration

func (i *interval) EnvDecode(text string) error {
	if text == "" {
		return nil
	}
	var value duration
	if err := value.EnvDecode(text); err != nil {
		return err
	}
	if time.Duration(value) < time.Millisecond {
		return fmt.Errorf("%q is too short; give at least 1ms", text)
	}
	*i = interval(value)
	return nil
}

// optionalInterval is an interval, or off.
type optionalInterval time.Duration

func (o *optionalInterval) EnvDecode(text string) error {
	if strings.EqualFold(text, "off") {
		*o = optionalInterval(Off)
	} else if err := (*interval)(o).EnvDecode(text); err != nil {
		return fmt.Errorf("%w, or off", err)
	}
	return nil
}

// number is a whole number that is not negative.
type number int64

func (n *number) EnvDecode(text string) error {
	if text == "" {
		return nil
	}
	value, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return fmt.Errorf("%q is not a whole number; write digits alone, such as 5000", text)
	}
	*n = number(value)
	return nil
}

// count returns the value of a setting, and reports it if it is given and out of range.
func (s scope) count(setting string, value number, most int) int {
	if s.text(setting) != "" && (value < 1 || value > number(most)) {
		s.report(setting, "%d is out of range; give 1 to %d", value, most)
	}
	return int(min(value, math.MaxInt32))
}

// toggle is true or false, in the usual spellings.
type toggle bool

func (t *toggle) EnvDecode(text string) error {
	if text == "" {
		return nil
	}
	switch strings.ToLower(text) {
	case "true", "on", "yes", "1":
		*t = true
	case "false", "off", "no", "0":
		*t = false
	default:
		return fmt.Errorf("%q is neither true nor false", text)
	}
	return nil
}

// list is a comma-separated list without blanks around its items, and without repeats.
type list []string

func (l *list) EnvDecode(text string) error {
	if text == "" {
		return nil
	}
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if slices.Contains(items, item) {
			return fmt.Errorf("lists %q twice", item)
		}
		if item != "" {
			items = append(items, item)
		}
	}
	if items == nil {
		return errors.New("lists nothing but commas")
	}
	*l = items
	return nil
}

// words splits a list whose items hold no blanks, so that blanks may separate them too.
func words(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

// url returns an HTTP address, or nil. Its problems never quote it, since it may hold a password.
func (s scope) url(setting, example, credentials string) *url.URL {
	text := s.text(setting)
	parsed, err := url.Parse(text)
	switch {
	case text == "":
	case strings.Contains(text, "@"):
		s.report(setting, "must not hold credentials; put them in %s", credentials)
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https",
		parsed.Port() != "" && !isPort(parsed.Port()), strings.ContainsAny(text, " #,"):
		s.report(setting, "is not one http or https address; write it like %s", example)
	default:
		return parsed
	}
	return nil
}

// baseURL returns an HTTP address to which paths are added, without a closing slash.
func (s scope) baseURL(example, credentials string) string {
	s.require("URL", "give an address like %s", example)
	parsed := s.url("URL", example, credentials)
	if parsed == nil {
		return ""
	}
	if parsed.RawQuery != "" || parsed.ForceQuery {
		s.report("URL", "must end before the '?'; write it like %s", example)
		return ""
	}
	return strings.TrimRight(parsed.String(), "/")
}
