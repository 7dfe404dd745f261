// Package bench measures the built binary on a real broker. The script beside this file runs it.
package bench

import (
	"errors"
	"flag"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

var (
	scale = flag.Float64("scale", 1, "multiplies the number of rows in every benchmark")
	runs  = flag.Int("runs", 3, "how often each program runs; the medians are reported")
)

const (
	million   = 1_000_000
	megabyte  = 1 << 20
	timeLimit = 30 * time.Minute
)

func TestMain(m *testing.M) { harness.Main(m) }

func scaled(rows int64) int64 { return int64(float64(rows) * *scale) }

// sap is a simulator that outlives stacks, so that each run can start on empty topics and find its pages rendered.
type sap struct {
	*odpsim.Server
	url string
}

func newSAP(b *testing.B, options odpsim.Options) sap {
	server := odpsim.New(options)
	web := httptest.NewServer(server)
	b.Cleanup(web.Close)
	return sap{server, web.URL}
}

// newStack points default settings at all the sources.
func (s sap) newStack(b *testing.B) *harness.Stack {
	stack := harness.New(b)
	if !stack.Real() {
		b.Skip("the benchmarks need a real broker: use integration/bench/run")
	}
	stack.Set(s.Settings(s.url)...)
	return stack
}

// preload reads a folder's files. The system may have dropped them from memory while another program ran, and the
// next one would then be measured waiting for the disk.
func preload(b *testing.B, folder string) {
	entries, err := os.ReadDir(folder)
	check(b, err)
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(folder, entry.Name()))
		check(b, err)
		_, err = io.Copy(io.Discard, file)
		check(b, errors.Join(err, file.Close()))
	}
}

// cost is what a process took from its start to its end.
type cost struct {
	wall, cpu time.Duration
	peakBytes int64
}

func measure(b *testing.B, launcher harness.Launcher, program string, args ...string) cost {
	b.Helper()
	began := time.Now()
	process := launcher.StartProgram(program, args...)
	if result := process.WaitUpTo(timeLimit); result.Status != 0 {
		b.Fatalf("%s %v: exit status %d", program, args, result.Status)
	}
	return cost{time.Since(began), process.CPUTime(), process.PeakRSS()}
}

func measureCommand(b *testing.B, stack *harness.Stack, args ...string) cost {
	b.Helper()
	return measure(b, stack.With(), harness.Binary(b), args...)
}

type costs []cost

func (c costs) median(of func(cost) float64) float64 {
	var values []float64
	for _, one := range c {
		values = append(values, of(one))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (c costs) seconds() float64 {
	return c.median(func(one cost) float64 { return one.wall.Seconds() })
}

func (c costs) cpuSeconds() float64 {
	return c.median(func(one cost) float64 { return one.cpu.Seconds() })
}

func (c costs) megabytes() float64 {
	return c.median(func(one cost) float64 { return float64(one.peakBytes) / megabyte })
}

func (c costs) report(b *testing.B, name string, rows int64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(rows)/c.seconds(), name+"-rows/s")
	b.ReportMetric(float64(rows)/c.cpuSeconds(), name+"-rows/cpu-s")
	b.ReportMetric(c.megabytes(), name+"-MB")
	var each []time.Duration
	for _, one := range c {
		each = append(each, one.cpu.Round(10*time.Millisecond))
	}
	b.Logf("%s: CPU time of each run %v", name, each)
}

// requirePublished fails unless the entity has committed exactly so many records.
func requirePublished(b *testing.B, stack *harness.Stack, source *odpsim.Source, want int64) {
	b.Helper()
	if got := stack.Read().Checkpoint(source.Name()).Int("seq"); got != want {
		b.Fatalf("%d records were published, want %d", got, want)
	}
}

// deleteTopic frees the disk before the next run.
func deleteTopic(b *testing.B, stack *harness.Stack, name string) {
	_, err := stack.Admin.DeleteTopic(b.Context(), name)
	check(b, err)
}

// leaveCommand leaves a command for the next run.
func leaveCommand(stack *harness.Stack, args ...string) {
	stack.MustRun(append(args, "--yes", "--wait=0")...)
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
