package job

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

const (
	pollInterval = 2 * time.Second
	pollPatience = 3 * time.Second
)

// Live is a job whose limits follow the stored ones.
type Live struct {
	current atomic.Pointer[Job]
	stop    context.CancelFunc
}

// Now returns the job's newest settings.
func (l *Live) Now() *Job { return l.current.Load() }

// Watch calls serve in a goroutine for each job on the server, now or later,
// with a context that ends when the job is deleted. It returns once ctx has
// ended and every call has returned.
func Watch(ctx context.Context, js jetstream.JetStream, log *zap.Logger, serve func(context.Context, *Live)) error {
	changed := make(chan struct{}, 1)
	sub, err := js.Conn().Subscribe(changedSubject, func(*nats.Msg) {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()

	w := watcher{js: js, serve: serve, jobs: map[string]*Live{}}
	defer w.serving.Wait()
	for complaint := ""; ; {
		if err := w.poll(ctx); err == nil {
			complaint = ""
		} else if ctx.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			log.Warn("cannot read the jobs; still trying", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(pollInterval):
		}
	}
}

type watcher struct {
	js      jetstream.JetStream
	serve   func(context.Context, *Live)
	jobs    map[string]*Live
	serving sync.WaitGroup
}

func (w *watcher) poll(ctx context.Context) error {
	listCtx, cancel := context.WithTimeout(ctx, pollPatience)
	defer cancel()
	names, err := Names(listCtx, w.js)
	if err != nil {
		return err
	}
	for name := range w.jobs {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		err = errors.Join(err, w.refresh(ctx, name))
	}
	return err
}

func (w *watcher) refresh(ctx context.Context, name string) error {
	openCtx, cancel := context.WithTimeout(ctx, pollPatience)
	defer cancel()
	j, err := Open(openCtx, w.js, name)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if live := w.jobs[name]; live != nil {
		if j != nil && j.Incarnation == live.Now().Incarnation {
			live.current.Store(j)
			return nil
		}
		live.stop()
		delete(w.jobs, name)
	}
	if j != nil {
		jobCtx, stop := context.WithCancel(ctx)
		live := &Live{stop: stop}
		live.current.Store(j)
		w.jobs[name] = live
		w.serving.Go(func() { w.serve(jobCtx, live) })
	}
	return nil
}
