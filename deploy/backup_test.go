package deploy

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

// backup runs backup.sh, and checks its exit code and that it says something.
func backup(t *testing.T, c cluster, code int, says string, args ...string) {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"backup.sh"}, args...)...)
	cmd.Env = proctest.Command().Env
	// The nats CLI would otherwise load the developer's own context.
	cmd.Env = append(cmd.Env, "NATS_URL="+c.url(), "XDG_CONFIG_HOME="+t.TempDir())
	if result := proctest.StartCommand(t, cmd).Wait(); result.Code != code || !strings.Contains(result.Stderr, says) {
		t.Fatalf("backup.sh %v: exit code %d, want %d and %q\n%s%s", args, result.Code, code, says, result.Stdout, result.Stderr)
	}
}

// The backup has checkpoints, trimmed streams, input that is not yet counted, and files' marks.
func TestBackupRestoresOnAnotherCluster(t *testing.T) {
	require(t, "nats")
	old, counts, directory := startCluster(t, "open.conf"), tally{}, filepath.Join(t.TempDir(), "backup")
	js := connect(t, old.url())
	j, _, err := job.Create(t.Context(), js, job.Settings{Replicas: 3, Limits: job.Limits{Lanes: 2, CheckpointFloor: 64 << 10}})
	natstest.Check(t, err)
	_, _, err = job.Create(t.Context(), js, job.Settings{Name: "default_other"})
	natstest.Check(t, err)
	workers := startWorkers(t, "--server", old.url())
	counted := counts.file(t, "counted", 100_000)
	proctest.Output(t, "publish", "--server", old.url(), "--wait", counted)
	natstest.Until(t, "the ledger is trimmed", func() bool {
		info, err := ledger.Open(js, j).Info(t.Context(), "")
		return err == nil && info.State.FirstSeq > 1
	})
	for _, worker := range workers {
		worker.Stop()
	}
	waiting := counts.file(t, "waiting", 1000)
	proctest.Output(t, "publish", "--server", old.url(), waiting)

	backup(t, old, 1, "there is no job", "save", "missing", directory)
	backup(t, old, 0, "", "save", "default", directory)
	backup(t, old, 1, "name a new directory", "save", "default", directory)
	backup(t, old, 1, "job default exists", "restore", "default", directory)
	backup(t, old, 1, "no whole backup", "restore", "default_other", directory)

	fresh := startCluster(t, "open.conf")
	backup(t, fresh, 0, "", "restore", "default", directory)
	startWorkers(t, "--server", fresh.url())
	counts.check(t, proctest.Output(t, "export", "--server", fresh.url(), "--wait"))

	proctest.Output(t, "publish", "--server", fresh.url(), "--wait", counted, waiting, counts.file(t, "later", 1000))
	counts.check(t, proctest.Output(t, "export", "--server", fresh.url()))
	proctest.Output(t, "health", "--server", fresh.url())
}
