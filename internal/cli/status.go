package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/output"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/status"
	"github.com/jetcount/jetcount/internal/stream"
)

// reducerPatience is how long status tries the reducers before it reads the streams itself.
const reducerPatience = 2 * time.Second

func (a *app) statusCommand() *cobra.Command {
	var f queryFlags
	command := &cobra.Command{
		Use:   "status",
		Short: "Show a job's counters, lag, workers and problems",
		Example: `  jetcount status
  jetcount status --job logs --format json`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := a.readStatus(command.Context(), f.request.Wait)
			if err != nil {
				return err
			}
			return printStatus(reportPrinter(f.format), s)
		},
	}
	f.registerWait(command)
	registerReportFormat(command, &f.format)
	return command
}

func registerReportFormat(command *cobra.Command, format *output.Format) {
	command.Flags().Var(format, "format", "table, tsv, csv or json (default table)")
	suggest(command, "format", output.Formats()...)
}

// reportPrinter prints what is meant for people, so it aligns in a pipe too.
func reportPrinter(format output.Format) *output.Printer {
	return printer(cmp.Or(format, output.Aligned))
}

func (a *app) readStatus(ctx context.Context, wait bool) (s *client.Status, err error) {
	err = a.connection.connected(ctx, func(ctx context.Context, nc *nats.Conn) error {
		if wait {
			s, err = a.client(nc).Status(ctx, client.Request{Wait: true})
			return err
		}
		s, err = client.New(nc, client.Config{Job: a.job, Timeout: min(a.connection.timeout, reducerPatience)}).Status(ctx, client.Request{})
		if refusal, refused := errors.AsType[*client.Error](err); errors.Is(err, client.ErrNoReducer) || refused && refusal.Code == client.CodeUnavailable {
			err = a.withJetStream(ctx, nc, func(ctx context.Context, js jetstream.JetStream) error {
				s, err = observeStatus(ctx, js, a.job)
				return err
			})
		}
		return err
	})
	if errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), "$JS.") {
		err = client.ErrNoReducer // this user may ask reducers, but not read the streams
	}
	return s, err
}

// observeStatus reads a job's status without a reducer's help.
func observeStatus(ctx context.Context, js jetstream.JetStream, name string) (*client.Status, error) {
	j, err := job.Open(ctx, js, name)
	if err != nil {
		return nil, err
	}
	members, err := roster.Join(js.Conn(), roster.Observer)
	if err != nil {
		return nil, err
	}
	var s *client.Status
	err = withCrew(ctx, func(ctx context.Context, c *crew) error {
		c.start(func(ctx context.Context) error {
			members.Run(ctx)
			return nil
		})
		stream.Sleep(ctx, roster.Settle)
		s, err = status.Read(ctx, js, j, members)
		return err
	})
	return s, err
}

type counter struct {
	name  string
	count uint64
}

// omissions returns the counters of input that was not counted, where there is any.
func omissions(s *client.Status) []counter {
	return slices.DeleteFunc([]counter{
		{"lines left out by --match", s.UnmatchedLines},
		{"lines without the --field", s.NoFieldLines},
		{"words skipped as too long", s.TooLongWords},
		{"lines dropped", s.DroppedLines},
		{"gaps accepted", s.AcceptedGaps},
	}, func(c counter) bool { return c.count == 0 })
}

func printStatus(p *output.Printer, s *client.Status) error {
	if p.Format == output.JSON {
		return p.JSON(json.Marshal(s))
	}
	table := p.Fields()
	table.Add("job", s.Job)
	table.Add("word rules", s.Rules)
	table.Add("healthy", map[bool]string{true: "yes", false: "no"}[s.Healthy])
	for _, problem := range s.Problems {
		table.Add("problem", problem.Description)
	}
	distinct := "unknown while a partition does not answer"
	if s.DistinctWords != nil {
		distinct = table.Number(*s.DistinctWords)
	}
	table.Add("bytes", table.Number(s.Bytes))
	table.Add("lines", table.Number(s.Lines))
	table.Add("words", table.Number(s.TotalWords))
	table.Add("distinct words", distinct)
	table.Add("pairs shuffled", table.Number(s.Pairs))
	for _, omitted := range omissions(s) {
		table.Add(omitted.name, table.Number(omitted.count))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Counters)) {
		table.Add("counter "+name, table.Number(s.Counters[name]))
	}
	table.Add("lag in messages", table.Number(s.Lag))
	table.Add("ledger", output.Bytes(s.LedgerBytes))
	table.Add("retention", output.Duration(time.Duration(s.Retention)))
	if err := table.Flush(); err != nil || p.Format != output.Aligned {
		return err
	}
	for _, table := range []*output.Table{lanesTable(p, s), partitionsTable(p, s), workersTable(p, s)} {
		if err := cmp.Or(p.Line(""), table.Flush()); err != nil {
			return err
		}
	}
	return nil
}

func owners(ids []string) string { return cmp.Or(strings.Join(ids, " "), "none") }

func usage[Size int64 | uint64](used Size, limit int64) string {
	if limit == 0 {
		return output.Bytes(used)
	}
	return output.Bytes(used) + " of " + output.Bytes(limit)
}

func lanesTable(p *output.Printer, s *client.Status) *output.Table {
	table := p.Table(output.Text("lane"), output.Text("mapper"), output.Numeric("cursor"), output.Numeric("lag"), output.Text("stored"))
	for _, lane := range s.Lanes {
		name := strconv.Itoa(lane.Lane)
		if lane.Lane == job.SourceLane {
			name = lane.Stream
		}
		table.Add(name, owners(lane.Owners), table.Number(lane.Cursor), table.Number(lane.Lag), usage(lane.Bytes, lane.Limit))
	}
	return table
}

func partitionsTable(p *output.Printer, s *client.Status) *output.Table {
	table := p.Table(output.Text("partition"), output.Text("reducer"), output.Numeric("words"), output.Text("checkpoint"))
	for _, partition := range s.Partitions {
		words, checkpoint := "?", "none yet"
		if len(partition.Owners) > 0 && (s.DistinctWords != nil || partition.DistinctWords > 0) {
			words = table.Number(partition.DistinctWords)
		}
		if !partition.Checkpoint.IsZero() {
			checkpoint = fmt.Sprintf("%s ago", output.Duration(max(s.Time.Sub(partition.Checkpoint), 0).Round(time.Second)))
		}
		table.Add(strconv.Itoa(partition.Partition), owners(partition.Owners), words, checkpoint)
	}
	return table
}

func workersTable(p *output.Printer, s *client.Status) *output.Table {
	table := p.Table(output.Text("worker"), output.Text("role"), output.Text("host"), output.Text("memory"))
	for _, worker := range s.Workers {
		memory := ""
		if worker.MemoryLimit > 0 {
			memory = usage(worker.Memory, worker.MemoryLimit)
		}
		table.Add(worker.ID, worker.Role, worker.Host, memory)
	}
	return table
}
