// Package mapper turns a job's input into (word, count) pairs. It reads a lane,
// splits and combines on every core, and writes the pairs to the ledger by word
// hash, followed by the one commit that makes them count.
package mapper

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/stream"
	"github.com/jetcount/jetcount/internal/worker"
)

// retryPause is how long a lane rests after a failure or while it is stalled.
const retryPause = 500 * time.Millisecond

// Config configures Run.
type Config struct {
	Conn *nats.Conn
	Log  *zap.Logger // may be nil
	// Alone says that no other mapper is expected, so there is no need to listen for any before starting.
	Alone bool
}

// Run maps this mapper's share of the lanes of every job on the server, until
// ctx ends. It outlasts any outage. Stopping it at any moment loses nothing.
func Run(ctx context.Context, config Config) error {
	w, err := worker.New(config.Conn, roster.Mapper, config.Log, config.Alone)
	if err != nil {
		return err
	}
	return w.Run(ctx, func(ctx context.Context, live *job.Live) { mapJob(ctx, w, live) })
}

// mapJob keeps running exactly the lanes that are assigned to this worker.
func mapJob(ctx context.Context, w *worker.Worker, live *job.Live) {
	j := live.Now()
	report := w.NewReporter(j)
	defer report.Close()
	grammar, err := j.Grammar()
	if err != nil {
		report.Refuse(ctx, err)
		return
	}
	running := map[int]func(){}
	for ; ctx.Err() == nil; w.AwaitChange(ctx) {
		lanes := live.Now().AllLanes()
		for i, owner := range roster.Assign(w.Roster.Members(roster.Mapper), j.Incarnation, len(lanes)) {
			number := lanes[i]
			switch stop := running[number]; {
			case owner == w.Roster.ID && stop == nil:
				l := &lane{number: number, live: live, ledger: ledger.Open(w.JS, j), grammar: grammar, roster: w.Roster, report: report}
				running[number] = worker.Start(ctx, l.keepRunning)
			case owner != w.Roster.ID && stop != nil:
				stop()
				delete(running, number)
			}
		}
	}
	for _, stop := range running {
		stop()
	}
}

// keepRunning runs the lane again from its stored commit whenever it fails.
func (l *lane) keepRunning(ctx context.Context) {
	l.report.Serve(l.number, true)
	defer l.report.Serve(l.number, false)
	defer l.report.Problem(l.number, nil)
	for {
		pause := retryPause
		switch err := l.run(ctx); {
		case ctx.Err() != nil:
			return
		case errors.Is(err, stream.ErrConflict):
			pause /= 25 // another writer, or this one's own retry: nothing is wrong
		case !errors.Is(err, errStalled):
			l.report.Problem(l.number, err)
		}
		if !stream.Sleep(ctx, pause) {
			return
		}
	}
}
