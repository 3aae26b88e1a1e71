package worker

import (
	"context"
	"sync"
)

// Start runs task in a goroutine. The returned function cancels it and waits for it.
func Start(ctx context.Context, task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		task(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

// maxTasks bounds the requests that one service works on at a time.
const maxTasks = 8192

// Tasks runs the requests of a subscription, whose own handler takes one at a time.
type Tasks struct {
	mu      sync.Mutex
	closed  bool
	count   int
	running sync.WaitGroup
}

// Go runs task in a goroutine, unless there are too many or Close was called.
func (t *Tasks) Go(task func()) (started bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || t.count == maxTasks {
		return false
	}
	t.count++
	t.running.Go(func() {
		task()
		t.mu.Lock()
		t.count--
		t.mu.Unlock()
	})
	return true
}

// Close waits for the running tasks.
func (t *Tasks) Close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.running.Wait()
}
