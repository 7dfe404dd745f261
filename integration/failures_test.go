package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/odp-kafka/odp-kafka/integration/harness"
	"github.com/odp-kafka/odp-kafka/odp/odpsim"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestGuarantee11WrongPasswordIsTriedOnceForAllEntities(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	sources := addStocks(s, 6)
	sources = append(sources, s.Add(odpsim.Customers(10), "MODE=log"))
	const wrong = "wr0ng-secret"
	secret := filepath.Join(t.TempDir(), "password")
	writeFile(t, secret, wrong+"\n")
	s.Set("SAP_PASSWORD=", "SAP_PASSWORD_FILE="+secret)
	connector := s.Start("run")
	for _, source := range sources {
		if failure := s.AwaitStopped(source.Name()); failure.Text("code") != "sap-logon" {
			t.Fatalf("failure %v", failure)
		}
	}
	if tries := s.SAP.Stats().FailedLogons; tries != 1 {
		t.Errorf("the password was tried %d times", tries)
	}
	s.MustRun("resume", "customers")
	s.Eventually(func() error {
		if tries := s.SAP.Stats().FailedLogons; tries != 2 {
			return fmt.Errorf("after resume, the password was tried %d times in all", tries)
		}
		return nil
	})

	writeFile(t, secret, odpsim.DefaultPassword+"\r\n")
	for _, source := range sources {
		s.AwaitLog(source)
	}
	output := connector.Terminate().Stderr
	s.Read().Records(s.Name+"-offsets", func(record *kgo.Record) { output += string(record.Value) })
	if strings.Contains(output, wrong) || strings.Contains(output, odpsim.DefaultPassword) {
		t.Error("a password is in the log or the offsets topic")
	}
}

func TestGuarantee11RequestsAreBoundedAndShareOneSession(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Simulate(odpsim.Options{Switches: odpsim.Switches{Links: odpsim.LinksWrongHost}, Capacity: odpsim.Capacity{PerRequest: 10 * time.Millisecond}})
	sources := addStocks(s, 6)
	s.Set("SAP_MAX_REQUESTS=2", "ODP_PAGE_SIZE=7")
	runOnce(s)
	s.AssertLog(sources[0])
	if stats, metadata := s.SAP.Stats(), s.SAP.Count(odpsim.Metadata); stats.PeakBusy > 2 || stats.Sessions != 1 || metadata != 1 {
		t.Errorf("%d requests at once, %d sessions and %d readings of the metadata; want 2, 1 and 1", stats.PeakBusy, stats.Sessions, metadata)
	}
}

func TestEachMistakeGetsOneClearMessageAndLosesNothing(t *testing.T) {
	t.Parallel()
	setting := func(text string) func(*harness.Stack) func() {
		return func(s *harness.Stack) func() {
			name, _, _ := strings.Cut(text, "=")
			old := s.Setting(name)
			s.Set(text)
			return func() { s.Set(name + "=" + old) }
		}
	}
	inject := func(effect odpsim.Effect) func(*harness.Stack) func() {
		return func(s *harness.Stack) func() {
			return s.SAP.Inject(odpsim.Fault{On: odpsim.Data, Effect: effect}).Clear
		}
	}
	down := func(proxy *harness.Proxy) func() {
		proxy.Down()
		return proxy.Up
	}
	for name, test := range map[string]struct {
		cause func(*harness.Stack) (mend func())
		want  []string
	}{
		"wrong password":  {setting("SAP_PASSWORD=wrong"), []string{"sap-logon", "401"}},
		"unknown service": {setting("ODP_STOCK_SOURCE=NO_SRV/Set"), []string{"unknown-source", "NO_SRV", "ODP_STOCK_SOURCE"}},
		"unknown set":     {setting("ODP_STOCK_SOURCE=ZSIM_SRV/EntityOfZSTOK"), []string{"unknown-source", "EntityOfZSTOCK"}},
		"unknown column":  {setting("ODP_STOCK_SELECT=QTX"), []string{"bad-settings", "QTY"}},
		"logon page":      {inject(odpsim.LogonPage), []string{"sap-logon"}},
		"cut body":        {inject(odpsim.CutBody), []string{"sap-unavailable"}},
		"stalled body": {func(s *harness.Stack) func() {
			mendTimeout, mendStall := setting("SAP_TIMEOUT=1s")(s), inject(odpsim.StalledBody)(s)
			return func() { mendTimeout(); mendStall() }
		}, []string{"sap-unavailable", "1s"}},
		"link to itself": {inject(odpsim.LinkToItself), []string{"sap-protocol", "itself"}},
		"SAP down":       {func(s *harness.Stack) func() { return down(s.ProxySAP()) }, []string{"sap-unavailable", "SAP_URL"}},
		"registry down":  {func(s *harness.Stack) func() { return down(s.ProxyRegistry()) }, []string{"registry-unavailable", "SCHEMA_REGISTRY_URL"}},
		"broker down":    {func(s *harness.Stack) func() { return down(s.ProxyKafka().Proxy) }, []string{"kafka-unavailable", "KAFKA_"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			source := s.Add(stock(odpsim.AfterImages), "MODE=log")
			source.Insert(item("a", 1))
			runOnce(s)
			source.Insert(item("b", 2))
			mend := test.cause(s)
			result := s.Run("run", "--once", "--give-up-after", "500ms")
			_, message, _ := strings.Cut(result.Stderr, "\nodp-kafka: ")
			if result.Status != 1 || strings.Count(message, "\n") != 1 || strings.Count(result.Stderr, "\n") > 4 {
				t.Errorf("exit status %d, want 1 with few words:\n%s", result.Status, result.Stderr)
			}
			for _, text := range test.want {
				if !strings.Contains(message, text) {
					t.Errorf("the message lacks %q: %s", text, message)
				}
			}
			mend()
			runOnce(s)
			assertSpelt(t, s, "r a 1.00 C/1", "c b 2.00 C/1")
		})
	}
}

func TestRunOnceGivesUpOnADeltaThatNeverCommits(t *testing.T) {
	t.Parallel()
	s := harness.New(t, harness.OnFakes())
	source := s.Add(stock(odpsim.AfterImages))
	runOnce(s)
	source.Insert(item("a", 1))
	s.SAP.SetSwitches(odpsim.Switches{ReplayIncludesNewer: true})
	s.FakeKafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: s.Topic("stock"), Err: kerr.InvalidTxnState, Count: -1})
	if result := s.Run("run", "--once", "--give-up-after", "2s"); result.Status != 1 || strings.Contains(result.Stderr, "recovered") {
		t.Errorf("exit status %d:\n%s", result.Status, result.Stderr)
	}
}

func TestStoppedEntityLeavesTheOthersRunning(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(odpsim.Customers(20))
	s.Entity("typo", "NO_SRV/Set")
	s.Start("run")
	s.AwaitStopped("typo")
	s.AwaitPhase("customers", "streaming")
	source.Churn(seeded(1), 10)
	s.AwaitTable(source)
}

func TestOutagesAreWaitedOut(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	source := s.Add(stock(odpsim.BeforeImages), "MODE=log")
	source.Insert(item("a", 1))
	sap, registry, kafka := s.ProxySAP(), s.ProxyRegistry(), s.ProxyKafka()
	s.Start("run")
	s.AwaitPhase("stock", "streaming")
	for i, proxy := range []*harness.Proxy{sap, kafka.Proxy, registry} {
		proxy.Down()
		if proxy == registry {
			source.AddColumn(odpsim.Column{Name: "PLANT", MaxLength: 4})
		}
		source.Insert(item(fmt.Sprint(i), 1))
		s.Eventually(func() error {
			if proxy.TurnedAway() < 2 {
				return errors.New("the outage has not been noticed")
			}
			return nil
		})
		proxy.Up()
		s.AwaitEvents("stock", func(events harness.Events) error {
			if len(events) != i+2 {
				return fmt.Errorf("events %v", events)
			}
			return events.CheckSeq()
		})
	}
}

func TestUnusableScratchFolderIsWaitedOut(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	spec := stock(odpsim.AfterImages)
	spec.Columns = append(spec.Columns, odpsim.Column{Name: "TEXT"})
	source := s.Add(spec)
	for i := range 50 {
		source.Insert(odpsim.Row{"ID": fmt.Sprint(i), "TEXT": strings.Repeat(fmt.Sprint(i%10), 800_000)})
	}
	s.SAP.SetSwitches(odpsim.Switches{NoGzip: true})
	blocked := filepath.Join(t.TempDir(), "scratch")
	if err := os.Mkdir(blocked, 0o700); err != nil {
		t.Fatal(err)
	}
	asked, answer := hold(t, s, odpsim.Fault{On: odpsim.Init})
	connector := s.With("ODP_SCRATCH_DIR=" + blocked).Start("run")
	asked()
	if err := os.Remove(blocked); err != nil {
		t.Fatal(err)
	}
	writeFile(t, blocked, "a file in the folder's place")
	answer()
	connector.AwaitOutput("scratch-unavailable.*ODP_SCRATCH_DIR")
	if err := os.Remove(blocked); err != nil {
		t.Fatal(err)
	}
	s.AwaitPhase("stock", "streaming")
	s.AssertTable(source)
}

func TestCheckpointOfALaterReleaseIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Add(stock(odpsim.AfterImages))
	runOnce(s)
	future := &kgo.Record{Topic: s.Name + "-offsets", Key: []byte("stock"), Value: []byte(`{"version":99}`)}
	if err := s.Client.ProduceSync(t.Context(), future).FirstErr(); err != nil {
		t.Fatal(err)
	}
	if result := s.Run("run", "--once"); result.Status != 1 || !strings.Contains(result.Stderr, "checkpoint-unreadable") {
		t.Errorf("exit status %d:\n%s", result.Status, result.Stderr)
	}
	if version := s.Read().Checkpoint("stock").Int("version"); version != 99 {
		t.Errorf("the checkpoint was overwritten with version %d", version)
	}
}
