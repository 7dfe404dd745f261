package harness

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const reportedOutput = 16 << 10

var (
	crash        = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )`)
	peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
)

// Process is a running or ended odp-kafka.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr output
	done           chan struct{}
	// endExpected says that the test has asked for the process's end, or waited for it.
	endExpected atomic.Bool
	peakRSS     atomic.Int64
}

// Result is what an ended process left.
type Result struct {
	// Status is the exit status, or -1 after a signal.
	Status         int
	Stdout, Stderr string
}

func startProcess(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, done: make(chan struct{})}
	command.Stdout, command.Stderr = &p.stdout, &p.stderr
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = command.Wait() // ProcessState has the outcome
		close(p.done)
	}()
	go p.watchMemory()
	t.Cleanup(p.finish)
	return p
}

func (p *Process) String() string {
	return fmt.Sprintf("odp-kafka %s (pid %d)", strings.Join(p.command.Args[1:], " "), p.command.Process.Pid)
}

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the log so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// AwaitOutput waits until either stream matches a regular expression, and returns the match and its groups.
func (p *Process) AwaitOutput(pattern string) (match []string) {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	Eventually(p.t, func() error {
		exited := p.Exited()
		if match = wanted.FindStringSubmatch(p.Stdout() + "\n" + p.Stderr()); match != nil {
			return nil
		}
		if exited {
			p.t.Fatalf("%v ended without printing %q", p, pattern)
		}
		return fmt.Errorf("%v has not printed %q", p, pattern)
	})
	return match
}

// Wait waits for the process to end, for as long as [Patience].
func (p *Process) Wait() Result {
	p.t.Helper()
	return p.WaitUpTo(Patience)
}

// WaitUpTo is Wait for long jobs.
func (p *Process) WaitUpTo(limit time.Duration) Result {
	p.t.Helper()
	p.endExpected.Store(true)
	select {
	case <-p.done:
	case <-time.After(limit):
		// On SIGQUIT Go prints where each goroutine is stuck.
		if p.command.Process.Signal(syscall.SIGQUIT) == nil {
			select {
			case <-p.done:
			case <-time.After(5 * time.Second):
			}
		}
		p.t.Fatalf("%v did not end within %v", p, limit)
	}
	return Result{p.command.ProcessState.ExitCode(), p.Stdout(), p.Stderr()}
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	p.endExpected.Store(true)
	_ = p.command.Process.Kill() // it may have ended already
	<-p.done
}

// Terminate sends SIGTERM and waits for the end. Windows has no such signal, so there it skips the test.
func (p *Process) Terminate() Result {
	p.t.Helper()
	if runtime.GOOS == "windows" {
		p.t.Skip("Windows has no SIGTERM")
	}
	if err := p.command.Process.Signal(syscall.SIGTERM); err != nil {
		p.t.Fatalf("terminate %v: %v", p, err)
	}
	return p.Wait()
}

// Freeze sends SIGSTOP.
func (p *Process) Freeze() {
	p.t.Helper()
	p.control((*process.Process).Suspend)
}

// Thaw sends SIGCONT.
func (p *Process) Thaw() {
	p.t.Helper()
	p.control((*process.Process).Resume)
}

func (p *Process) control(act func(*process.Process) error) {
	p.t.Helper()
	if p.Exited() {
		p.t.Fatalf("%v has ended: %v", p, p.command.ProcessState)
	}
	if err := act(&process.Process{Pid: int32(p.command.Process.Pid)}); err != nil {
		p.t.Fatalf("%v: %v", p, err)
	}
}

// CPUTime returns the user and system time used so far.
func (p *Process) CPUTime() (used time.Duration) {
	p.t.Helper()
	if p.Exited() {
		return p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()
	}
	p.control(func(running *process.Process) error {
		times, err := running.Times()
		if err == nil {
			used = time.Duration((times.User + times.System) * float64(time.Second))
		}
		return err
	})
	return used
}

// PeakRSS returns the most bytes that were resident, up to the last 25 ms. It is 0 on systems other than Linux.
func (p *Process) PeakRSS() int64 { return p.peakRSS.Load() }

// watchMemory polls, because the figure in the exit status starts from the peak of the test process that forked it.
func (p *Process) watchMemory() {
	path := fmt.Sprintf("/proc/%d/status", p.command.Process.Pid)
	for !p.Exited() {
		status, _ := os.ReadFile(path)
		match := peakResident.FindSubmatch(status)
		if match == nil {
			return
		}
		kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
		p.peakRSS.Store(kilobytes << 10)
		time.Sleep(25 * time.Millisecond)
	}
}

func (p *Process) finish() {
	p.Kill()
	log := p.Stderr()
	if at := crash.FindStringIndex(log); at != nil {
		p.t.Errorf("%v crashed or raced:\n%.*s", p, reportedOutput, log[at[0]:])
	}
	if p.t.Failed() {
		p.t.Logf("%v: %v\n%s%s", p, p.command.ProcessState, excerpt("stdout", p.Stdout()), excerpt("stderr", log))
	}
}

func excerpt(stream, text string) string {
	if text == "" {
		return ""
	}
	if len(text) > reportedOutput {
		text = text[:reportedOutput/2] + "\n[...]\n" + text[len(text)-reportedOutput/2:]
	}
	return "--- " + stream + "\n" + text
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
