package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// command prepares a process that ends, with its children, when ctx does.
// The user's own jetcount and NATS settings do not reach it.
func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "JETCOUNT_") || strings.HasPrefix(variable, "NATS_")
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// output runs a command and returns what it printed.
func output(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := command(ctx, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, tail(stderr.Bytes()))
	}
	return string(stdout), nil
}

func tail(text []byte) []byte { return bytes.TrimSpace(text[max(len(text)-800, 0):]) }

// process makes a step that times a whole process, whose output goes to the scratch file out.
func (t *trial) process(ctx context.Context, out string, args ...string) step {
	return func() (s sample, err error) {
		report, err := output(ctx, append([]string{t.binary("measure"), t.path(out)}, args...)...)
		if err == nil {
			_, err = fmt.Sscan(report, &s.elapsed, &s.peak)
		}
		return s, err
	}
}

// duckDB makes a step that counts the file at path into the scratch file "theirs".
func (t *trial) duckDB(ctx context.Context, path string) step {
	out := t.path("theirs")
	count := t.process(ctx, "duckdb.stdout", t.binary("duckdb"), path, out)
	return func() (sample, error) {
		// Our old output is emptied outside the timing too.
		if err := os.Remove(out); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return sample{}, err
		}
		return count()
	}
}

// A daemon is a process that runs until it is stopped or its trial ends.
type daemon struct {
	process *os.Process
	exited  chan struct{}
}

func (t *trial) start(ctx context.Context, args ...string) (*daemon, error) {
	logFile, err := os.CreateTemp(t.scratch, filepath.Base(args[0])+"-*.log")
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	cmd := command(ctx, args...)
	cmd.Stdout, cmd.Stderr = logFile, logFile
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	d := &daemon{cmd.Process, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // most are killed, and an early death fails whatever needed the daemon
		close(d.exited)
	}()
	t.atEnd(func() { d.stop(syscall.SIGKILL) })
	return d, nil
}

func (d *daemon) stop(signal syscall.Signal) {
	_ = d.process.Signal(signal) // it may have ended already
	<-d.exited
}

func (d *daemon) resident() int64 { return d.memory("VmRSS") }
func (d *daemon) peak() int64     { return d.memory("VmHWM") }

func (d *daemon) memory(field string) int64 {
	return procBytes(fmt.Sprintf("/proc/%d/status", d.process.Pid), field)
}

// procField returns a value from a file of "name: value" lines.
func procField(path, name string) string {
	text, _ := os.ReadFile(path) // an unreadable file has no fields
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return "unknown " + name
}

// procBytes returns a procField that is in kB, or 0.
func procBytes(path, name string) int64 {
	var kB int64
	_, _ = fmt.Sscan(procField(path, name), &kB)
	return kB << 10
}
