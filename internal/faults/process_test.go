//go:build linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/jetcount/jetcount/internal/proctest"
)

// A process is a command that is started again and again, with one log.
type process struct {
	lab     *lab
	name    string
	command func() *exec.Cmd
	log     *os.File
	// busy is held by a fault, so that two do not meet in one process.
	busy    sync.Mutex
	current atomic.Pointer[run]
}

// A run is one life of a process.
type run struct {
	*proctest.Process
	cmd   *exec.Cmd
	ended atomic.Bool // by the test
}

func (l *lab) newProcess(name string, command func() *exec.Cmd) *process {
	return &process{lab: l, name: name, command: command, log: l.openLog(name)}
}

// launch starts a run that may end by itself.
func (p *process) launch() *run {
	cmd := p.command()
	cmd.Stdout, cmd.Stderr = p.log, p.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // go test's timeout runs no cleanup
	r := &run{Process: proctest.StartCommand(p.lab.t, cmd), cmd: cmd}
	p.current.Store(r)
	return r
}

// start starts a run that must last until the test ends it.
func (p *process) start() {
	r := p.launch()
	p.lab.running.Go(func() {
		select {
		case <-p.lab.ctx.Done():
		case <-r.Exited():
			p.lab.check(unless(r.ended.Load(), fmt.Sprintf("%s ended by itself (%v)", p.name, r.cmd.ProcessState)))
		}
	})
}

func (p *process) signal(signal syscall.Signal) { p.current.Load().Signal(signal) }

func (p *process) kill() {
	r := p.current.Load()
	r.ended.Store(true)
	r.Kill()
}

// terminate sends SIGTERM, and expects a clean exit.
func (p *process) terminate() {
	r := p.current.Load()
	r.ended.Store(true)
	r.Signal(syscall.SIGTERM)
	p.lab.await(p.name+" has ended", func() error { return unless(r.over(), "it runs on") })
	p.lab.check(unless(r.cmd.ProcessState.Success(), fmt.Sprintf("%s ended on SIGTERM with %v", p.name, r.cmd.ProcessState)))
}

func (r *run) over() bool {
	select {
	case <-r.Exited():
		return true
	default:
		return false
	}
}
