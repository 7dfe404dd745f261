package integration

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
)

func TestDemoShowsALoadThenChangesAndServesOtherCommands(t *testing.T) {
	t.Parallel()
	s := harness.New(t, harness.OnFakes())
	demo := s.With("SAP_URL=ignored").Start("demo")
	demo.AwaitOutput(`(?s)sap\.journal +loaded +5000 rows in all.*load is complete.*updated .*→`)
	if page, err := harness.Get(demo.AwaitOutput(`status page is at (\S+)\. `)[1] + "/status"); err != nil || !strings.Contains(page, "streaming") {
		t.Errorf("status: %v\n%s", err, page)
	}

	settings := filepath.Join(t.TempDir(), "demo.env")
	writeFile(t, settings, demo.AwaitOutput(`(?m)(^[A-Z_]+=.*\n)+`)[0])
	tail := s.With("ODP_NAME=", "KAFKA_BROKERS=", "SCHEMA_REGISTRY_URL=").MustRun("tail", "customers", "--max", "3", "--env-file", settings)
	if strings.Count(tail.Stdout, `"__op":"r"`) != 3 {
		t.Errorf("tail printed:\n%s", tail.Stdout)
	}
	if result := demo.Terminate(); result.Status != 0 {
		t.Errorf("exit status %d", result.Status)
	}
	s.MustRun("demo", "--duration", "100ms")
}
