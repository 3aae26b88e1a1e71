package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/output"
)

// settingsFlags describe a job to be created.
type settingsFlags struct {
	job.Settings
	flags  *pflag.FlagSet
	rules  ruleFlags
	source job.Source
}

func (f *settingsFlags) register(command *cobra.Command) {
	f.flags = command.Flags()
	f.Settings = job.Settings{
		Partitions: job.DefaultPartitions, Replicas: 1, Retention: job.DefaultRetention,
		Limits: job.Limits{Lanes: 1, LaneSize: job.DefaultLaneSize, CheckpointFloor: job.DefaultCheckpointFloor},
	}
	f.rules.register(command)
	f.flags.Var((*positive)(&f.Partitions), "partitions", "shares of the words, for reducers to divide")
	f.flags.Var((*positive)(&f.Replicas), "replicas", "copies of the job's streams in a cluster")
	f.flags.Var((*duration)(&f.Retention), "retention", "how far back --since reaches; 0 keeps only totals")
	f.flags.StringVar(&f.source.Stream, "from-stream", "", "also count the existing `STREAM`, which is never altered")
	f.flags.StringVar(&f.source.Subject, "subject", "", "with --from-stream: only messages on this `SUBJECT`")
	f.flags.StringVar(&f.source.Start, "start", "all", "with --from-stream: `WHERE` to begin: all, new, or a time ago such as 1h")
	suggest(command, "start", "all", "new", "1h")
	registerLimits(f.flags, &f.Limits)
}

func registerLimits(flags *pflag.FlagSet, limits *job.Limits) {
	flags.Var((*positive)(&limits.Lanes), "lanes", "input streams, for mappers to divide")
	flags.Var((*size)(&limits.LaneSize), "lane-size", "the backlog that a lane holds before it pushes back")
	flags.Var((*size)(&limits.MemoryLimit), "memory-limit", "what one reducer may hold of this job; 0 follows its machine or container")
	flags.Var((*size)(&limits.CheckpointFloor), "checkpoint-floor", "the least growth of the ledger between checkpoints")
	flags.Var((*duration)(&limits.TrimDelay), "trim-delay", "how long counted input is kept; a new job gets "+output.Duration(job.LazyTrimDelay)+
		" on an external server, and 0 suits one that syncs every write")
}

// load completes and checks the settings.
func (f *settingsFlags) load(name string) (err error) {
	f.Name = name
	if f.Rules, err = f.rules.load(); err != nil {
		return err
	}
	if f.source.Stream != "" {
		f.Source = &f.source
	} else if f.flags.Changed("subject") || f.flags.Changed("start") {
		return usageError("--subject and --start need --from-stream")
	}
	if err := f.Check(); err != nil {
		return usageError(err.Error())
	}
	return nil
}

// create makes the job in the way that suits the server, or returns the one that exists.
func (f *settingsFlags) create(ctx context.Context, nc *nats.Conn) (j *job.Job, created bool, err error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, false, err
	}
	f.Packed = job.OnEmbeddedServer(nc)
	if !f.Packed && !f.flags.Changed("trim-delay") {
		f.TrimDelay = job.LazyTrimDelay
	}
	return job.Create(ctx, js, f.Settings)
}

// A setting is one of a job's settings, as people read it.
type setting struct {
	name  string // its flag, except for the word rules
	value string
	limit bool // job set can change it
}

const wordRules = "word rules"

func describe(s job.Settings) []setting {
	var source job.Source
	if s.Source != nil {
		source = *s.Source
	}
	memory := "automatic"
	if s.MemoryLimit > 0 {
		memory = output.Bytes(s.MemoryLimit)
	}
	return []setting{
		{wordRules, s.Rules.String(), false},
		{"partitions", strconv.Itoa(s.Partitions), false},
		{"replicas", strconv.Itoa(s.Replicas), false},
		{"retention", output.Duration(s.Retention), false},
		{"from-stream", source.Stream, false},
		{"subject", source.Subject, false},
		{"start", source.Start, false},
		{"lanes", strconv.Itoa(s.Lanes), true},
		{"lane-size", output.Bytes(s.LaneSize), true},
		{"memory-limit", memory, true},
		{"checkpoint-floor", output.Bytes(s.CheckpointFloor), true},
		{"trim-delay", output.Duration(s.TrimDelay.Round(time.Millisecond)), true},
	}
}

// compare fails if the fixed settings that matter differ from the stored job's. A
// limit that was given and differs gets only a notice: job set may have changed it since.
func (f *settingsFlags) compare(stored *job.Job, matters func(flag string) bool, notify func(string)) error {
	var conflicts []string
	wanted := describe(f.Settings)
	for i, have := range describe(stored.Settings) {
		want := wanted[i]
		switch {
		case have.name == wordRules:
			if slices.ContainsFunc(f.rules.names, matters) && !stored.Rules.Equal(f.Rules) {
				if have.value == want.value {
					want.value = "other stop words"
				}
				conflicts = append(conflicts, fmt.Sprintf("word rules `%s`, not `%s`", have.value, want.value))
			}
		case have.value == want.value:
		case have.limit && f.flags.Changed(have.name):
			notify(fmt.Sprintf("job %s keeps --%s %s, not %s; `jetcount job set` changes it", stored.Name, have.name, have.value, want.value))
		case !have.limit && matters(have.name):
			conflicts = append(conflicts, fmt.Sprintf("--%s %q, not %q", have.name, have.value, want.value))
		}
	}
	if conflicts == nil {
		return nil
	}
	return fmt.Errorf("job %s exists with %s; these are fixed, so use another job's name, or remove this one and its counts with `jetcount job delete %[1]s`",
		stored.Name, strings.Join(conflicts, ", and "))
}
