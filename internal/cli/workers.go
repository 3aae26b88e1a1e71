package cli

import (
	"cmp"
	"context"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/mapper"
	"github.com/jetcount/jetcount/reducer"
)

func (a *app) mapperCommand() *cobra.Command {
	return a.workerCommand(&cobra.Command{
		Use:   "mapper",
		Short: "Split lines into words, for every job on a server",
		Long: `Split lines into words, for every job on a server.

It waits for NATS and for jobs, and keeps no state. Mappers share a job's lanes, so start more to scale.`,
		Example: "  jetcount mapper --server nats://nats:4222 --http 127.0.0.1:9100",
	}, httpFlags{}, func(_ context.Context, d *daemon, nc *nats.Conn) error {
		d.startMapper(mapper.Config{Conn: nc, Log: d.log})
		return nil
	})
}

func (a *app) reducerCommand() *cobra.Command {
	return a.workerCommand(&cobra.Command{
		Use:   "reducer",
		Short: "Hold counts and answer queries, for every job on a server",
		Long: `Hold counts and answer queries, for every job on a server.

It waits for NATS and for jobs, and needs no disk. Reducers share a job's partitions, so start more to scale.`,
		Example: "  jetcount reducer --server nats://nats:4222 --http 127.0.0.1:8080 --metric-word error",
	}, httpFlags{page: true}, func(ctx context.Context, d *daemon, nc *nats.Conn) error {
		return d.startReducer(ctx, reducer.Config{Conn: nc, Log: d.log, Metrics: d.registry})
	})
}

func (a *app) workerCommand(command *cobra.Command, http httpFlags, start func(context.Context, *daemon, *nats.Conn) error) *cobra.Command {
	http.register(command.Flags(), cmp.Or(http.address, "off"))
	command.Args = noArguments
	command.RunE = func(command *cobra.Command, _ []string) error {
		return a.runDaemon(command.Context(), http, func(ctx context.Context, d *daemon) (string, error) {
			nc, err := d.join(ctx, command.Name(), true)
			if err != nil {
				return "", err
			}
			if err := job.CheckServer(ctx, nc); err != nil {
				return "", err
			}
			return nc.ConnectedUrl(), start(ctx, d, nc)
		})
	}
	return command
}
