package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jetcount/jetcount/internal/job"
)

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "jetcount",
		Short: "Count words, once or as they flow, on NATS JetStream",
		Long: `Count words, once or as they flow, on NATS JetStream.

Every flag has a variable: --lane-size is JETCOUNT_LANE_SIZE. Results go to stdout,
progress and logs to stderr. The exit code is 0, 1 for a failure, or 2 for bad usage.`,
		Example: `  jetcount count -n 10 book.txt     # once, with no set-up
  jetcount serve                    # or keep counting; then, in another terminal:
  jetcount publish --wait book.txt
  jetcount top`,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: a.prepare,
	}
	root.PersistentFlags().StringVar(&a.job, "job", job.DefaultName, "the job's `NAME`")
	a.connection.register(root.PersistentFlags())
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("With no server", a.countCommand(), a.wordsCommand())
	group("Run", a.serveCommand(), a.mapperCommand(), a.reducerCommand(), a.pageCommand())
	group("Send", a.publishCommand(), a.listenCommand())
	group("Ask", a.getCommand(), a.topCommand(), a.exportCommand(), a.trendingCommand(), a.historyCommand(), a.watchCommand())
	group("Operate", a.statusCommand(), a.healthCommand(), a.jobCommand())
	suggest(root, "log-level", "debug", "info", "warn", "error")
	_ = root.RegisterFlagCompletionFunc("job", a.suggestJobs) // fails only for an unknown flag
	polish(root)
	return root
}

// polish makes help list related flags together, and keeps a shell from offering
// files to a command that takes none: those that take paths accept any arguments.
func polish(command *cobra.Command) {
	command.Flags().SortFlags, command.PersistentFlags().SortFlags = false, false
	if command.Args != nil && command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range command.Commands() {
		polish(child)
	}
}

// prepare runs between parsing and every command.
func (a *app) prepare(command *cobra.Command, _ []string) error {
	if err := applyVariables(command.Flags()); err != nil {
		return err
	}
	if err := job.CheckName(a.job); err != nil {
		return err
	}
	if err := a.connection.check(); err != nil {
		return err
	}
	a.running = true
	return nil
}

// applyVariables sets the flags that were not given from the environment. It comes
// after help, so help never shows a variable's value. A list's items are split at commas.
func applyVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "JETCOUNT_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		values := []string{os.Getenv(name)}
		if flag.Changed || values[0] == "" || flag.Annotations[cobra.FlagSetByCobraAnnotation] != nil {
			return
		}
		if _, list := flag.Value.(pflag.SliceValue); list {
			values = strings.Split(values[0], ",")
		}
		for _, value := range values {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = fmt.Errorf("%s: %w", name, setErr)
			}
		}
	})
	return err
}

// arguments accepts from least to most arguments, where most may be -1, and otherwise says what is wanted.
func arguments(least, most int, wanted string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usageError(command.Name() + " takes " + wanted)
		}
		return nil
	}
}

var noArguments = arguments(0, 0, "only flags")
