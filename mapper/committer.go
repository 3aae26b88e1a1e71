package mapper

import (
	"bytes"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// choreInterval is how often a lane looks for a cut and trims its input.
	choreInterval = 250 * time.Millisecond
	// partsInFlight keeps well inside the server's ingest queue.
	partsInFlight = 8
	// A steady trickle makes small batches back to back, which would queue behind a
	// disk sync for each partition. Within these bounds the commit carries the parts.
	trickleBytes = 32 << 10
	trickleGap   = 10 * time.Millisecond
	// After an early batch of busyBytes, only a full one is taken for busyRest. That adds to the
	// latency of a flood of lines, and leaves the disk's syncs to the lane that stores them.
	busyBytes = 32 << 10
	busyRest  = 20 * time.Millisecond
)

// A committer stores a lane's batches, one after another. Parts go out only
// after the commit before them is acknowledged, so no commit passes over them.
type committer struct {
	*lane
	stored  *ledger.Lane
	trimmer *trimmer
	idle    chan struct{} // can be received from while it waits for a batch
	batches chan *batch

	lastCommit time.Time
	survey     *ledger.Survey
	unsurveyed uint64 // bytes written since
	unapplied  []written
}

// written is a commit that reducers may not have applied yet.
type written struct{ sequence, bytes uint64 }

func (c *committer) run(ctx context.Context) error {
	chores := time.NewTicker(choreInterval)
	defer chores.Stop()
	var rested <-chan time.Time
	for {
		idle := c.idle
		if rested != nil {
			idle = nil
		}
		var err error
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case idle <- struct{}{}:
		case <-rested:
			rested = nil
		case b := <-c.batches:
			err = c.commit(ctx, b)
			if b.early && b.Totals.Bytes >= busyBytes {
				rested = time.After(busyRest)
			}
		case <-chores.C:
			err = c.doChores(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (c *committer) commit(ctx context.Context, b *batch) error {
	if b.Stall.Reason != "" {
		return c.commitStall(ctx, b.Step)
	}
	if err := c.awaitRoom(ctx); err != nil {
		return err
	}
	if err := c.storeParts(ctx, b); err != nil {
		return err
	}
	if err := c.stored.Commit(ctx, b.Step); err != nil {
		return err
	}
	c.report.Problem(c.number, nil)
	c.lastCommit = time.Now()
	c.unsurveyed += b.Totals.PairBytes + uint64(len(b.Parts)+1)*ledger.RecordOverhead
	c.unapplied = append(c.unapplied, written{c.stored.Sequence, b.Totals.PairBytes})
	return c.trimmer.committed(ctx, c.stored, b.input)
}

func (c *committer) commitStall(ctx context.Context, step ledger.Step) error {
	if step.Stall != c.stored.Stall {
		if err := c.stored.Commit(ctx, step); err != nil {
			return err
		}
		c.report.Warn("lane stalled; see jetcount status", c.number, step.Stall.Reason)
	}
	c.report.Problem(c.number, nil)
	if err := c.doChores(ctx); err != nil {
		return err
	}
	return errStalled
}

func (c *committer) storeParts(ctx context.Context, b *batch) error {
	b.Parts = make([]record.PartRef, len(b.parts))
	if !c.ledger.Job.Ephemeral && b.Totals.PairBytes <= trickleBytes && time.Since(c.lastCommit) < trickleGap {
		for i, p := range b.parts {
			b.Parts[i] = record.PartRef{Partition: p.partition, Inline: bytes.Clone(p.data)}
			putBuffer(p.data)
		}
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsInFlight)
	for i, p := range b.parts {
		b.parts[i].data = nil
		group.Go(func() error {
			sequence, err := stream.Store(ctx, c.ledger.JS, c.ledger.Job.SubjectOf(job.Pairs, p.partition), p.data)
			b.Parts[i] = record.PartRef{Partition: p.partition, Sequence: sequence}
			putBuffer(p.data)
			return err
		})
	}
	return group.Wait()
}

// doChores never pauses, since a trim of the ledger may be what the lane is waiting for.
func (c *committer) doChores(ctx context.Context) (err error) {
	if c.ledger.Job.Ephemeral {
		return nil
	}
	if c.survey, err = c.ledger.Survey(ctx, c.survey); err != nil {
		return err
	}
	c.unsurveyed = 0
	if err := c.stored.MovePast(ctx, c.survey.Cut.Sequence); err != nil {
		return err
	}
	if err := c.trimmer.trim(ctx, c.stored); err != nil {
		return err
	}
	c.report.Problem(c.number, nil)
	return nil
}
