package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/embedded"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/output"
	"github.com/jetcount/jetcount/internal/stream"
	"github.com/jetcount/jetcount/mapper"
	"github.com/jetcount/jetcount/producer"
	"github.com/jetcount/jetcount/reducer"
)

const (
	// countLaneShare is how far reading may run ahead of mapping, in memory, for each core.
	countLaneShare = 4 << 20
	// countPartitions is the fewest partitions; a machine with more cores gets one for each.
	countPartitions = 8
	// countPatience replaces the timeouts: in one process nothing is lost, only slow,
	// and superviseJob reports what would never end.
	countPatience     = time.Hour
	superviseInterval = 500 * time.Millisecond
)

type countFlags struct {
	queryFlags
	rules       ruleFlags
	encoding    string
	memoryLimit int64
	watch       bool
	quiet       bool
}

func (a *app) countCommand() *cobra.Command {
	var f countFlags
	command := &cobra.Command{
		Use:   "count [PATH...]",
		Short: "Count the words in files or stdin, once",
		Long: `Count the words in files or stdin, once.

It runs the whole pipeline on a private server that never listens, and leaves nothing behind.
` + pathsHelp,
		Example: `  jetcount count book.txt
  jetcount count --words text -n 20 book.txt
  jetcount count input/ -o output
  tail -f app.log | jetcount count --watch --words logs`,
		RunE: func(command *cobra.Command, paths []string) error { return a.count(command.Context(), &f, paths) },
	}
	f.rules.register(command)
	registerEncoding(command.Flags(), &f.encoding)
	f.registerListing(command, "only this many of the most frequent words")
	registerFormat(command, &f.format)
	command.Flags().BoolVar(&f.watch, "watch", false, "show the counts live, and print those so far on quitting")
	command.Flags().BoolVarP(&f.quiet, "quiet", "q", false, "leave out the progress bar and the summary")
	command.Flags().Var((*size)(&f.memoryLimit), "memory-limit", "stop if the counts outgrow this (default: follows the machine or container)")
	return command
}

func (a *app) count(ctx context.Context, f *countFlags, paths []string) error {
	began := time.Now()
	rules, err := f.rules.load()
	if err != nil {
		return err
	}
	inputs, err := a.resolve(paths)
	if err != nil {
		return err
	}
	if f.watch && typed(inputs) {
		return usageError("--watch needs the keyboard for itself; name a file, or pipe the text in")
	}
	settings := job.Settings{
		Rules: rules, Ephemeral: true, Packed: true,
		Partitions: min(max(countPartitions, runtime.GOMAXPROCS(0)), job.MaxPartitions),
		Limits:     job.Limits{LaneSize: countLaneShare * int64(max(runtime.GOMAXPROCS(0), 2)), MemoryLimit: f.memoryLimit},
	}
	interrupt := ctx
	if f.watch {
		settings.Retention = job.DefaultRetention
		ctx = context.WithoutCancel(ctx) // an interrupt then ends only the input
	}
	return f.list(ctx, func(deliver deliverFunc) error {
		return withCrew(ctx, func(ctx context.Context, c *crew) error {
			run := &countRun{app: a, countFlags: f, inputs: inputs}
			if err := run.start(ctx, c, settings); err != nil {
				return err
			}
			listing, err := run.countAll(ctx, interrupt, c)
			if err != nil {
				return err
			}
			if err := deliverListing(ctx, listing, deliver); err != nil || f.quiet {
				return err
			}
			return run.summarize(ctx, &listing.Snapshot, time.Since(began))
		})
	})
}

// A countRun is one run of count.
type countRun struct {
	*app
	*countFlags
	inputs    []producer.Input
	publisher *producer.Publisher
	queries   *client.Client
	notify    func(message string)
}

// start brings up the private pipeline.
func (r *countRun) start(ctx context.Context, c *crew, settings job.Settings) error {
	server, err := c.startServer(embedded.Config{})
	if err != nil {
		return err
	}
	var toReducer, toMapper, toUser *nats.Conn
	for _, nc := range []**nats.Conn{&toReducer, &toMapper, &toUser} {
		if *nc, err = c.own(server.Connect()); err != nil {
			return err
		}
	}
	js, err := jetstream.New(toUser)
	if err != nil {
		return err
	}
	j, _, err := job.Create(ctx, js, settings)
	if err != nil {
		return err
	}
	c.startMapper(mapper.Config{Conn: toMapper, Alone: true})
	if err := c.startReducer(ctx, reducer.Config{Conn: toReducer, Alone: true}); err != nil {
		return err
	}
	r.queries, r.notify = client.New(toUser, client.Config{Timeout: countPatience}), r.say
	r.publisher, err = producer.New(ctx, producer.Config{
		Conn: toUser, Job: j.Name, Encoding: r.encoding, OneShot: true, Timeout: countPatience,
		Notify: func(message string) { r.notify(message) },
	})
	return err
}

// countAll sends the input, and returns the listing once that is counted.
func (r *countRun) countAll(ctx, interrupt context.Context, c *crew) (*client.Listing, error) {
	supervising, stop := context.WithCancel(ctx)
	defer stop()
	c.start(func(context.Context) error { return r.superviseJob(supervising) })
	var err error
	if r.watch {
		err = r.publishWatched(ctx, interrupt)
	} else {
		if !r.quiet {
			defer r.showProgress(r.publisher, r.inputs)()
		}
		err = r.publisher.Publish(ctx, r.inputs)
	}
	if err != nil {
		return nil, err
	}
	r.request.Wait = true
	return r.queries.Export(ctx, r.request)
}

// superviseJob fails when the job is held up by something that nobody is there to mend.
func (r *countRun) superviseJob(ctx context.Context) error {
	for stream.Sleep(ctx, superviseInterval) {
		status, err := r.queries.Status(ctx, client.Request{})
		if err != nil {
			continue
		}
		for _, problem := range status.Problems {
			switch problem.Kind {
			case client.ProblemMemory:
				return errors.New("the distinct words have outgrown the memory limit; raise --memory-limit, or count fewer with --lower, --words logs or --match")
			case client.ProblemStalled, client.ProblemWorker:
				return errors.New(problem.Description)
			}
		}
	}
	return nil
}

// summarize prints the job counters.
func (r *countRun) summarize(ctx context.Context, totals *client.Snapshot, took time.Duration) error {
	r.console.Say(fmt.Sprintf("%s, %s, %s shuffled, in %.2fs",
		output.Bytes(totals.Bytes), describeTotals(totals), output.Plural(totals.Pairs, "pair"), took.Seconds()))
	for _, name := range slices.Sorted(maps.Keys(totals.Counters)) {
		r.console.Say(fmt.Sprintf("%s=%d", name, totals.Counters[name]))
	}
	if !r.rules.canLeaveOut() {
		return nil
	}
	status, err := r.queries.Status(ctx, client.Request{})
	if err != nil {
		return err
	}
	for _, omitted := range omissions(status) {
		r.console.Say(omitted.name + ": " + output.Number(omitted.count))
	}
	return nil
}

func describeTotals(totals *client.Snapshot) string {
	return output.Plural(totals.Lines, "line") + ", " + output.Plural(totals.TotalWords, "word") + ", " + output.Number(totals.DistinctWords) + " distinct"
}
