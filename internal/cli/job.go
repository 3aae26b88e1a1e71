package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/output"
	"github.com/jetcount/jetcount/internal/stream"
)

type jetStreamFunc func(context.Context, jetstream.JetStream) error

func (a *app) jobCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "job",
		Short: "Create, inspect, change and delete jobs",
		Long: `Create, inspect, change and delete jobs.

A job is a named set of counts with fixed word rules. NAME may be left out in favour of --job.`,
		Example: `  jetcount job create logs --words logs
  jetcount job list`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageError("job takes one of create, list, show, set, resume and delete")
		},
	}
	command.AddCommand(a.jobCreateCommand(), a.jobListCommand(), a.jobShowCommand(), a.jobSetCommand(), a.jobResumeCommand(), a.jobDeleteCommand())
	return command
}

// named makes a command take the job's name as its argument.
func (a *app) named(command *cobra.Command, run func(context.Context) error) *cobra.Command {
	command.Args, command.ValidArgsFunction = arguments(0, 1, "one job's name"), a.suggestJobs
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			a.job = args[0]
		}
		if err := job.CheckName(a.job); err != nil {
			return usageError(err.Error())
		}
		return run(command.Context())
	}
	return command
}

// manage runs a command that works on the streams themselves.
func (a *app) manage(ctx context.Context, run jetStreamFunc) error {
	return a.connection.connected(ctx, func(ctx context.Context, nc *nats.Conn) error { return a.withJetStream(ctx, nc, run) })
}

// withJetStream checks the server, and gives run until --timeout.
func (a *app) withJetStream(ctx context.Context, nc *nats.Conn, run jetStreamFunc) error {
	ctx, cancel := context.WithTimeout(ctx, a.connection.timeout)
	defer cancel()
	if err := job.CheckServer(ctx, nc); err != nil {
		return err
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	if err = run(ctx, js); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("JetStream was not ready within %s: %w; check that most of the cluster is up, or raise --timeout", output.Duration(a.connection.timeout), err)
	}
	return err
}

func (a *app) jobCreateCommand() *cobra.Command {
	var settings settingsFlags
	command := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Create a job",
		Long: `Create a job.

Creating an identical job again does nothing. It waits up to --timeout for a server or cluster that is starting.`,
		Example: `  jetcount job create logs --words logs --retention 7d
  jetcount job create big --replicas 3 --lanes 4 --partitions 32
  jetcount job create orders --from-stream ORDERS --subject 'orders.eu.>' --start 1h`,
	}
	settings.register(command)
	return a.named(command, func(ctx context.Context) error {
		if err := settings.load(a.job); err != nil {
			return err
		}
		create := func(ctx context.Context, js jetstream.JetStream) error {
			j, created, err := settings.create(ctx, js.Conn())
			switch {
			case err != nil:
				return err
			case created:
				a.console.Say("created job " + j.Name)
			default:
				if err := settings.compare(j, func(string) bool { return true }, a.say); err != nil {
					return err
				}
				a.console.Say("job " + j.Name + " already exists")
			}
			return nil
		}
		for deadline := time.Now().Add(a.connection.timeout); ; {
			err := a.manage(ctx, create)
			if !errors.Is(err, errNoServer) || time.Now().After(deadline) || !stream.Sleep(ctx, reconnectWait) {
				return err
			}
		}
	})
}

func (a *app) jobListCommand() *cobra.Command {
	var format output.Format
	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the jobs",
		Example: "  jetcount job list",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.manage(command.Context(), func(ctx context.Context, js jetstream.JetStream) error {
				names, err := job.Names(ctx, js)
				if err != nil {
					return err
				}
				jobs := []*job.Job{}
				for _, name := range names {
					if j, err := job.Open(ctx, js, name); err == nil {
						jobs = append(jobs, j)
					} else if !errors.Is(err, job.ErrNotFound) {
						return err
					}
				}
				return printJobs(printer(format), jobs)
			})
		},
	}
	registerFormat(command, &format)
	return command
}

func printJobs(p *output.Printer, jobs []*job.Job) error {
	if p.Format == output.JSON {
		return p.JSON(json.Marshal(map[string][]*job.Job{"jobs": jobs}))
	}
	table := p.Table(output.Text("job"), output.Numeric("partitions"), output.Numeric("lanes"), output.Numeric("replicas"), output.Text(wordRules))
	for _, j := range jobs {
		table.Add(j.Name, strconv.Itoa(j.Partitions), strconv.Itoa(j.Lanes), strconv.Itoa(j.Replicas), j.Rules.String())
	}
	return table.Flush()
}

func (a *app) jobShowCommand() *cobra.Command {
	var format output.Format
	command := &cobra.Command{Use: "show [NAME]", Short: "Show a job's settings and streams", Example: "  jetcount job show logs"}
	registerReportFormat(command, &format)
	return a.named(command, func(ctx context.Context) error {
		return a.manage(ctx, func(ctx context.Context, js jetstream.JetStream) error {
			j, err := job.Open(ctx, js, a.job)
			if err != nil {
				return err
			}
			return printJob(reportPrinter(format), j)
		})
	})
}

func printJob(p *output.Printer, j *job.Job) error {
	if p.Format == output.JSON {
		return p.JSON(json.Marshal(j))
	}
	table := p.Fields()
	table.Add("job", j.Name)
	table.Add("began", j.Began.Local().Format(time.RFC3339))
	for _, setting := range describe(j.Settings) {
		if setting.value != "" {
			table.Add(setting.name, setting.value)
		}
	}
	table.Add("lines subject", job.LinesSubjects(j.Name)[0])
	table.Add("ledger stream", j.LedgerStream())
	for lane := range j.Lanes {
		table.Add("lane stream", j.LaneStream(lane))
	}
	return table.Flush()
}

func (a *app) jobSetCommand() *cobra.Command {
	var wanted job.Limits
	command := &cobra.Command{
		Use:   "set [NAME]",
		Short: "Change a running job's limits, or add lanes",
		Example: `  jetcount job set logs --lanes 4
  jetcount job set logs --lane-size 2GiB --memory-limit 8GiB`,
	}
	registerLimits(command.Flags(), &wanted)
	changes := map[string]func(*job.Limits){
		"lanes":            func(l *job.Limits) { l.Lanes = wanted.Lanes },
		"lane-size":        func(l *job.Limits) { l.LaneSize = wanted.LaneSize },
		"memory-limit":     func(l *job.Limits) { l.MemoryLimit = wanted.MemoryLimit },
		"checkpoint-floor": func(l *job.Limits) { l.CheckpointFloor = wanted.CheckpointFloor },
		"trim-delay":       func(l *job.Limits) { l.TrimDelay = wanted.TrimDelay },
	}
	return a.named(command, func(ctx context.Context) error {
		maps.DeleteFunc(changes, func(flag string, _ func(*job.Limits)) bool { return !command.Flags().Changed(flag) })
		if len(changes) == 0 {
			return usageError("give --lanes, --lane-size, --memory-limit, --checkpoint-floor or --trim-delay; the other settings are fixed")
		}
		if err := (job.Settings{Limits: wanted}).Check(); err != nil {
			return usageError(err.Error())
		}
		return a.manage(ctx, func(ctx context.Context, js jetstream.JetStream) error {
			j, err := job.Update(ctx, js, a.job, func(limits *job.Limits) {
				for _, change := range changes {
					change(limits)
				}
			})
			if err != nil {
				return err
			}
			for _, setting := range describe(j.Settings) {
				if changes[setting.name] != nil {
					a.console.Say(fmt.Sprintf("job %s now has --%s %s", j.Name, setting.name, setting.value))
				}
			}
			return nil
		})
	})
}

func (a *app) jobDeleteCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:     "delete [NAME]",
		Aliases: []string{"rm"},
		Short:   "Delete a job with its counts",
		Long: `Delete a job with its counts and its unread input. A stream given with --from-stream stays.

At a terminal it asks first.`,
		Example: "  jetcount job delete logs",
	}
	command.Flags().BoolVarP(&force, "force", "f", false, "do not ask")
	return a.named(command, func(ctx context.Context) error {
		if command.Flags().NArg() == 0 && !command.Flags().Changed("job") {
			return usageError("name the job to delete")
		}
		if !force && output.IsTerminal(os.Stdin) && !confirm(ctx, "Delete job "+a.job+" and all its counts?") {
			return errors.New("nothing was deleted")
		}
		return a.manage(ctx, func(ctx context.Context, js jetstream.JetStream) error {
			if err := job.Delete(ctx, js, a.job); err != nil {
				return err
			}
			a.console.Say("deleted job " + a.job)
			return nil
		})
	})
}

func confirm(ctx context.Context, question string) bool {
	_, _ = fmt.Fprint(os.Stderr, question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
