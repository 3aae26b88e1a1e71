package reducer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/partition"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// errLoaded ends the reading of a checkpoint's states.
var errLoaded = errors.New("the checkpoint is loaded")

// restore loads the group's partitions from their checkpoints, and sets the position to replay from.
func (g *group) restore(ctx context.Context) error {
	info, err := g.ledger.Info(ctx, "")
	if err != nil {
		return err
	}
	numbers := g.numbers()
	partitions, checkpoints := make([]*partition.Partition, len(numbers)), make([]*ledger.Checkpoint, len(numbers))
	loading, loadCtx := errgroup.WithContext(ctx)
	loading.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for i, number := range numbers {
		loading.Go(func() (err error) {
			partitions[i], checkpoints[i], err = g.restorePartition(loadCtx, number)
			return err
		})
	}
	err = loading.Wait()

	g.mu.Lock()
	defer g.mu.Unlock()
	g.partitions = slices.DeleteFunc(partitions, func(p *partition.Partition) bool { return p == nil })
	if err != nil {
		return err
	}
	g.position, g.end, g.cut = record.Position{Sequence: math.MaxUint64 - 1}, info.State.LastSeq, 0
	for _, checkpoint := range checkpoints {
		g.position.Sequence = min(g.position.Sequence, checkpoint.ReplayFrom-1)
		// A checkpoint written since the ledger's end was read is ahead of the barriers before it.
		g.end, g.cut = max(g.end, checkpoint.Position), max(g.cut, checkpoint.Cut)
	}
	g.publish()
	return nil
}

// restorePartition loads the newest checkpoint. If part of it is missing, a trim
// may have followed a newer one; it is damage only if there is none.
func (s *share) restorePartition(ctx context.Context, number int) (*partition.Partition, *ledger.Checkpoint, error) {
	var (
		failed  *ledger.Checkpoint
		failure error
	)
	for {
		checkpoint, err := s.ledger.Checkpoint(ctx, number)
		if err == nil && failed != nil && checkpoint.Stored == failed.Stored {
			err = failure
		}
		if err != nil {
			return nil, nil, fmt.Errorf("partition %d's checkpoint: %w", number, err)
		}
		config := partition.Config{Number: number, Partitions: s.job.Partitions, Calendar: s.job.Calendar()}
		p := partition.New(config, &checkpoint.Checkpoint)
		if failed, failure = checkpoint, s.load(ctx, p, checkpoint); failure == nil {
			return p, checkpoint, nil
		}
		p.Release()
	}
}

func (s *share) load(ctx context.Context, p *partition.Partition, checkpoint *ledger.Checkpoint) error {
	if states := checkpoint.States; len(states) > 0 {
		missing := func() error { return s.ledger.ErrorAt(states[0], fmt.Errorf("%w: it is missing", record.ErrDamaged)) }
		err := s.ledger.Follow(ctx, record.Position{Sequence: states[0] - 1}, []string{s.job.SubjectOf(job.States, p.Number)}, func(d stream.Delivery) error {
			for _, m := range d.Messages {
				if m.Sequence < states[0] {
					continue // a copy, or another owner's
				}
				if m.Sequence > states[0] {
					return missing()
				}
				if err := p.Load(m.Data); err != nil {
					return s.ledger.ErrorAt(m.Sequence, err)
				}
				if states = states[1:]; len(states) == 0 {
					return errLoaded
				}
			}
			if !d.CaughtUp {
				return nil
			}
			// The consumer's replica may only be lagging, so ask the leader.
			if m, err := s.ledger.Get(ctx, states[0]); err != nil || m != nil {
				return err
			}
			return missing()
		})
		if !errors.Is(err, errLoaded) {
			return err
		}
	}
	info, err := s.ledger.Info(ctx, "")
	if err == nil && info.State.FirstSeq > checkpoint.ReplayFrom {
		return s.ledger.ErrorAt(checkpoint.ReplayFrom, fmt.Errorf("%w: replay must start here, and the stream begins at %d", record.ErrDamaged, info.State.FirstSeq))
	}
	return err
}
