// Package status describes a job from its streams and its workers' heartbeats. It needs no reducer.
package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/roster"
)

// Read returns a job's status, without the numbers of distinct words.
func Read(ctx context.Context, js jetstream.JetStream, j *job.Job, members *roster.Roster) (*client.Status, error) {
	l := ledger.Open(js, j)
	survey, err := l.Survey(ctx, nil)
	if err != nil {
		return nil, err
	}
	totals := survey.Totals()
	r := report{job: j, mappers: members.Members(roster.Mapper), reducers: members.Members(roster.Reducer), Status: &client.Status{
		Job: j.Name, Time: survey.Time, Rules: j.Rules.String(), Problems: []client.Problem{},
		Bytes: totals.Bytes, Lines: totals.Lines, TotalWords: totals.Words, Pairs: totals.Pairs,
		UnmatchedLines: totals.Unmatched, NoFieldLines: totals.NoField, TooLongWords: totals.TooLong,
		DroppedLines: totals.Dropped, AcceptedGaps: totals.Gaps, Counters: Counters(j, totals),
		LedgerBytes: survey.Bytes, Retention: client.Duration(j.Retention), Workers: []client.WorkerStatus{},
	}}
	r.addWorkers(slices.Concat(r.mappers, r.reducers), members.Members(roster.Packer))
	for _, head := range survey.Heads {
		if !slices.Contains(j.AllLanes(), head.Lane) {
			continue // it is being added, or that was interrupted
		}
		if err := r.addLane(ctx, l, head); err != nil {
			return nil, err
		}
	}
	r.addPartitions(survey)
	r.Healthy = len(r.Problems) == 0
	return r.Status, nil
}

// Counters returns the job's named counters, or nil if it has none.
func Counters(j *job.Job, totals record.Totals) map[string]uint64 {
	if len(j.Rules.Counters) == 0 {
		return nil
	}
	counters := map[string]uint64{}
	values := totals.Plus(record.Totals{Counters: make([]uint64, len(j.Rules.Counters))}).Counters
	for i, counter := range j.Rules.Counters {
		counters[counter.Name] += values[i]
	}
	return counters
}

type report struct {
	*client.Status
	job               *job.Job
	mappers, reducers []roster.Member
}

func (r *report) problem(kind, description string) {
	if problem := (client.Problem{Kind: kind, Description: description}); !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}

func workerID(m roster.Member) string { return fmt.Sprintf("%08x", m.ID>>32) }

func (r *report) owners(members []roster.Member, item int) []string {
	owners := []string{}
	for _, m := range roster.Servers(members, r.job.Incarnation, item) {
		owners = append(owners, workerID(m))
	}
	return owners
}

func (r *report) addWorkers(workers, packers []roster.Member) {
	for _, m := range workers {
		own := m.Jobs[r.job.Incarnation]
		r.Workers = append(r.Workers, client.WorkerStatus{ID: workerID(m), Role: string(m.Role), Host: m.Host, Memory: own.Memory, MemoryLimit: own.MemoryLimit})
		if own.Full != "" {
			r.problem(client.ProblemMemory, "counting is paused: "+own.Full)
		}
		for _, item := range slices.Sorted(maps.Keys(own.Problems)) {
			r.problem(client.ProblemWorker, fmt.Sprintf("%s %s: %s", m.Role, workerID(m), own.Problems[item]))
		}
	}
	for _, m := range packers {
		if m.Packs(r.job.Name) {
			r.Workers = append(r.Workers, client.WorkerStatus{ID: workerID(m), Role: string(m.Role), Host: m.Host})
			r.DroppedLines += m.Jobs[r.job.Name].Dropped
		}
	}
}

func (r *report) addLane(ctx context.Context, l *ledger.Ledger, head *ledger.Head) error {
	lane := client.LaneStatus{Lane: head.Lane, Stream: r.job.LaneStream(head.Lane), Owners: r.owners(r.mappers, head.Lane), Cursor: head.Cursor.Sequence}
	info, err := l.Input(head.Lane).Info(ctx, "")
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		r.problem(client.ProblemStalled, fmt.Sprintf("%s is stalled: stream %s is gone; restore it or make it again", laneName(head.Lane), lane.Stream))
	case err != nil:
		return err
	default:
		lane.Lag, lane.Bytes = info.State.LastSeq-min(info.State.LastSeq, lane.Cursor), info.State.Bytes
		if head.Lane != job.SourceLane {
			lane.Limit = info.Config.MaxBytes
		}
	}
	r.Lanes, r.Lag = append(r.Lanes, lane), r.Lag+lane.Lag

	if head.Stall.Reason != "" {
		r.problem(client.ProblemStalled, Stalled(r.job, head))
	}
	if len(lane.Owners) == 0 {
		r.problem(client.ProblemNoMapper, laneName(head.Lane)+" has no mapper; start `jetcount mapper`")
	}
	// An ephemeral job's lane is small on purpose, and full whenever the producer is ahead.
	if lane.Limit > 0 && !r.job.Ephemeral && lane.Bytes+record.MaxSize > uint64(lane.Limit) {
		r.problem(client.ProblemLaneFull, fmt.Sprintf("lane %d is full, so producers are pushed back and unacknowledged lines may be lost; raise it with `jetcount job set %s --lane-size`", head.Lane, r.job.Name))
	}
	return nil
}

func laneName(lane int) string {
	if lane == job.SourceLane {
		return "the source stream"
	}
	return "lane " + strconv.Itoa(lane)
}

// Stalled describes a stalled lane and the way out.
func Stalled(j *job.Job, head *ledger.Head) string {
	return fmt.Sprintf("%s is stalled: %s; to go on without that input, run `jetcount job resume %s --accept-gap`", laneName(head.Lane), head.Stall.Reason, j.Name)
}

func (r *report) addPartitions(survey *ledger.Survey) {
	var missing []int
	for number, checkpoint := range survey.Checkpoints {
		p := client.PartitionStatus{Partition: number, Owners: r.owners(r.reducers, number)}
		if checkpoint.Stored.Time != 0 {
			p.Checkpoint = time.Unix(0, checkpoint.Stored.Time).UTC()
		}
		if r.Partitions = append(r.Partitions, p); len(p.Owners) == 0 {
			missing = append(missing, number)
		}
	}
	if len(missing) > 0 {
		r.problem(client.ProblemNoReducer, NoReducer(missing)+"; start `jetcount reducer`, or wait for one to restore")
	}
}

// NoReducer names partitions that do not answer.
func NoReducer(partitions []int) string {
	if len(partitions) == 1 {
		return fmt.Sprintf("partition %d has no reducer", partitions[0])
	}
	numbers := make([]string, len(partitions))
	for i, number := range partitions {
		numbers[i] = strconv.Itoa(number)
	}
	return "partitions " + strings.Join(numbers, ", ") + " have no reducer"
}
