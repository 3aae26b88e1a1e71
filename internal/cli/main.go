// Package cli is jetcount's command line: flags in, roles wired together, results out.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/jetcount/jetcount/internal/output"
)

const (
	exitFailure = 1
	exitUsage   = 2
	// lastMoment lets a clean-up that is nearly done finish after the second interrupt.
	lastMoment = 250 * time.Millisecond
)

var (
	errInterrupted = errors.New("interrupted")
	errClosedPipe  = errors.New("the reader of the output has gone")
)

// A usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

// An app is what all commands share.
type app struct {
	console    *output.Console
	job        string
	connection connectionFlags
	// running is set once the command line has been understood.
	running bool
}

// Main runs the command in os.Args, and returns the exit code.
func Main(version string) int {
	a := &app{console: output.NewConsole(os.Stderr)}
	root := a.rootCommand()
	addShellCommands(root)
	if build, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, build.Main.Version)
	}
	root.Version = cmp.Or(version, "unknown")

	command, err := root.ExecuteContextC(interruptible())
	if err == nil || errors.Is(err, errClosedPipe) {
		return 0
	}
	a.say(err.Error())
	if _, misused := errors.AsType[usageError](err); misused || !a.running {
		a.console.Say(fmt.Sprintf("See `%s --help`.", command.CommandPath()))
		return exitUsage
	}
	return exitFailure
}

// say prints an error or a notice.
func (a *app) say(message string) { a.console.Say("jetcount: " + message) }

// interruptible returns a context that the first interrupt ends. The second ends the process.
func interruptible() context.Context {
	// A write to a closed pipe then fails rather than kills, so clean-ups still run.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		<-signals
		cancel(errInterrupted)
		<-signals
		time.Sleep(lastMoment)
		os.Exit(exitFailure)
	}()
	return ctx
}

// untilInterrupted leaves run behind when ctx ends. It is for work that may be
// blocked on stdin or stdout, in a process that is about to exit.
func untilInterrupted(ctx context.Context, run func() error) error {
	done := make(chan error, 1)
	go func() { done <- run() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// blame replaces an error that only echoes ctx's end with the reason for it.
func blame(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// stdout is os.Stdout with errors that say what happened.
type stdout struct{}

func (stdout) Write(data []byte) (int, error) {
	const windowsPipeClosing = syscall.Errno(232)
	n, err := os.Stdout.Write(data)
	if errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && errors.Is(err, windowsPipeClosing) {
		return n, errClosedPipe
	}
	return n, adviseOnFullDisk(err)
}

func adviseOnFullDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("%w; free some space, or write the output to another disk", err)
	}
	return err
}

func printer(format output.Format) *output.Printer {
	return output.NewPrinter(stdout{}, output.IsTerminal(os.Stdout), format)
}
