package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetcount/jetcount/bench/corpus"
	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// Each made-up minute is one line. It has steadyWords, of which the first is the most frequent,
// and passingWords that never come again. The newest minute also has the marker, spike times.
const (
	steadyWords, passingWords = 1000, 200
	spike                     = 500

	dayMethod = "to a job with 24 hours of one-minute buckets alternate with requests to one with the last hour of the same; the buckets, of 1,000 steady and 200 new words each, are written straight to the ledgers, and one mapper and one reducer process serve both."
)

func windowRows() []row {
	return []row{
		{"window-top", "`top --since 5m` with a day of buckets", "200 such requests " + dayMethod, timeAtMost(2), dayAgainstHour(topSince)},
		{"window-trending", "`trending` with a day of buckets", "200 such requests " + dayMethod, timeAtMost(2), dayAgainstHour(trending)},
		{"window-ingest", "`publish --wait` logs.txt, keeping windows", "`publish --wait` sends logs.txt to a new `serve` with the default retention, in alternation with --retention 0.",
			timeAtMost(1.15), on(corpus.Logs, func(ctx context.Context, t *trial, in input) (result, error) {
				return alternate(t.runs, t.publishToNewServer(ctx, in), "--retention 0", t.publishToNewServer(ctx, in, "--retention", "0"))
			})},
	}
}

func topSince(ctx context.Context, c counter) error {
	top, err := c.Top(ctx, client.Request{Since: client.Duration(5 * time.Minute)})
	if err != nil {
		return err
	}
	if w := top.Window; w == nil || w.Lines == 0 || w.Lines > 6 || len(top.Words) == 0 || top.Words[0] != (client.WordCount{Word: "steady0", Count: w.Lines * steadyWords}) {
		return fmt.Errorf("wrong counts in the window %+v: %v", w, top.Words)
	}
	return nil
}

func trending(ctx context.Context, c counter) error {
	trends, err := c.Trending(ctx, client.Request{})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(trends.Increases, func(t client.Trend) bool { return t.Count == spike && slices.Contains(t.Words, marker) }) {
		return fmt.Errorf("trending missed the spike: %+v", trends)
	}
	return nil
}

func dayAgainstHour(query func(context.Context, counter) error) func(context.Context, *trial) (result, error) {
	return func(ctx context.Context, t *trial) (result, error) {
		c, err := t.startNATS(ctx, 1, syncAlways)
		if err != nil {
			return result{}, err
		}
		day, hour, now := c.counter("day"), c.counter("hour"), time.Now()
		if err := errors.Join(day.inventPast(ctx, now, 24*time.Hour), hour.inventPast(ctx, now, time.Hour)); err != nil {
			return result{}, err
		}
		if _, err := t.startWorkers(ctx, c.broker, "mapper", "reducer"); err != nil {
			return result{}, err
		}
		if err := errors.Join(day.answers(ctx), hour.answers(ctx)); err != nil {
			return result{}, err
		}
		return alternate(t.scaled(2*manySamples), timed(func() error { return query(ctx, day) }),
			"one hour", timed(func() error { return query(ctx, hour) }))
	}
}

// inventPast makes the job look as if it had been counting for age. No worker may be running.
func (c counter) inventPast(ctx context.Context, now time.Time, age time.Duration) error {
	j, _, err := job.Create(ctx, c.js, job.Settings{Name: c.name, Retention: job.DefaultRetention})
	if err != nil {
		return err
	}
	if err := c.backdate(ctx, *j, now.Add(-age)); err != nil {
		return err
	}
	lane, err := ledger.Open(c.js, j).LoadLane(ctx, 0)
	if err != nil {
		return err
	}
	newest := now.Unix() / 60
	for minute := newest - int64(age.Minutes()) + 1; minute <= newest; minute++ {
		pairs, totals := inventMinute(j.Partitions, minute, minute == newest)
		batch := ledger.Step{Cursor: lane.Cursor, Minute: minute, Totals: totals}
		for partition, run := range pairs {
			sequence, err := stream.Store(ctx, c.js, j.SubjectOf(job.Pairs, partition), record.Encode(&record.Part{Pairs: run}))
			if err != nil {
				return err
			}
			batch.Parts = append(batch.Parts, record.PartRef{Partition: partition, Sequence: sequence})
		}
		if err := lane.Commit(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// backdate rewrites the job's settings record, so that trending finds a baseline.
func (b broker) backdate(ctx context.Context, j job.Job, began time.Time) error {
	j.Began = began
	settings, err := json.Marshal(j)
	if err != nil {
		return err
	}
	_, err = stream.Store(ctx, b.js, job.InternalPrefix+"settings."+j.Name, record.Encode(&record.Settings{JSON: settings}))
	return err
}

// inventMinute returns a minute's pairs by partition.
func inventMinute(partitions int, minute int64, spiking bool) (pairs [][]byte, totals record.Totals) {
	pairs, totals.Lines = make([][]byte, partitions), 1
	add := func(word []byte, count uint64) {
		partition := record.PartitionOf(word, partitions)
		pairs[partition] = record.AppendPair(pairs[partition], word, count)
		totals.Words += count
		totals.Pairs++
	}
	for rank := range uint64(steadyWords) {
		add(fmt.Append(nil, "steady", rank), steadyWords/(rank+1))
	}
	for i := range passingWords {
		add(fmt.Appendf(nil, "id-%x-%x", minute, i), 1)
	}
	if spiking {
		add([]byte(marker), spike)
	}
	for _, run := range pairs {
		totals.PairBytes += uint64(len(run))
	}
	return pairs, totals
}
