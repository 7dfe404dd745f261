package avro

import (
	"errors"
	"fmt"
	"slices"

	"github.com/odp-kafka/odp-kafka/odp/edmx"
)

func chooseKey(t *edmx.Type, override []string) ([]string, error) {
	names := override
	if len(names) == 0 {
		names = defaultKey(t)
	}
	if len(names) == 0 {
		return nil, errors.New("it has no key, and all its columns look like measures; name the identifying ones in KEY")
	}
	key, err := resolveColumns(t, names)
	if err != nil {
		return nil, fmt.Errorf("KEY: %w", err)
	}
	for i, name := range key {
		if isODQ(name) {
			return nil, fmt.Errorf("KEY: %s describes a change and cannot identify a row", name)
		}
		if slices.Contains(key[:i], name) {
			return nil, fmt.Errorf("KEY: %s is named twice", name)
		}
	}
	return key, nil
}

func defaultKey(t *edmx.Type) []string {
	if !t.Keyless() {
		return t.Key
	}
	var key []string
	for _, p := range t.Properties {
		if isScalar(p) && !isODQ(p.Name) && !isMeasure(p) {
			key = append(key, p.Name)
		}
	}
	return key
}

// isMeasure takes a number with no declared role for a measure. A reversal negates measures, so one in the key would
// part it from its original, whereas a dimension left out only makes the key coarser.
func isMeasure(p *edmx.Property) bool {
	if p.AggregationRole != "" {
		return p.AggregationRole == "measure"
	}
	switch kinds[p.Kind] {
	case kindInt, kindLong, kindFloat, kindDouble, kindDecimal:
		return true
	default:
		return false
	}
}

func isScalar(p *edmx.Property) bool { return p != nil && p.Complex == nil && !p.Collection }

func isODQ(name string) bool {
	return name == edmx.ChangeModeColumn || name == edmx.EntityCounterColumn
}

// resolveColumns spells top-level columns as the metadata does.
func resolveColumns(t *edmx.Type, names []string) ([]string, error) {
	columns := make([]string, len(names))
	for i, name := range names {
		column, err := resolve(t, name)
		if err != nil {
			return nil, err
		}
		if !isScalar(t.Property(column)) {
			return nil, fmt.Errorf("%s is not a column with a single value", column)
		}
		columns[i] = column
	}
	return columns, nil
}
