//go:build linux

// Package faults tests jetcount as real processes on a three-node NATS cluster.
// docs/testing.md describes what is injected and what is checked.
package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/proctest"
)

var (
	faultsFlag = flag.Int("faults", 0, "inject at least this many faults; 0 is the short run, with every kind once")
	seedFlag   = flag.Uint64("seed", 0, "the seed of the faults' plan; 0 picks one")
	removeFlag = flag.String("remove", "", "build jetcount without these safeguards, to see the test fail: guard, or guard,chain")
)

// safeguards are the edits that -remove makes to a copy of the source.
var safeguards = map[string]struct{ file, old, new string }{
	"guard": {
		"../ledger/lane.go",
		"stream.StoreAfter(ctx, l.ledger.JS, l.ledger.Job.SubjectOf(job.Commits, l.Lane), record.Encode(&next), l.Sequence)",
		"stream.Store(ctx, l.ledger.JS, l.ledger.Job.SubjectOf(job.Commits, l.Lane), record.Encode(&next))",
	},
	"chain": {"../partition/partition.go", "if commit.Previous != lane.Commit {", "if false {"},
}

func TestMain(m *testing.M) {
	flag.Parse()
	if *removeFlag != "" {
		dir, err := os.MkdirTemp("", "jetcount-overlay-")
		if err != nil {
			log.Fatal(err)
		}
		overlay, err := writeOverlay(dir, strings.Split(*removeFlag, ","))
		if err == nil {
			err = os.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -overlay="+overlay)
		}
		if err != nil {
			log.Fatal(err)
		}
		log.Printf("building jetcount with the edits in %s", dir)
	}
	proctest.Main(m)
}

// writeOverlay writes the source without the named safeguards to dir, and returns the file for go build's -overlay.
func writeOverlay(dir string, names []string) (string, error) {
	replace := map[string]string{}
	for _, name := range names {
		edit, known := safeguards[name]
		if !known {
			return "", fmt.Errorf("-remove %s: use guard, or guard,chain", name)
		}
		source, err := os.ReadFile(edit.file)
		if err != nil {
			return "", err
		}
		if strings.Count(string(source), edit.old) != 1 {
			return "", fmt.Errorf("%s no longer has the %s as written here; update safeguards", edit.file, name)
		}
		replace[edit.file] = filepath.Join(dir, name+".go")
		if err := os.WriteFile(replace[edit.file], []byte(strings.Replace(string(source), edit.old, edit.new, 1)), 0o600); err != nil {
			return "", err
		}
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, overlay, 0o600)
}

// TestSafeguardsCanBeRemoved keeps -remove in step with the source.
func TestSafeguardsCanBeRemoved(t *testing.T) {
	if _, err := writeOverlay(t.TempDir(), []string{"guard", "chain"}); err != nil {
		t.Fatal(err)
	}
}

// buildServer builds the nats-server that go.mod pins.
func buildServer(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "nats-server")
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
		t.Fatalf("build nats-server: %v\n%s", err, out)
	}
	return binary
}
