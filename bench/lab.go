package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jetcount/jetcount/bench/corpus"
)

// rowLimit ends a row that hangs, so that the others still run.
const rowLimit = 15 * time.Minute

// A lab is what all rows share: the options, the binaries and the inputs.
type lab struct {
	options
	inputs map[string]input // by path
}

func newLab(ctx context.Context, o options) (*lab, error) {
	if _, err := os.Stat("peers"); err != nil {
		return nil, errors.New("the benchmark builds its peers from its own directory; run `go -C bench run .` in a clone")
	}
	log.Printf("Building in %s. The first run also compiles DuckDB and makes the inputs.", o.dir)
	l := &lab{options: o, inputs: map[string]input{}}
	builds := [][]string{{"go", "build", "-o", l.binary("") + "/", "./measure", "./peers/...", "github.com/nats-io/nats-server/v2"}}
	if l.jetcount == "" {
		l.jetcount = l.binary("jetcount")
		builds = append(builds, []string{"go", "-C", "..", "build", "-o", l.jetcount, "./cmd/jetcount"})
	}
	for _, build := range builds {
		if _, err := output(ctx, build...); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *lab) binary(name string) string { return filepath.Join(l.dir, "bin", name) }

// scaled applies -scale to a number of lines or samples.
func (l *lab) scaled(n int) int { return max(int(float64(n)*l.scale), 5) }

// describe returns the date, the hardware and the versions.
func (l *lab) describe(ctx context.Context) string {
	ask := func(args ...string) string {
		answer, err := output(ctx, args...)
		if err != nil {
			return "unknown"
		}
		return strings.TrimSpace(answer)
	}
	version := func(module string) string { return ask("go", "list", "-m", "-f", "{{.Version}}", module) }
	return fmt.Sprintf("%s. %s, %d cores, %.0f GiB, %s. %s, %s, nats-server %s, DuckDB %s. Scale %g; runs of each side: %d.\n\n",
		time.Now().Format(time.DateOnly), procField("/proc/cpuinfo", "model name"), runtime.NumCPU(),
		float64(procBytes("/proc/meminfo", "MemTotal"))/(1<<30), ask("uname", "-sm"),
		ask(l.jetcount, "--version"), runtime.Version(), version("github.com/nats-io/nats-server/v2"), ask(l.binary("duckdb"), "-version"), l.scale, l.runs)
}

// An input is a file of text and what a right count of it adds up to.
type input struct {
	path string
	size int64
	want fingerprint
}

// input returns a corpus at a multiple of the run's size. The file is in the page cache.
func (l *lab) input(c corpus.Corpus, multiple float64) (input, error) {
	path, err := c.File(filepath.Join(l.dir, "inputs"), l.scale*multiple)
	if err != nil {
		return input{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return input{}, err
	}
	defer file.Close()
	in, known := l.inputs[path]
	if in.size, err = io.Copy(io.Discard, file); err == nil && !known {
		in.path = path
		in.want, err = fingerprintText(path)
	}
	if err == nil {
		l.inputs[path] = in
	}
	syscall.Sync() // a new file's write-back would otherwise slow the first run
	return in, err
}

// A trial owns a scratch directory, and the processes and connections started for it.
type trial struct {
	*lab
	scratch  string
	cleanups []func()
}

// within gives work a trial of its own, and clears it away afterwards.
func (l *lab) within(work func(*trial) error) error {
	scratch, err := os.MkdirTemp(l.dir, "run-")
	if err != nil {
		return err
	}
	t := &trial{lab: l, scratch: scratch}
	err = work(t)
	if err != nil {
		err = errors.Join(err, t.complaints())
	}
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	defer syscall.Sync() // the next trial should not pay for this one's writes
	return errors.Join(err, os.RemoveAll(scratch))
}

func (l *lab) try(ctx context.Context, r row) outcome {
	ctx, cancel := context.WithTimeout(ctx, rowLimit)
	defer cancel()
	o := outcome{row: r}
	o.err = l.within(func(t *trial) (err error) {
		o.result, err = r.run(ctx, t)
		return err
	})
	return o
}

// fresh makes a step that has a new trial, and so new servers, each time it runs.
func (l *lab) fresh(run func(*trial) (sample, error)) step {
	return func() (s sample, err error) {
		err = l.within(func(t *trial) error {
			s, err = run(t)
			return err
		})
		return s, err
	}
}

func (t *trial) path(name string) string { return filepath.Join(t.scratch, name) }

func (t *trial) atEnd(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }

// complaints returns the ends of the logs of the trial's processes.
func (t *trial) complaints() (all error) {
	logs, _ := filepath.Glob(t.path("*.log")) // none is no worse than unreadable
	for _, path := range logs {
		if text, _ := os.ReadFile(path); len(text) > 0 {
			all = errors.Join(all, fmt.Errorf("%s ends: %s", filepath.Base(path), tail(text)))
		}
	}
	return all
}
