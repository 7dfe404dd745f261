package consumers

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
)

// A short run is over before the optimising compiler pays off.
var lightJVM = []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"}

// cached returns a path in the folder that .ci/install fills.
func cached(t *testing.T, path string) string {
	folder, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(folder, "odp-kafka", path)
}

// javaCommand returns the command line that runs a class of the Maven project.
type javaCommand func(class string, args ...string) []string

func buildJava(t *testing.T) javaCommand {
	java, maven, out := harness.Tool(t, "java"), harness.Tool(t, "mvn"), cached(t, "consumers")
	t.Setenv("MAVEN_OPTS", strings.Join(append(lightJVM, os.Getenv("MAVEN_OPTS")), " "))
	run(t, "", maven, "-B", "-q", "-f", "java", "-Dout="+out)
	jars, err := os.ReadFile(filepath.Join(out, "classpath"))
	if err != nil {
		t.Fatal(err)
	}
	classpath := filepath.Join(out, "classes") + string(filepath.ListSeparator) + string(jars)
	options := []string{"-cp", classpath, "-Djava.io.tmpdir=" + t.TempDir(), "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"}
	return func(class string, args ...string) []string {
		return slices.Concat([]string{java}, lightJVM, options, []string{class}, args)
	}
}

// run returns the output of a program that must succeed.
func run(t *testing.T, input string, line ...string) []byte {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 4*harness.Patience)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", line[0], err, output, &stderr)
	}
	return output
}

// collect runs a consumer, and returns its records by topic or table.
func collect[Record any](t *testing.T, line ...string) (records map[string][]Record) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(run(t, "", line...)))
	decoder.UseNumber()
	if err := decoder.Decode(&records); err != nil {
		t.Fatal(err)
	}
	return records
}
