// Package examples runs each example against a real `jetcount serve`.
package examples

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

const topTwo = "be 2\nto 2\n"

func TestMain(m *testing.M) { proctest.Main(m) }

// againstServer runs a command with NATS_URL set to a new server, and returns its output.
func againstServer(t *testing.T, name string, args ...string) string {
	t.Helper()
	url, _ := proctest.Start(t, "serve", "--data", t.TempDir(), "--port", "-1", "--http", "off").Ready()
	cmd := exec.Command(name, args...)
	// The nats CLI would otherwise load the developer's own context.
	cmd.Env = slices.Concat(proctest.Command().Env, []string{"NATS_URL=" + url, "XDG_CONFIG_HOME=" + t.TempDir()})
	result := proctest.StartCommand(t, cmd).Wait()
	if result.Code != 0 {
		t.Fatalf("exit code %d\n%s", result.Code, result.Stderr)
	}
	return result.Stdout
}

func require(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skipf("NOT TESTED: %s is not on PATH", program)
	} else if err != nil {
		t.Fatal(err)
	}
}

func TestShell(t *testing.T) {
	require(t, "nats")
	replies := json.NewDecoder(strings.NewReader(againstServer(t, "sh", "shell/wordcount.sh")))
	for _, want := range [][]client.WordCount{{{Word: "be", Count: 2}, {Word: "to", Count: 2}}, {{Word: "not", Count: 1}}} {
		var got client.Counts
		natstest.Check(t, replies.Decode(&got))
		if !slices.Equal(got.Words, want) {
			t.Errorf("got %v, want %v", got.Words, want)
		}
	}
}

func TestPython(t *testing.T) {
	require(t, "python3")
	if got := againstServer(t, "python3", "python/wordcount.py"); got != topTwo {
		t.Errorf("got %q, want %q", got, topTwo)
	}
}

// The example is built as a module of its own, where internal packages are out of reach.
func TestGoInAnotherModule(t *testing.T) {
	checkout, err := filepath.Abs("..")
	natstest.Check(t, err)
	module := t.TempDir()
	natstest.Check(t, os.CopyFS(module, os.DirFS("go")))
	// Starting from jetcount's own requirements needs no module that is not in the cache.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		natstest.Check(t, err)
		natstest.Check(t, os.WriteFile(filepath.Join(module, name), content, 0o600))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/app", "-require=github.com/jetcount/jetcount@v0.0.0", "-replace=github.com/jetcount/jetcount=" + checkout},
		{"build", "-buildvcs=false", "-o", "app.exe", "."},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = module, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}
	if got := againstServer(t, filepath.Join(module, "app.exe")); got != topTwo {
		t.Errorf("got %q, want %q", got, topTwo)
	}
}
