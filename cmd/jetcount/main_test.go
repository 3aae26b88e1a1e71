// These tests run the built binary as a user would.
package main_test

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

// write makes a file in a new directory.
func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	natstest.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func run(t *testing.T, stdin string, args ...string) proctest.Result {
	t.Helper()
	return proctest.Run(t, strings.NewReader(stdin), args...)
}

// wantOutput checks that a command succeeded and printed exactly stdout.
func wantOutput(t *testing.T, result proctest.Result, stdout string) {
	t.Helper()
	if result.Code != 0 || result.Stdout != stdout {
		t.Errorf("exit code %d and output %.300q, want 0 and %.300q\n%s", result.Code, result.Stdout, stdout, result.Stderr)
	}
}

// wantMessage checks a command's exit code, and that stderr has each of parts.
func wantMessage(t *testing.T, result proctest.Result, code int, parts ...string) {
	t.Helper()
	if result.Code != code {
		t.Errorf("exit code %d, want %d\n%s", result.Code, code, result.Stderr)
	}
	wantText(t, result.Stderr, parts...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("%s holds %v (%v), want nothing", dir, entries, err)
	}
}

// busyPort returns a loopback port that is taken until release is called.
func busyPort(t *testing.T) (port string, release func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	natstest.Check(t, err)
	release = func() { _ = listener.Close() }
	t.Cleanup(release)
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port, release
}

// vacantURL returns a loopback URL where nothing listens.
func vacantURL(t *testing.T) string {
	t.Helper()
	port, release := busyPort(t)
	release()
	return "nats://127.0.0.1:" + port
}

// serveArgs keeps serve off the default ports. Later flags win.
func serveArgs(dir string, flags ...string) []string {
	return append([]string{"serve", "--data", dir, "--port", "-1", "--http", "off"}, flags...)
}

// A service is a running jetcount serve.
type service struct {
	*proctest.Process
	t         *testing.T
	dir       string
	url, http string
}

func serve(t *testing.T, flags ...string) *service {
	t.Helper()
	s := &service{t: t, dir: t.TempDir()}
	s.start(flags...)
	return s
}

// start starts the service, on the port that it had before, if any.
func (s *service) start(flags ...string) {
	s.t.Helper()
	if s.url != "" {
		flags = slices.Concat(flags, []string{"--port", s.url[strings.LastIndex(s.url, ":")+1:]})
	}
	s.Process = proctest.Start(s.t, serveArgs(s.dir, flags...)...)
	s.url, s.http = s.Ready()
}

func (s *service) run(stdin string, args ...string) proctest.Result {
	s.t.Helper()
	return run(s.t, stdin, append([]string{"--server", s.url}, args...)...)
}

func (s *service) dial(options ...nats.Option) *nats.Conn {
	s.t.Helper()
	nc, err := nats.Connect(s.url, options...)
	natstest.Check(s.t, err)
	s.t.Cleanup(nc.Close)
	return nc
}
