package cli

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/output"
)

// ask runs a command that only queries.
func (a *app) ask(ctx context.Context, run func(context.Context, *client.Client) error) error {
	return a.connection.connected(ctx, func(ctx context.Context, nc *nats.Conn) error { return run(ctx, a.client(nc)) }, jetstream.DefaultAPIPrefix)
}

func (a *app) client(nc *nats.Conn) *client.Client {
	return client.New(nc, client.Config{Job: a.job, Timeout: a.connection.timeout})
}

// sayWindow says what time an answer really covers, unless that is all time.
func (a *app) sayWindow(window *client.Window) {
	if window != nil {
		a.console.Say("window " + output.Period(window.From, window.To) + ": " + output.Plural(window.Lines, "line") + ", " + output.Plural(window.TotalWords, "word"))
	}
}

func (a *app) deliverCounts(counts *client.Counts, deliver deliverFunc) error {
	a.sayWindow(counts.Window)
	return deliver(counts.Snapshot, output.RowsOf(counts.Words))
}

func (a *app) getCommand() *cobra.Command {
	var f queryFlags
	command := &cobra.Command{
		Use:   "get WORD...",
		Short: "Show the counts of some words",
		Long: `Show the counts of some words: one row each, with 0 for an unseen one.

The job's word rules apply to what you type. A word that they would drop gets a message, never a 0.`,
		Example: `  jetcount get hello world
  jetcount get --since 5m timeout
  jetcount get -- --verbose`,
		Args: arguments(1, -1, "at least one word"),
		RunE: func(command *cobra.Command, args []string) error {
			f.request.Words = args
			return a.ask(command.Context(), func(ctx context.Context, c *client.Client) error {
				counts, err := c.Get(ctx, f.request)
				if err != nil {
					return err
				}
				return a.deliverCounts(counts, printer(f.format).Counts)
			})
		},
	}
	f.registerQuery(command, "all time")
	return command
}

func (a *app) topCommand() *cobra.Command {
	var f queryFlags
	command := &cobra.Command{
		Use:   "top",
		Short: "Show the most frequent words",
		Example: `  jetcount top
  jetcount top -n 20 --since 5m --exclude info
  jetcount top --prefix err --format json`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			return f.list(command.Context(), func(deliver deliverFunc) error {
				return a.ask(command.Context(), func(ctx context.Context, c *client.Client) error {
					counts, err := c.Top(ctx, f.request)
					if err != nil {
						return err
					}
					return a.deliverCounts(counts, deliver)
				})
			})
		},
	}
	f.registerListing(command, "how many words (default 10)")
	f.registerQuery(command, "all time")
	return command
}

func (a *app) exportCommand() *cobra.Command {
	var f queryFlags
	command := &cobra.Command{
		Use:   "export",
		Short: "Print every word, from one snapshot",
		Example: `  jetcount export --wait > counts.tsv
  jetcount export --sort count --min-count 100 --format csv
  jetcount export -o out --output-files 4`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			return f.list(command.Context(), func(deliver deliverFunc) error {
				return a.ask(command.Context(), func(ctx context.Context, c *client.Client) error {
					listing, err := c.Export(ctx, f.request)
					if err != nil {
						return err
					}
					a.sayWindow(listing.Window)
					return deliverListing(ctx, listing, deliver)
				})
			})
		},
	}
	f.registerListing(command, "only this many of the most frequent words")
	f.registerQuery(command, "all time")
	return command
}

func deliverListing(ctx context.Context, listing *client.Listing, deliver deliverFunc) error {
	defer listing.Close()
	return deliver(listing.Snapshot, func(yield func([]byte, uint64) error) error { return listing.Each(ctx, yield) })
}
