//go:build compose

package deploy

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/natstest"
)

// output runs a command to its end, which must be a success, and returns its stdout.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func docker(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, exec.Command("docker", args...))
}

// importGoImage makes a stand-in for the golang image, so that nothing is pulled. It holds this
// machine's toolchain, and the modules and compiled packages that the Dockerfile's builds need.
func importGoImage(t *testing.T, name string) {
	t.Helper()
	goEnv := func(name string) string { return output(t, exec.Command("go", "env", name)) }
	root, cache := goEnv("GOROOT"), goEnv("GOCACHE")
	paths := []string{"/etc/ssl/certs/ca-certificates.crt"}
	for _, part := range []string{"VERSION", "go.env", "bin/go", "lib", "pkg", "src"} {
		paths = append(paths, filepath.Join(root, part))
	}
	for _, module := range dependencies(t, "{{with .Module}}{{if not .Main}}{{.Dir}}\n{{.GoMod}}{{end}}{{end}}") {
		if base, isMod := strings.CutSuffix(module, ".mod"); isMod {
			paths = append(paths, base+".ziphash")
		}
		paths = append(paths, module)
	}
	paths = append(paths, withCacheEntries(t, cache, dependencies(t, "{{.Export}}"))...)

	archive := filepath.Join(t.TempDir(), "go.tar")
	pack := exec.Command("tar", "--create", "--dereference", "--file", archive, "--exclude=*_test.go", "--exclude=testdata",
		"--exclude="+filepath.Join(root, "src/cmd"), "--files-from=-", "--no-recursion", "/tmp")
	pack.Stdin = strings.NewReader(strings.Join(paths, "\n"))
	output(t, pack)
	environment := "ENV GOPROXY=off PATH=" + filepath.Join(root, "bin") + " GOCACHE=" + cache + " GOMODCACHE=" + goEnv("GOMODCACHE")
	docker(t, "import", "--change", environment, "--change", "LABEL "+name+"=", archive, name)
	t.Cleanup(func() {
		// The label finds the build stage's layers, which have no name.
		docker(t, "image", "prune", "--all", "--force", "--filter", "label="+name)
	})
}

// dependencies compiles what the Dockerfile does, and returns the distinct lines of a `go list` format.
func dependencies(t *testing.T, format string) []string {
	t.Helper()
	list := exec.Command("go", "list", "-deps", "-export", "-trimpath", "-buildvcs=false", "-f", format, "../cmd/jetcount", "github.com/nats-io/nats-server/v2")
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	lines := strings.FieldsFunc(output(t, list), func(r rune) bool { return r == '\n' })
	slices.Sort(lines)
	return slices.Compact(lines)
}

// withCacheEntries adds to some sorted files of the build cache the entries that lead to them.
// An entry reads "v1 ACTION OUTPUT SIZE TIME". One that is missed only costs a compilation.
func withCacheEntries(t *testing.T, cache string, outputs []string) []string {
	t.Helper()
	entries, err := filepath.Glob(filepath.Join(cache, "*", "*-a"))
	natstest.Check(t, err)
	return append(slices.DeleteFunc(entries, func(entry string) bool {
		text, _ := os.ReadFile(entry)
		fields := strings.Fields(string(text))
		if len(fields) < 3 {
			return true
		}
		_, needed := slices.BinarySearch(outputs, filepath.Join(cache, fields[2][:2], fields[2]+"-d"))
		return !needed
	}), outputs...)
}
