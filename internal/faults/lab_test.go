//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// patience is how long anything may take once nothing hinders it.
	patience     = 100 * time.Second
	pollInterval = 50 * time.Millisecond
)

// A lab is one test's directory and goroutines. The first failure ends them all.
type lab struct {
	t       *testing.T
	dir     string
	journal *log.Logger // what was done and when, to read beside the processes' logs

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// newLab returns a lab, which must be closed before the test returns.
func newLab(t *testing.T) *lab {
	dir, err := os.MkdirTemp("", "jetcount-faults-")
	natstest.Check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the logs and the nodes' data are kept in %s", dir)
		} else {
			natstest.Check(t, os.RemoveAll(dir))
		}
	})
	l := &lab{t: t, dir: dir}
	l.journal = log.New(l.openLog("journal"), "", log.Ltime|log.Lmicroseconds)
	l.ctx, l.cancel = context.WithCancel(t.Context())
	return l
}

func (l *lab) close() {
	l.cancel()
	l.running.Wait()
}

func (l *lab) openLog(name string) *os.File {
	file, err := os.OpenFile(filepath.Join(l.dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	l.check(err)
	l.t.Cleanup(func() { _ = file.Close() })
	return file
}

// check fails the test unless err is nil. Unlike t.Fatal, it works on any goroutine.
func (l *lab) check(err error) {
	if err == nil {
		return
	}
	if l.ctx.Err() == nil {
		l.cancel()
		l.journal.Print("FAILED: ", err)
		l.t.Error(err)
	}
	l.exit()
}

// exit ends the calling goroutine.
func (l *lab) exit() {
	if l.t.Failed() {
		l.t.FailNow()
	}
	runtime.Goexit()
}

// sleep ends the calling goroutine if the lab closes first.
func (l *lab) sleep(d time.Duration) {
	if !stream.Sleep(l.ctx, d) {
		l.exit()
	}
}

// await polls a condition, whose error says what is still missing.
func (l *lab) await(what string, condition func() error) {
	for deadline := time.Now().Add(patience); ; l.sleep(pollInterval) {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			l.check(fmt.Errorf("gave up waiting until %s: %w", what, err))
		}
	}
}

// repeat calls step in a goroutine, with pauses, until stop is called or the lab closes. stop waits for it.
func (l *lab) repeat(pause time.Duration, step func()) (stop func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	done := make(chan struct{})
	l.running.Go(func() {
		defer close(done)
		for step(); stream.Sleep(ctx, pause); {
			step()
		}
	})
	return func() {
		cancel()
		<-done
	}
}

// unless returns an error with the message unless ok.
func unless(ok bool, message string) error {
	if ok {
		return nil
	}
	return errors.New(message)
}
