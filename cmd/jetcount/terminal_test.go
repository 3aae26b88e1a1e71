//go:build unix

package main_test

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

// A terminal is a pseudo-terminal with a command's output on it.
type terminal struct {
	*proctest.Process
	t        *testing.T
	keyboard *os.File
	mu       sync.Mutex
	shown    []byte
}

// onTerminal starts cmd in a session of its own, with a terminal for stderr and, unless that is set, for stdout.
func onTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	t.Helper()
	keyboard, tty, err := pty.Open()
	natstest.Check(t, err)
	t.Cleanup(func() { _, _ = tty.Close(), keyboard.Close() })
	natstest.Check(t, pty.Setsize(keyboard, &pty.Winsize{Rows: 24, Cols: 100}))
	if cmd.Stderr = tty; cmd.Stdout == nil {
		cmd.Stdout = tty
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	cmd.Env = append(cmd.Env, "TERM=xterm")
	screen := &terminal{Process: proctest.StartCommand(t, cmd), t: t, keyboard: keyboard}
	go func() { _, _ = io.Copy(screen, keyboard) }()
	return screen
}

func (s *terminal) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = append(s.shown, data...)
	return len(data), nil
}

// see waits until a regular expression matches what was written, and returns all that.
func (s *terminal) see(pattern string) (shown string) {
	s.t.Helper()
	expression := regexp.MustCompile(pattern)
	natstest.Until(s.t, "the terminal shows "+pattern, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		shown = string(s.shown)
		return expression.MatchString(shown)
	})
	return shown
}

func send(t *testing.T, to *os.File, text string) {
	t.Helper()
	_, err := to.WriteString(text)
	natstest.Check(t, err)
}

func TestWordsCannotSteerATerminal(t *testing.T) {
	path := write(t, "in", "\x1b]0;title\a \u009b2J 日本 日本\n")
	for format, last := range map[string]string{"table": `\n日本 {16}2\r\n`, "tsv": `日本\t2`, "csv": `日本,2`, "json": `"lines":1`} {
		screen := onTerminal(t, proctest.Command("count", "--format", format, path))
		if shown := screen.see(last); strings.ContainsAny(shown, "\x1b\a\u009b") {
			t.Errorf("%s wrote %q", format, shown)
		}
	}
	onTerminal(t, proctest.Command("count", path)).see(`WORD +COUNT`)
}

func TestProgressShowsOnATerminal(t *testing.T) {
	cmd := proctest.Command("count")
	reader, writer := pipe(t)
	cmd.Stdin = reader
	screen := onTerminal(t, cmd)
	send(t, writer, "hello\n")
	screen.see(`6 B read +\d+ B/s`)
	natstest.Check(t, writer.Close())
	screen.see(`\r +\rWORD`)
}

func TestCountWatch(t *testing.T) {
	cmd, dir := confined(t, "--watch")
	reader, writer := pipe(t)
	var printed strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Env = reader, &printed, append(cmd.Env, "NO_COLOR=1")
	screen := onTerminal(t, cmd)
	screen.see("Nothing is counted yet")
	send(t, writer, "tick tick tock\n")
	screen.see(`tick  2  █+`)
	send(t, screen.keyboard, "3")
	screen.see(`\[5m\] .* since`)
	natstest.Check(t, pty.Setsize(screen.keyboard, &pty.Winsize{Rows: 10, Cols: 20}))
	screen.see(`tick  2  █{11}\r`)
	send(t, screen.keyboard, "q")
	if code := screen.Wait().Code; code != 0 || printed.String() != "tick\t2\ntock\t1\n" {
		t.Errorf("exit code %d and output %q", code, printed.String())
	}
	if shown := screen.see(`\x1b\[\?1049l`); regexp.MustCompile(`\x1b\[[0-9;]*m`).MatchString(shown) {
		t.Errorf("colours despite NO_COLOR: %q", shown)
	}
	send(t, screen.keyboard, "echoed again")
	screen.see("echoed again")
	wantEmpty(t, dir)
}

func TestWatch(t *testing.T) {
	s := serve(t)
	wantMessage(t, s.run("", "watch"), 1, "needs a terminal", "jetcount top")
	onTerminal(t, proctest.Command("watch", "--server", s.url, "--job", "other")).see("no such job")

	screen := onTerminal(t, proctest.Command("watch", "--server", s.url, "--timeout", "300ms"))
	screen.see("jetcount publish")
	wantOutput(t, s.run("hello\n", "publish"), "")
	screen.see(`hello.*█`)
	s.Kill()
	screen.see("no answer for")
	s.start()
	wantOutput(t, s.run("again\n", "publish"), "")
	screen.see(`again.*█`)
	send(t, screen.keyboard, "\x03")
	screen.see(`\x1b\[\?1049lWORD +COUNT\r\nagain +1\r\nhello +1`)
	wantMessage(t, screen.Wait(), 0)
}

func TestWatchKeepsTheCountsOfAJobThatIsDown(t *testing.T) {
	s := serve(t)
	wantOutput(t, s.run("hello hello you\n", "publish", "--wait"), "")
	screen := onTerminal(t, proctest.Command("watch", "--server", s.url))
	screen.see(`hello.*█`)
	s.Kill()
	send(t, screen.keyboard, "q")
	screen.see(`\x1b\[\?1049lWORD +COUNT\r\nhello +2\r\nyou +1\r\njetcount: these counts are from`)
	wantMessage(t, screen.Wait(), 1)
}
