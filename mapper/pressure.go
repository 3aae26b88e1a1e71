package mapper

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/jetcount/jetcount/internal/roster"
)

const (
	// coreBudget is the table that one core fills before its batch ends. A larger
	// one shuffles fewer pairs, and misses the processor's cache more.
	coreBudget = 8 << 20
	laneBudget = 256 << 20
	// limitShare is the part of a reducer's memory limit that may be on its way
	// to it, and so about how far the limit can be overshot.
	limitShare = 8
	// pausePoll is how often a paused lane looks at the ledger.
	pausePoll = 20 * time.Millisecond
)

// budget returns how many bytes one batch may combine.
func (l *lane) budget() int {
	j := l.live.Now()
	budget := min(int64(runtime.GOMAXPROCS(0))*coreBudget, laneBudget)
	for _, reducer := range l.roster.Members(roster.Reducer) {
		if limit := reducer.Jobs[j.Incarnation].MemoryLimit; limit > 0 {
			budget = min(budget, limit/limitShare/int64(j.Lanes))
		}
	}
	return int(budget)
}

// awaitRoom waits while a reducer is full or far behind, or the ledger is overdue for checkpoints.
func (c *committer) awaitRoom(ctx context.Context) error {
	for {
		heartbeat := c.roster.Changed()
		if c.ledgerFull() {
			if err := c.doChores(ctx); err != nil {
				return err
			}
		}
		if !c.ledgerFull() && !c.reducersBusy() {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-heartbeat:
		case <-time.After(pausePoll):
		}
		if err := c.doChores(ctx); err != nil {
			return err
		}
	}
}

func (c *committer) ledgerFull() bool {
	j := c.live.Now()
	return !j.Ephemeral && (c.survey == nil || c.survey.Backlog()+c.unsurveyed >= 2*c.survey.Threshold(j.CheckpointFloor))
}

func (c *committer) reducersBusy() bool {
	applied := uint64(math.MaxUint64)
	for _, reducer := range c.roster.Members(roster.Reducer) {
		report := reducer.Jobs[c.ledger.Job.Incarnation]
		if report.Full != "" {
			return true
		}
		if len(report.Serving) > 0 {
			applied = min(applied, report.Applied)
		}
	}
	c.unapplied = slices.DeleteFunc(c.unapplied, func(w written) bool { return w.sequence <= applied })
	var behind uint64
	for _, w := range c.unapplied {
		behind += w.bytes
	}
	return behind > uint64(c.budget()/2)
}
