// Package natstest gives tests a real embedded server, and waits on conditions.
package natstest

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/embedded"
	"github.com/jetcount/jetcount/internal/job"
)

// Patience is how long a test waits for something that should happen at once.
const Patience = 60 * time.Second

// A Server is a durable server on a free loopback port, with one connection to it.
type Server struct {
	*embedded.Server
	Conn *nats.Conn
	JS   jetstream.JetStream
}

// Start starts a server that stops when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Port: -1})
	Check(t, err)
	t.Cleanup(func() { Check(t, server.Close()) })
	Check(t, server.Listen())
	s := &Server{Server: server}
	s.Conn = s.Dial(t)
	s.JS, err = jetstream.New(s.Conn)
	Check(t, err)
	return s
}

// Dial returns another connection, which closes when the test ends.
func (s *Server) Dial(t testing.TB) *nats.Conn {
	t.Helper()
	nc, err := s.Connect()
	Check(t, err)
	t.Cleanup(nc.Close)
	return nc
}

// CreateJob makes a job.
func (s *Server) CreateJob(t testing.TB, settings job.Settings) *job.Job {
	t.Helper()
	j, _, err := job.Create(t.Context(), s.JS, settings)
	Check(t, err)
	return j
}

// Go runs a role until the test ends or stop is called, and fails the test on its error.
func Go(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil && !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// Until waits for a condition, which what describes.
func Until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
