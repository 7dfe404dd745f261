package bench

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

// BenchmarkSchema prints the schemas of one set, and of all, from 10 MB of metadata.
func BenchmarkSchema(b *testing.B) {
	server := newSAP(b, odpsim.Options{})
	add := func(i int) *odpsim.Source {
		spec := odpsim.Journal(0)
		spec.Name, spec.Set = "e"+strconv.Itoa(i), "FactsOfZE"+strconv.Itoa(i)
		return server.Add(spec)
	}
	first := add(0)
	for i := 1; len(first.Metadata()) < 10*megabyte; {
		for range 50 {
			add(i)
			i++
		}
	}
	path := filepath.Join(b.TempDir(), "metadata.xml")
	check(b, os.WriteFile(path, first.Metadata(), 0o600))
	stack := server.newStack(b)
	b.Run("one", func(b *testing.B) { reportCommand(b, stack, "schema", "--metadata", path, first.Set()) })
	b.Run("all", func(b *testing.B) { reportCommand(b, stack, "schema", "--metadata", path, "--json") })
}

func reportCommand(b *testing.B, stack *harness.Stack, args ...string) {
	var took costs
	for range *runs {
		took = append(took, measureCommand(b, stack, args...))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.seconds(), "s")
	b.ReportMetric(took.cpuSeconds(), "cpu-s")
}

// BenchmarkTail prints a topic of 60 columns into a pipe.
func BenchmarkTail(b *testing.B) {
	rows := scaled(million)
	server := newSAP(b, odpsim.Options{Switches: odpsim.Switches{NoGzip: true}})
	source := server.Add(odpsim.Generated(odpsim.Mixed, 60, rows))
	stack := server.newStack(b)
	measureCommand(b, stack, "run", "--once")
	const script = `(($("$0" tail "$1" --no-follow | wc -l) == $2))`
	var took costs
	for range *runs {
		took = append(took, measure(b, stack.With(), "bash", "-c", script, harness.Binary(b), source.Name(), strconv.FormatInt(rows, 10)))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(rows)/took.seconds(), "records/s")
	b.ReportMetric(float64(rows)/took.cpuSeconds(), "records/cpu-s")
}
