package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/internal/job"
)

// suggestPatience is how long Tab may wait for the server.
const suggestPatience = 2 * time.Second

// addShellCommands adds cobra's help and completion, which by themselves
// answer a mistake with help on stdout and exit code 0.
func addShellCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  jetcount help job create"
			command.Args = func(_ *cobra.Command, topic []string) error {
				if _, _, err := root.Find(topic); err != nil {
					return usageError(fmt.Sprintf("there is no command %q; `jetcount help` lists them", strings.Join(topic, " ")))
				}
				return nil
			}
		case "completion":
			command.Example = "  source <(jetcount completion bash)"
			command.Args = cobra.ArbitraryArgs
			command.RunE = func(*cobra.Command, []string) error {
				return usageError("completion takes one of bash, zsh, fish and powershell")
			}
		}
	}
}

// suggest lets a shell complete a flag.
func suggest(command *cobra.Command, flag string, values ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

// suggestJobs lets a shell complete a job's name. It has nowhere to show an error, and then offers nothing.
func (a *app) suggestJobs(command *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if applyVariables(command.Flags()) == nil {
		a.connection.timeout = suggestPatience
		_ = a.manage(command.Context(), func(ctx context.Context, js jetstream.JetStream) (err error) {
			names, err = job.Names(ctx, js)
			return err
		})
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
