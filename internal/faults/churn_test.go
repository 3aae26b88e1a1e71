//go:build linux

package faults

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/roster"
)

// churn is the cuts, trims and restores that were seen. It looks now and then, so there were at least as many.
type churn struct {
	mu                           sync.Mutex
	cuts, ledgerTrims, laneTrims map[[2]uint64]bool // by lane, if any, and sequence
	restores                     map[[2]uint64]bool // by reducer and partition
}

func watchChurn(c *cluster) *churn {
	ch := &churn{cuts: map[[2]uint64]bool{}, ledgerTrims: map[[2]uint64]bool{}, laneTrims: map[[2]uint64]bool{}, restores: map[[2]uint64]bool{}}
	members, err := roster.Join(c.ledger.JS.Conn(), roster.Observer)
	c.check(err)
	c.running.Go(func() { members.Run(c.ctx) })
	note := func(set map[[2]uint64]bool, of, number uint64) {
		ch.mu.Lock()
		defer ch.mu.Unlock()
		set[[2]uint64{of, number}] = true
	}
	// A reducer that is first heard of after a trim can have its partitions only from checkpoints.
	trimmed, early := false, map[uint64]bool{}
	c.repeat(400*time.Millisecond, func() {
		ctx, cancel := context.WithTimeout(c.ctx, time.Second)
		defer cancel()
		for _, reducer := range members.Members(roster.Reducer) {
			early[reducer.ID] = early[reducer.ID] || !trimmed
			for _, number := range reducer.Jobs[c.ledger.Job.Incarnation].Serving {
				if !early[reducer.ID] {
					note(ch.restores, reducer.ID, uint64(number))
				}
			}
		}
		if cut, err := c.ledger.Last(ctx, c.ledger.Job.Subject(job.Cuts)); err == nil && cut != nil {
			note(ch.cuts, 0, cut.Sequence)
		}
		if info, err := c.ledger.Info(ctx, ""); err == nil && info.State.FirstSeq > 1 {
			trimmed = true
			note(ch.ledgerTrims, 0, info.State.FirstSeq)
		}
		for lane := range lanes {
			if info, err := c.ledger.Input(lane).Info(ctx, ""); err == nil && info.State.FirstSeq > 1 {
				note(ch.laneTrims, uint64(lane), info.State.FirstSeq)
			}
		}
	})
	return ch
}

// summary also returns how often the rarest of them happened.
func (ch *churn) summary() (text string, fewest int) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	cuts, ledgerTrims, laneTrims, restores := len(ch.cuts), len(ch.ledgerTrims), len(ch.laneTrims), len(ch.restores)
	return fmt.Sprintf("%d cuts, %d trims of the ledger, %d trims of lanes, %d partitions restored", cuts, ledgerTrims, laneTrims, restores),
		min(cuts, ledgerTrims, laneTrims, restores)
}
