//go:build unix

package producer

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/jetcount/jetcount/internal/job"
)

func (r *rig) fifo() string {
	r.t.Helper()
	r.check(syscall.Mkfifo(r.path("fifo"), 0o600))
	return r.path("fifo")
}

func TestANamedPipeIsCountedAsItComesUntilItsWriterCloses(t *testing.T) {
	ways := map[string]func(context.Context, *Publisher, string) error{
		"follow": func(ctx context.Context, p *Publisher, path string) error { return p.Follow(ctx, []string{path}) },
		"publish": func(ctx context.Context, p *Publisher, path string) error {
			inputs, err := Resolve([]string{path})
			return errors.Join(err, p.Publish(ctx, inputs))
		},
	}
	for name, send := range ways {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, job.Settings{})
			path, p, done := r.fifo(), r.publisher(Config{}), make(chan error, 1)
			go func() { done <- send(t.Context(), p, path) }()
			writer, err := os.OpenFile(path, os.O_WRONLY, 0)
			r.check(err)
			_, err = writer.WriteString("first\ntime")
			r.check(err)
			r.await("first")
			_, err = writer.WriteString("out")
			r.check(errors.Join(err, writer.Close()))
			r.check(<-done)
			r.want("first timeout")
		})
	}
}

func TestANamedPipeWithNoWriterHoldsUpNeitherFilesNorTheEnd(t *testing.T) {
	r := newRig(t, job.Settings{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	paths, p, done := []string{r.fifo(), r.write("app.log", "line\n")}, r.publisher(Config{}), make(chan error, 1)
	go func() { done <- p.Follow(ctx, paths) }()
	r.await("line")
	cancel()
	r.check(<-done)
}
