package client_test

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/embedded"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/mapper"
	"github.com/jetcount/jetcount/reducer"
)

// connect returns a connection to a private server with the default job and its workers.
func connect(ctx context.Context) (nc *nats.Conn, stop func()) {
	server, err := embedded.Start(embedded.Config{})
	must(err)
	nc, err = server.Connect()
	must(err)
	js, err := jetstream.New(nc)
	must(err)
	_, _, err = job.Create(ctx, js, job.Settings{})
	must(err)

	ctx, cancel := context.WithCancel(ctx)
	var workers errgroup.Group
	workers.Go(func() error { return mapper.Run(ctx, mapper.Config{Conn: nc, Alone: true}) })
	workers.Go(func() error { return reducer.Run(ctx, reducer.Config{Conn: nc, Alone: true}) })
	return nc, func() {
		cancel()
		must(workers.Wait())
		nc.Close()
		must(server.Close())
	}
}
