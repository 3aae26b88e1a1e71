package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jetcount/jetcount/internal/output"
	"github.com/jetcount/jetcount/producer"
)

const pathsHelp = `With no PATH, or -, it reads stdin. Directories are walked, without names that start with _ or a dot.
Globs are expanded. Files ending in .gz, .bz2, .zst and .xz are decompressed.`

func registerEncoding(flags *pflag.FlagSet, encoding *string) {
	flags.Var((*encodingName)(encoding), "encoding", "the input's `ENCODING`, such as latin1 or shift_jis (default UTF-8, or what a BOM says)")
}

func (a *app) publishCommand() *cobra.Command {
	var (
		config       producer.Config
		http         httpFlags
		wait, follow bool
	)
	command := &cobra.Command{
		Use:   "publish [PATH...]",
		Short: "Send files or stdin to a job",
		Long: `Send files or stdin to a job.

Run it again after an interruption, or on a file that has grown, and it sends only what is missing.
` + pathsHelp,
		Example: `  jetcount publish --wait book.txt
  jetcount publish --backfill /var/log/app/*.gz
  jetcount publish --follow '/var/log/app/*.log'
  kubectl logs -f deploy/api | jetcount publish`,
		RunE: func(command *cobra.Command, paths []string) error {
			config.Job = a.job
			if command.Flags().Changed("timeout") {
				config.Timeout = a.connection.timeout
			}
			switch {
			case !follow:
				return a.publish(command.Context(), config, paths, wait)
			case wait:
				return usageError("--follow never ends, so it cannot --wait")
			case len(paths) == 0 || slices.Contains(paths, "-"):
				return usageError("--follow needs files; a pipe is sent as it comes without it")
			}
			return a.follow(command.Context(), config, paths, http)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&wait, "wait", false, "return only when the text is counted")
	flags.BoolVarP(&follow, "follow", "f", false, "keep sending new lines, through rotation; quote a glob to catch new files")
	flags.BoolVar(&config.Again, "again", false, "count files again that were already sent")
	flags.BoolVar(&config.Backfill, "backfill", false, "add to the totals, but to no time window")
	registerEncoding(flags, &config.Encoding)
	http.register(flags, "off")
	flags.Lookup("http").Usage = "with --follow: " + flags.Lookup("http").Usage
	return command
}

func (a *app) publish(ctx context.Context, config producer.Config, paths []string, wait bool) error {
	inputs, err := a.resolve(paths)
	if err != nil {
		return err
	}
	err = a.connection.connected(ctx, func(ctx context.Context, nc *nats.Conn) error {
		config.Conn, config.Notify = nc, a.say
		publisher, err := producer.New(ctx, config)
		if err != nil {
			return err
		}
		hideProgress := a.showProgress(publisher, inputs)
		defer hideProgress()
		if err := publisher.Publish(ctx, inputs); err != nil {
			return err
		}
		progress := publisher.Progress()
		summary := "sent " + output.Bytes(progress.Sent)
		if progress.Skipped > 0 {
			summary += ", skipped " + output.Bytes(progress.Skipped) + " that was sent before"
		}
		if wait {
			snapshot, err := a.client(nc).Wait(ctx)
			if err != nil {
				return fmt.Errorf("all is stored and will be counted, but the wait for that failed: %w", err)
			}
			summary += fmt.Sprintf("; job %s now has %s", a.job, describeTotals(snapshot))
		}
		hideProgress()
		a.console.Say(summary)
		return nil
	}, jetstream.DefaultAPIPrefix) // a publisher reads streams only while no worker answers
	if errors.Is(err, errInterrupted) && !slices.ContainsFunc(inputs, isStdin) && !config.Again {
		return fmt.Errorf("%w; run it again to send the rest", err)
	}
	return err
}

func (a *app) follow(ctx context.Context, config producer.Config, patterns []string, http httpFlags) error {
	return a.runDaemon(ctx, http, func(ctx context.Context, d *daemon) (_ string, err error) {
		if config.Conn, err = d.join(ctx, "publish", true); err != nil {
			return "", err
		}
		config.Notify = d.notify
		publisher, err := producer.New(ctx, config)
		if err != nil {
			return "", err
		}
		d.start(func(ctx context.Context) error { return publisher.Follow(ctx, patterns) })
		return config.Conn.ConnectedUrl(), nil
	})
}

func (a *app) listenCommand() *cobra.Command {
	var http httpFlags
	command := &cobra.Command{
		Use:   "listen SUBJECT...",
		Short: "Count what flows on existing subjects",
		Long: `Count what flows on existing subjects, without ever replying.

Several copies share the work. Messages sent while none runs are missed: if a stream holds
the subjects, ` + "`jetcount job create --from-stream`" + ` counts each exactly once.`,
		Example: "  jetcount listen 'logs.>'",
		Args:    arguments(1, -1, "at least one subject"),
		RunE: func(command *cobra.Command, subjects []string) error {
			if err := producer.CheckSubjects(subjects); err != nil {
				return usageError(err.Error())
			}
			return a.runDaemon(command.Context(), http, func(ctx context.Context, d *daemon) (string, error) {
				nc, err := d.join(ctx, "listen", true)
				if err != nil {
					return "", err
				}
				listener, err := producer.NewListener(ctx, producer.ListenerConfig{Conn: nc, Job: a.job, Subjects: subjects, Log: d.log.Named("listen"), Notify: d.notify})
				if err != nil {
					return "", err
				}
				d.start(listener.Run)
				return nc.ConnectedUrl(), nil
			})
		},
	}
	http.register(command.Flags(), "off")
	return command
}

func isStdin(input producer.Input) bool { return input.Path == "-" }

func typed(inputs []producer.Input) bool {
	return slices.ContainsFunc(inputs, isStdin) && output.IsTerminal(os.Stdin)
}

// resolve finds the inputs, and tells someone who may have forgotten them why nothing happens.
func (a *app) resolve(paths []string) ([]producer.Input, error) {
	inputs, err := producer.Resolve(paths)
	if err == nil && typed(inputs) {
		a.say("reading what you type; end it with Ctrl-D")
	}
	return inputs, err
}

func (a *app) showProgress(publisher *producer.Publisher, inputs []producer.Input) (hide func()) {
	if typed(inputs) {
		return func() {}
	}
	var total int64
	for _, input := range inputs {
		if total += input.Size; input.Size < 0 {
			total = -1
			break
		}
	}
	return a.console.Progress(total, func() int64 { return publisher.Progress().Read })
}
