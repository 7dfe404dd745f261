package harness

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestChild is not a test: it is the process that the tests below start.
func TestChild(t *testing.T) {
	text := os.Getenv("HARNESS_CHILD_PRINTS")
	if text == "" {
		t.Skip("runs only as a child process")
	}
	ballast := slices.Repeat([]byte{1}, 32<<20)
	fmt.Fprintln(os.Stderr, text)
	time.Sleep(Patience)
	runtime.KeepAlive(ballast)
}

func startChild(t testing.TB, prints string) *Process {
	command := exec.Command(os.Args[0], "-test.run=^TestChild$")
	command.Env = append(os.Environ(), "HARNESS_CHILD_PRINTS="+prints, "TMPDIR="+t.TempDir())
	child := startProcess(t, command)
	child.AwaitOutput(prints)
	return child
}

func TestProcessIsFrozenMeasuredAndEnded(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	child := startChild(t, "ready")
	awaitFrozen := func(want bool) {
		Eventually(t, func() error {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", child.command.Process.Pid))
			if err == nil && strings.Contains(string(status), "T (stopped)") != want {
				err = fmt.Errorf("frozen is not %t", want)
			}
			return err
		})
	}
	child.Freeze()
	awaitFrozen(true)
	child.Thaw()
	awaitFrozen(false)
	Eventually(t, func() error {
		if child.PeakRSS() < 32<<20 {
			return fmt.Errorf("peak of %d bytes", child.PeakRSS())
		}
		return nil
	})
	running := child.CPUTime()
	if result := child.Terminate(); result.Status != -1 || child.CPUTime() == 0 || child.CPUTime() < running {
		t.Errorf("got %+v, with CPU times %v and then %v", result, running, child.CPUTime())
	}
}

// complaints takes the place of a test that is meant to fail.
type complaints struct {
	testing.TB
	count int
}

func (c *complaints) Errorf(string, ...any) { c.count++ }

func TestRaceInChildFailsTheTest(t *testing.T) {
	var victim complaints
	t.Run("victim", func(t *testing.T) {
		victim.TB = t
		startChild(&victim, "WARNING: DATA RACE")
	})
	if victim.count != 1 {
		t.Errorf("got %d complaints, want 1", victim.count)
	}
}
