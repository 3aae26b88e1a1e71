package producer_test

import (
	"context"
	"os"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/embedded"
	"github.com/jetcount/jetcount/internal/job"
)

// startServer starts a server with the default job, in a new directory.
func startServer(ctx context.Context) (url, dir string, stop func()) {
	dir, err := os.MkdirTemp("", "jetcount-example-")
	must(err)
	server, err := embedded.Start(embedded.Config{Dir: dir, Port: -1})
	must(err)
	must(server.Listen())
	nc, err := server.Connect()
	must(err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	must(err)
	_, _, err = job.Create(ctx, js, job.Settings{})
	must(err)
	return server.URL(), dir, func() {
		must(server.Close())
		must(os.RemoveAll(dir))
	}
}
