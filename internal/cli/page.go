package cli

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
)

func (a *app) pageCommand() *cobra.Command {
	command := a.workerCommand(&cobra.Command{
		Use:   "page",
		Short: "Serve the live page, the JSON API and metrics, for every job on a server",
		Long: `Serve the live page, the JSON API and metrics, for every job on a server.

It counts nothing, and so gives the page one address while reducers come and go.`,
		Example: "  jetcount page --server nats://nats:4222 --http 127.0.0.1:8080",
	}, httpFlags{page: true, address: "127.0.0.1:8080"}, func(context.Context, *daemon, *nats.Conn) error { return nil })
	command.PreRunE = func(*cobra.Command, []string) error {
		if isOff(command.Flag("http").Value.String()) {
			return usageError("page needs an --http address")
		}
		return nil
	}
	return command
}
