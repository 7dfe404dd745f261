package scan

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/odp-kafka/odp-kafka/odp/edmx"
)

// point is a sampled value, with the number of the request that gave it.
type point struct {
	value string
	probe int
}

// derive finds bounds in the data, and returns SAP's count or 0. Each request may cost SAP a pass over the source, so it
// makes one to count, and then one for each split, all at once.
//
// Rows from evenly spaced positions are the bounds themselves if the source comes in the column's order, and a fair
// sample if it does not.
func (s *Source) derive(ctx context.Context, column *edmx.Property) (bounds []string, count int64, err error) {
	if count, _, err = s.count(ctx); err != nil {
		return nil, 0, err
	}
	splits := min(int64(s.Settings.Splits), maxRanges/4)
	if count > 1 {
		// A sample of a fiftieth of a split's rows adds as much to the load's time.
		rows := min(max(count/splits/50, 16), 500)
		found, err := s.samples(ctx, columns{column}, spread(s.top(rows, ""), count, min(splits, count)))
		if err != nil {
			return nil, 0, err
		}
		if last := found[len(found)-1]; !last.refused && !sameKeys(found[0], last) {
			return cut(pool(column, found), splits), count, nil
		}
	}
	head, err := s.sample(ctx, columns{column}, s.top(min(max(count/splits/20, 200), 2000), ""))
	points := pool(column, []sample{head})
	if bounds = extrapolate(column, head.keys, count, 2*splits); bounds != nil {
		return bounds, count, err
	}
	for i := range points {
		points[i].probe = i
	}
	return cut(points, splits), count, err
}

func pool(column *edmx.Property, samples []sample) []point {
	var points []point
	for probe, sample := range samples {
		for _, key := range sample.keys {
			if key[0] != null {
				points = append(points, point{key[0], probe})
			}
		}
	}
	slices.SortStableFunc(points, func(a, b point) int {
		order, _ := compare(column, a.value, b.value)
		return order
	})
	return points
}

// cut makes four ranges for each split, the later ones smaller, so that the workers end together however the sample errs.
func cut(points []point, splits int64) []string {
	var bounds []string
	var share float64
	start := 0
	for i := range 4*splits - 1 {
		share += []float64{0.5, 0.25, 0.125, 0.125}[i/splits] / float64(splits)
		end := int(share * float64(len(points)))
		// Between neighbours from one request there are hardly any other rows.
		if end < len(points) && slices.ContainsFunc(points[start:end], func(p point) bool { return p.probe != points[end].probe }) {
			bounds, start = append(bounds, points[end].value), end
		}
	}
	return slices.Compact(bounds)
}

// extrapolate serves a source that cannot skip and whose first rows ascend, which says nothing of the rest but their
// spacing. It returns nil unless the values are whole numbers.
func extrapolate(column *edmx.Property, head []key, count, parts int64) []string {
	rows := int64(len(head))
	ascends := slices.IsSortedFunc(head, func(a, b key) int {
		order, _ := compare(column, a[0], b[0])
		return order
	})
	if rows < 2 || count <= rows || !ascends {
		return nil
	}
	first, last := number(column, head[0][0]), number(column, head[rows-1][0])
	if first == nil || last == nil || !first.IsInt() || !last.IsInt() {
		return nil
	}
	width := 0
	if column.Kind == edmx.String {
		width = len(head[0][0]) - len("''")
	}
	var bounds []string
	for i := range parts - 1 {
		value := new(big.Int).Sub(last.Num(), first.Num())
		value.Mul(value, big.NewInt(count*(i+1)/parts)).Quo(value, big.NewInt(rows-1)).Add(value, first.Num())
		text := fmt.Sprintf("%0*d", width, value)
		if bound := literalOf(column, text); inDomain(column, text, bound) {
			bounds = append(bounds, bound)
		}
	}
	return slices.Compact(bounds)
}
