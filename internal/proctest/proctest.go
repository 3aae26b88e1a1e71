// Package proctest builds jetcount once for a test binary, and runs it as real processes.
package proctest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience is how long a process may take over something that should happen at once.
const patience = 90 * time.Second

var binary string

// Main builds jetcount, runs the tests and removes the binary. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "proctest-")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "jetcount.exe") // Windows needs the extension, and the others do not mind it
	code := 1
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/jetcount/jetcount/cmd/jetcount").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build jetcount: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// Command returns a jetcount command that inherits no JETCOUNT_* or NATS_* variable.
// The caller may set its directory, input and output, and add to its environment.
func Command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "JETCOUNT_") || strings.HasPrefix(entry, "NATS_")
	})
	return cmd
}

// A Process is a running command, which is killed when its test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

// A Result is what a process left.
type Result struct {
	Code           int // -1 if a signal ended it
	Stdout, Stderr string
}

// Start starts jetcount.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return StartCommand(t, Command(args...))
}

// StartCommand starts any command, and records the outputs that the caller has not set.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the exit code says it all
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Run runs jetcount to its end. stdin may be nil.
func Run(t testing.TB, stdin io.Reader, args ...string) Result {
	t.Helper()
	cmd := Command(args...)
	cmd.Stdin = stdin
	return StartCommand(t, cmd).Wait()
}

// Output runs jetcount, fails the test unless it succeeds, and returns its stdout.
func Output(t testing.TB, args ...string) string {
	t.Helper()
	result := Run(t, nil, args...)
	if result.Code != 0 {
		t.Fatalf("jetcount %s: exit code %d\n%s", strings.Join(args, " "), result.Code, result.Stderr)
	}
	return result.Stdout
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v did not end\n%s", p.cmd.Args, p.Stderr())
	}
	return Result{p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.Stderr()}
}

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Stop interrupts the process and waits for it to end.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(os.Interrupt)
	return p.Wait()
}

// Stderr returns what the process has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Await waits until stderr matches a regular expression, and returns the match and its groups.
func (p *Process) Await(pattern string) []string {
	p.t.Helper()
	expression, deadline := regexp.MustCompile(pattern), time.After(patience)
	for over := false; ; {
		if match := expression.FindStringSubmatch(p.Stderr()); match != nil {
			return match
		}
		if over {
			p.t.Fatalf("%v never logged %q\n%s", p.cmd.Args, pattern, p.Stderr())
		}
		select {
		case <-p.exited:
			over = true
		case <-deadline:
			over = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Ready waits until a long-running role is up, and returns its NATS URL and its HTTP URL, if it has one.
func (p *Process) Ready() (natsURL, httpURL string) {
	p.t.Helper()
	match := p.Await(`\tready\t\{"nats": "([^"]*)"(?:, "http": "([^"]*)")?.*\n`)
	return match[1], match[2]
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
