package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/bench/corpus"
	"github.com/jetcount/jetcount/internal/job"
)

const (
	burstLines = 2_000_000
	ackedLines = 1_000_000
	// plainStream is both the name and the subject of a stream that is not jetcount's.
	plainStream = "plain"

	baselineMethod = "the per-line baseline, which is a million such lines stored by acknowledged asynchronous publishes (4,000 in flight) in a file stream of a plain nats-server with its default lazy sync"
)

func ingestRows() []row {
	return []row{
		publishRow("publish-prose", corpus.Prose),
		publishRow("publish-logs", corpus.Logs),
		{"lines-burst", "A line per message, unacknowledged, until counted",
			"One connection sends 2 million lines of logs.txt to a new `serve`, unacknowledged, timed until a wait returns and with none lost, in alternation with " + baselineMethod + ".",
			speedAtLeast(3), linesRun(burstLines, sendBurst)},
		{"lines-acked", "A line per message, acknowledged, until counted",
			"The baseline's own client code sends a million lines of logs.txt to a new `serve`, which syncs before it acknowledges, timed until a wait returns, in alternation with " + baselineMethod + ".",
			speedAtLeast(1.2), linesRun(ackedLines, sendAcked)},
		{"lines-drain", "A mapper draining a line-per-message backlog",
			"With a mapper and a reducer process running, a new --from-stream job counts a million one-line messages on a plain nats-server, timed from its creation until a wait returns, in alternation with an ordered consumer (10,000 messages buffered) that only reads them.",
			speedAtLeast(0.7), drain},
	}
}

func publishRow(name string, c corpus.Corpus) row {
	return row{name, "`publish --wait` " + c.Name,
		fmt.Sprintf("`publish --wait` sends %s to a new `serve`, which syncs every write and whose memory is shown, in alternation with DuckDB's whole run; both counts must match the text's checksum.", c.Name),
		speedAtLeast(1.5), on(c, func(ctx context.Context, t *trial, in input) (result, error) {
			return alternate(t.runs, t.publishToNewServer(ctx, in), duckDB, t.duckDB(ctx, in.path).then(t.adds("theirs", in.want)))
		})}
}

func (l *lab) publishToNewServer(ctx context.Context, in input, serveFlags ...string) step {
	return l.fresh(func(t *trial) (sample, error) {
		s, err := t.serve(ctx, serveFlags...)
		if err != nil {
			return sample{}, err
		}
		return t.publish(ctx, s.counter, in).withPeak(s.daemon).then(s.holds(ctx, in.want))()
	})
}

// firstLines returns up to n lines of in, without their ends.
func firstLines(in input, n int) ([][]byte, error) {
	text, err := os.ReadFile(in.path)
	lines := bytes.SplitN(text, []byte("\n"), n+1)
	return lines[:len(lines)-1], err
}

func fingerprintLines(lines [][]byte) (f fingerprint) {
	for _, line := range lines {
		f.addLine(line)
	}
	return f
}

// A sender publishes each line as a message, and returns once the server has them all.
type sender func(ctx context.Context, nc *nats.Conn, subject string, lines [][]byte) error

func sendBurst(_ context.Context, nc *nats.Conn, subject string, lines [][]byte) error {
	for _, line := range lines {
		if err := nc.Publish(subject, line); err != nil {
			return err
		}
	}
	return nc.FlushTimeout(patience)
}

func sendAcked(ctx context.Context, nc *nats.Conn, subject string, lines [][]byte) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	js, err := jetstream.New(nc, jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { fail(err) }))
	if err != nil {
		return err
	}
	stallWait := jetstream.WithStallWait(patience)
	for _, line := range lines {
		if _, err := js.PublishAsync(subject, line, stallWait); err != nil {
			return err
		}
	}
	select {
	case <-js.PublishAsyncComplete():
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func (b broker) createPlainStream(ctx context.Context) (jetstream.Stream, error) {
	return b.js.CreateStream(ctx, jetstream.StreamConfig{Name: plainStream})
}

// storeLines fills a new plain stream. Its time is the per-line baseline.
func (b broker) storeLines(ctx context.Context, lines [][]byte) (sample, error) {
	plain, err := b.createPlainStream(ctx)
	if err != nil {
		return sample{}, err
	}
	return timed(func() error { return sendAcked(ctx, b.nc, plainStream, lines) }).then(func() error {
		info, err := plain.Info(ctx)
		if err == nil && info.State.Msgs != uint64(len(lines)) {
			return fmt.Errorf("the plain stream stored %d of %d lines", info.State.Msgs, len(lines))
		}
		return err
	})()
}

func linesRun(n int, send sender) func(context.Context, *trial) (result, error) {
	return on(corpus.Logs, func(ctx context.Context, t *trial, in input) (result, error) {
		lines, err := firstLines(in, t.scaled(n))
		if err != nil {
			return result{}, err
		}
		want, baselineLines := fingerprintLines(lines), lines[:min(len(lines), t.scaled(ackedLines))]
		ours := t.fresh(func(t *trial) (sample, error) {
			s, err := t.serve(ctx)
			if err != nil {
				return sample{}, err
			}
			return timed(func() error {
				if err := send(ctx, s.nc, s.linesSubject(), lines); err != nil {
					return err
				}
				_, err := s.Wait(ctx)
				return err
			}).withPeak(s.daemon).then(s.holds(ctx, want))()
		})
		baseline := t.fresh(func(t *trial) (sample, error) {
			c, err := t.startNATS(ctx, 1, syncLazily)
			if err != nil {
				return sample{}, err
			}
			return c.storeLines(ctx, baselineLines)
		})
		r, err := alternate(t.runs, ours, "per-line baseline", baseline)
		r.ours, r.theirs = r.ours.per(len(lines), "lines"), r.theirs.per(len(baselineLines), "lines")
		return r, err
	})
}

var drain = on(corpus.Logs, func(ctx context.Context, t *trial, in input) (result, error) {
	lines, err := firstLines(in, t.scaled(ackedLines))
	if err != nil {
		return result{}, err
	}
	c, err := t.startNATS(ctx, 1, syncLazily)
	if err != nil {
		return result{}, err
	}
	mapper, err := t.startWorkers(ctx, c.broker, "mapper", "reducer")
	if err != nil {
		return result{}, err
	}
	if _, err := c.storeLines(ctx, lines); err != nil {
		return result{}, err
	}
	want, run := fingerprintLines(lines), 0
	ours := func() (sample, error) {
		run++
		backlog := c.counter(fmt.Sprint("drain", run))
		settings := job.Settings{Name: backlog.name, Retention: job.DefaultRetention, Source: &job.Source{Stream: plainStream}}
		if _, _, err := job.Create(ctx, c.js, settings); err != nil {
			return sample{}, err
		}
		wait := func() error {
			_, err := backlog.Wait(ctx)
			return err
		}
		taken, err := timed(func() error { return until(ctx, wait) }).withPeak(mapper).then(backlog.holds(ctx, want))()
		return taken, errors.Join(err, job.Delete(ctx, c.js, backlog.name))
	}
	r, err := alternate(t.runs, ours, "ordered consumer", timed(func() error { return c.consume(ctx, len(lines)) }))
	r.ours, r.theirs = r.ours.per(len(lines), "lines"), r.theirs.per(len(lines), "lines")
	return r, err
})

// consume reads n messages of the plain stream and does nothing with them.
func (b broker) consume(ctx context.Context, n int) error {
	consumer, err := b.js.OrderedConsumer(ctx, plainStream, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return err
	}
	var seen atomic.Int64
	done := make(chan struct{})
	consuming, err := consumer.Consume(func(jetstream.Msg) {
		if seen.Add(1) == int64(n) {
			close(done)
		}
	}, jetstream.PullMaxMessages(10_000))
	if err != nil {
		return err
	}
	defer consuming.Stop()
	select {
	case <-done:
	case <-ctx.Done():
	}
	return ctx.Err()
}
