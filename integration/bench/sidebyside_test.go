package bench

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

// These are the connector's defaults.
const (
	pageSize   = 5000
	partitions = 6
)

// rowsByColumns gives each width a similar amount of work.
var rowsByColumns = map[int]int64{10: 2 * million, 60: million, 400: 150_000}

// job is a load or a delta that each program is to publish.
type job struct {
	shape    odpsim.Shape
	columns  int
	gzip     bool
	delta    bool
	settings []string
}

func BenchmarkLoad(b *testing.B) { compareWidths(b, false) }

func BenchmarkDelta(b *testing.B) { compareWidths(b, true) }

func compareWidths(b *testing.B, delta bool) {
	for _, columns := range []int{10, 60, 400} {
		b.Run(fmt.Sprint(columns, "/plain"), job{shape: odpsim.Mixed, columns: columns, delta: delta}.compare)
		b.Run(fmt.Sprint(columns, "/gzip"), job{shape: odpsim.Mixed, columns: columns, delta: delta, gzip: true}.compare)
	}
}

func BenchmarkShape(b *testing.B) {
	for _, shape := range []odpsim.Shape{odpsim.LongText, odpsim.NonLatin, odpsim.MostlyNulls, odpsim.MostlyDecimals, odpsim.Shuffled} {
		b.Run(string(shape), job{shape: shape, columns: 60}.compare)
	}
	// One split keeps the rows in the order in which the peer reads them.
	b.Run("expanded", job{shape: odpsim.Expanded, columns: 60, settings: []string{"EXPAND=to_Item", "SPLITS=1"}}.compare)
	b.Run("log", job{shape: odpsim.Mixed, columns: 60, settings: []string{"MODE=log"}}.compare)
}

// contest is a job with its simulator.
type contest struct {
	job
	sap
	b      *testing.B
	source *odpsim.Source
	// pageCache is the folder of rendered pages.
	pageCache string
	// token precedes the delta.
	token string
}

// compare runs the connector and its rivals in turns. A first run of the connector, which is not counted,
// has the pages rendered and gives the records that the others must publish.
func (j job) compare(b *testing.B) {
	rows := scaled(rowsByColumns[j.columns])
	switches := odpsim.Switches{NoGzip: !j.gzip, ServerPageSize: pageSize}
	c := &contest{job: j, b: b, pageCache: b.TempDir()}
	c.sap = newSAP(b, odpsim.Options{PageCache: c.pageCache, Switches: switches})
	c.source = c.Add(odpsim.Generated(j.shape, j.columns, rows))
	if j.delta {
		c.token = c.source.ForeignInit()
		c.source.Touch(odpsim.Span{Count: rows})
	}
	stack, _ := c.runConnector()
	want := newReference(b, stack, stack.Topic(c.source.Name()), rows)
	deleteTopic(b, stack, stack.Topic(c.source.Name()))

	var connector costs
	rivals := map[string]costs{}
	for range *runs {
		stack, took := c.runConnector()
		deleteTopic(b, stack, stack.Topic(c.source.Name()))
		connector = append(connector, took)
		for _, rival := range j.rivals() {
			rivals[rival.name] = append(rivals[rival.name], c.runRival(stack, want, rival))
		}
	}
	connector.report(b, "connector", rows)
	for name, took := range rivals {
		took.report(b, name, rows)
		if name == floor.name {
			b.ReportMetric(connector.cpuSeconds()/took.cpuSeconds(), "x-floor-cpu")
		} else {
			b.ReportMetric(took.cpuSeconds()/connector.cpuSeconds(), "x-"+name)
		}
	}
}

func (c *contest) runConnector() (*harness.Stack, cost) {
	stack := c.newStack(c.b)
	stack.SetEntity(c.source.Name(), c.settings...)
	if c.delta {
		leaveCommand(stack, "adopt", c.source.Name(), "--token", c.token)
	} else {
		c.source.ForeignTerminate()
	}
	preload(c.b, c.pageCache)
	took := measureCommand(c.b, stack, "run", "--once")
	requirePublished(c.b, stack, c.source, c.source.Len())
	return stack, took
}

// runRival gives a program a topic like the connector's, and checks what it writes there.
func (c *contest) runRival(stack *harness.Stack, want *reference, rival rival) cost {
	topic := stack.Name + "." + rival.name
	_, err := stack.Admin.CreateTopic(c.b.Context(), partitions, -1, map[string]*string{"cleanup.policy": new("compact")}, topic)
	check(c.b, err)
	defer deleteTopic(c.b, stack, topic)
	// The broker answers the creation a moment before it serves the topic, and the floor gives up at once.
	stack.Eventually(func() error {
		ends, err := stack.Admin.ListEndOffsets(c.b.Context(), topic)
		if err == nil && len(ends[topic]) < partitions {
			err = fmt.Errorf("%s has %d partitions", topic, len(ends[topic]))
		}
		return cmp.Or(err, ends.Error())
	})
	took := rival.run(c, stack, want, topic)
	if digest(stack, topic, nil) != want.digest {
		c.b.Fatalf("%s: its records differ from the connector's", rival.name)
	}
	return took
}
