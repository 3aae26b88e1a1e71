package mapper

import (
	"context"
	"errors"
	"maps"

	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/words"
	"github.com/jetcount/jetcount/internal/worker"
)

// errStalled ends a run whose reason for stopping is in the lane's commit.
var errStalled = errors.New("the lane is stalled")

// A lane is one input stream that this mapper is working on.
type lane struct {
	number  int
	live    *job.Live
	ledger  *ledger.Ledger
	grammar *words.Grammar
	roster  *roster.Roster
	report  *worker.Reporter
}

// run maps from the stored commit until something fails. A reader fills the
// next batch while a committer stores the last one.
func (l *lane) run(ctx context.Context) error {
	stored, err := l.ledger.LoadLane(ctx, l.number)
	if err != nil {
		return err
	}
	trimmer := &trimmer{lane: l}
	c := &committer{lane: l, stored: stored, trimmer: trimmer, idle: make(chan struct{}), batches: make(chan *batch)}
	r := &reader{lane: l, committer: c, trimmer: trimmer, position: stored.Cursor, marks: maps.Clone(stored.AllMarks), stalled: stored.Stall.Reason != ""}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.run(ctx) })
	group.Go(func() error { return r.run(ctx) })
	return group.Wait()
}
