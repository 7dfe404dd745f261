package config

import (
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// documented returns each variable in the tables of docs/settings.md with its default column.
func documented(t *testing.T) map[string]string {
	t.Helper()
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	defaults := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| (`[A-Z].*?) \\|(.*?)\\| \\S.* \\|").FindAllStringSubmatch(string(page), -1) {
		for name := range strings.SplitSeq(row[1], ", ") {
			defaults[strings.ReplaceAll(strings.Trim(name, "`"), "<ENTITY>", "E")] = strings.TrimSpace(row[2])
		}
	}
	return defaults
}

func TestTheManualListsExactlyTheVariablesThatAreRead(t *testing.T) {
	r := newReader([]string{"ODP_ENTITIES=e"}, always)
	r.config()
	listed := documented(t)
	for name := range r.known {
		if _, ok := listed[name]; !ok {
			t.Errorf("%s is not in the manual", name)
		}
	}
	for name := range listed {
		if !r.known[name] {
			t.Errorf("%s is in the manual, but is not read", name)
		}
	}
}

func TestTheManualsDefaultsAreTheCodes(t *testing.T) {
	const all = NeedSAP | NeedKafka | NeedRegistry | NeedEntities
	least := []string{"SAP_URL=http://s", "KAFKA_BROKERS=k", "SCHEMA_REGISTRY_URL=http://r", "ODP_ENTITIES=e", "ODP_E_SOURCE=S/E", "ODP_E_CHANGED_AT=T"}
	unset, err := Load(least, "", all)
	if err != nil {
		t.Fatal(err)
	}
	listed := documented(t)
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		value, literal := strings.CutPrefix(listed[name], "`")
		got, err := Load(append(slices.Clone(least), name+"="+strings.TrimSuffix(value, "`")), "", all)
		if literal && !reflect.DeepEqual(got, unset) {
			t.Errorf("%s=%s is not the default (%v)", name, listed[name], err)
		}
		if _, err := Load(append(slices.Clone(least), name+"="), "", all); (err != nil) != (value == "required") {
			t.Errorf("%s has the default %q, and without it: %v", name, value, err)
		}
	}
}
