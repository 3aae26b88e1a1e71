package main

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/jetcount/jetcount/bench/corpus"
	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// Memory has settled once it has stayed within a hundredth for settleQuiet.
	settleQuiet = 4 * time.Second

	memoryMethod = "A separate `jetcount reducer` process counts unique.txt; the growth of its resident set, once that has been steady for 4 s, is divided by the distinct words, less their own bytes"
)

func vocabularyRows() []row {
	return []row{
		{"top", "`top -n 100` at 10 million words", "200 requests to a `serve` that has counted unique.txt alternate with requests to one that has counted its first 10,000 words; a line is counted between any two, so that no answer can be reused.",
			timeAtMost(2), top},
		{"export", "`export` of 10 million words", "`export` writes the counts of unique.txt from a `serve` to a file, in alternation with DuckDB's whole run; the outputs must be identical.",
			speedAtLeast(1), export},
		{"memory", "A reducer's memory per word, beyond its bytes", memoryMethod + "; the job has --retention 0.",
			target{unit: extraBytes, bound: 32}, memoryPerWord(0)},
		{"memory-windows", "The same while every word is also in a window", memoryMethod + "; the job has the default retention.",
			target{unit: extraBytes}, memoryPerWord(job.DefaultRetention)},
		{"restart", "Restart at 10 million words, until the first answer", "A `serve` that has just counted unique.txt is stopped with SIGTERM and timed from its new start until a `get` is answered, against the time that `publish --wait` took.",
			timeAtMost(0.5), restart},
	}
}

func top(ctx context.Context, t *trial) (result, error) {
	var sides []step
	for _, multiple := range []float64{1, 0.001} {
		in, err := t.input(corpus.Unique, multiple)
		if err != nil {
			return result{}, err
		}
		s, err := t.serveCounted(ctx, in)
		if err != nil {
			return result{}, err
		}
		if err := s.holds(ctx, in.want)(); err != nil {
			return result{}, err
		}
		ask := s.top100(ctx, marker).withPeak(s.daemon)
		sides = append(sides, func() (sample, error) {
			if err := s.countMarkers(ctx); err != nil {
				return sample{}, err
			}
			return ask()
		})
	}
	return alternate(t.scaled(2*manySamples), sides[0], "10,000 words", sides[1])
}

var export = on(corpus.Unique, func(ctx context.Context, t *trial, in input) (result, error) {
	s, err := t.serveCounted(ctx, in)
	if err != nil {
		return result{}, err
	}
	r, err := alternate(t.runs, t.process(ctx, "ours", t.jetcount, "export", "--server", s.url),
		duckDB, t.duckDB(ctx, in.path).then(t.identical(ctx)))
	r.note = "`serve` peaked at " + megabytes(s.peak())
	return r, err
})

func memoryPerWord(retention time.Duration) func(context.Context, *trial) (result, error) {
	return on(corpus.Unique, func(ctx context.Context, t *trial, in input) (r result, err error) {
		c, err := t.startNATS(ctx, 1, syncAlways)
		if err != nil {
			return r, err
		}
		reducer, err := t.startWorkers(ctx, c.broker, "reducer", "mapper")
		if err != nil {
			return r, err
		}
		counter, err := c.createJob(ctx, job.Settings{Name: job.DefaultName, Retention: retention})
		if err != nil {
			return r, err
		}
		empty := reducer.resident()
		if _, err := t.publish(ctx, counter, in)(); err != nil {
			return r, err
		}
		growth := reducer.settled(ctx) - empty
		status, err := counter.Status(ctx, client.Request{})
		if err != nil {
			return r, err
		}
		var reported int64
		for _, worker := range status.Workers {
			reported += worker.Memory
		}
		wordBytes := in.size - int64(in.want.words) // one separator follows each word
		extra := func(memory int64) float64 { return float64(memory-wordBytes) / float64(in.want.words) }
		r.figure, r.ours.peak = extra(growth), reducer.peak()
		r.note = fmt.Sprintf("grew by %s; `status` reports %s, which is %.1f B", megabytes(growth), megabytes(reported), extra(reported))
		return r, counter.holds(ctx, in.want)()
	})
}

func (d *daemon) settled(ctx context.Context) int64 {
	level := d.resident()
	for since := time.Now(); time.Since(since) < settleQuiet && stream.Sleep(ctx, 100*time.Millisecond); {
		if now := d.resident(); now < level-level/100 || now > level+level/100 {
			level, since = now, time.Now()
		}
	}
	return d.resident()
}

var restart = on(corpus.Unique, func(ctx context.Context, t *trial, in input) (r result, err error) {
	r.against = "counting them"
	r.ours, err = repeat(t.runs, t.fresh(func(t *trial) (sample, error) {
		s, err := t.serve(ctx)
		if err != nil {
			return sample{}, err
		}
		if err := r.theirs.take(t.publish(ctx, s.counter, in).withPeak(s.daemon)); err != nil {
			return sample{}, err
		}
		s.stop(syscall.SIGTERM)
		taken, err := timed(func() error { return s.launch(ctx, t) })()
		if err != nil {
			return taken, err
		}
		taken.peak = s.peak()
		return taken, s.holds(ctx, in.want)()
	}))
	return r, err
})
