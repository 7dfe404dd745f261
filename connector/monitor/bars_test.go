package monitor

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
)

// screen returns the lines that a terminal shows after output, which erases by moving up and clearing below.
func screen(output string) string {
	erase := regexp.MustCompile(`\x1b\[(\d+)A\x1b\[J`)
	erasures := erase.FindAllStringSubmatch(output, -1)
	var lines []string
	for i, text := range erase.Split(output, -1) {
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimRight(line, " \n")+"\n")
		}
		if i < len(erasures) {
			up, _ := strconv.Atoi(erasures[i][1])
			lines = lines[:len(lines)-up]
		}
	}
	return strings.Join(lines, "")
}

func TestBarsStayBelowTheLogAndLeaveNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var terminal bytes.Buffer
		bars := newBars(&terminal)
		expect := func(pattern string) {
			t.Helper()
			synctest.Wait()
			if got := screen(terminal.String()); !regexp.MustCompile(`^` + pattern + `$`).MatchString(got) {
				t.Errorf("got\n%s\nwant\n%s", got, pattern)
			}
		}
		orders := EntityStatus{Name: "orders", Load: &LoadStatus{Rows: 5000, Expected: 10_000, RowsPerSecond: 50, SecondsLeft: 100}}
		items := EntityStatus{Name: "items", Load: &LoadStatus{Rows: 1234, RowsPerSecond: 7}}
		const ordersBar, itemsBar = `orders \[=+>-+\] 5,000 of 10,000  50/s  1m40s left\n`, `items +\S +1,234 rows +7/s\n`

		fmt.Fprintln(bars, "first")
		expect(`first\n`)
		bars.show([]EntityStatus{orders, items}, 24)
		fmt.Fprintln(bars, "second")
		expect(`first\nsecond\n` + ordersBar + itemsBar)
		bars.show(slices.Repeat([]EntityStatus{items}, 100), 24)
		expect(`first\nsecond\n(` + itemsBar + `){8}\+92 more\n`)
		bars.show([]EntityStatus{orders}, 24)
		expect(`first\nsecond\n` + ordersBar)
		bars.show(nil, 24)
		fmt.Fprintln(bars, "third")
		bars.close()
		fmt.Fprintln(bars, "fourth")
		expect(`first\nsecond\nthird\nfourth\n`)
	})
}
