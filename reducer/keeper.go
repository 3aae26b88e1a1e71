package reducer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/partition"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
	"github.com/jetcount/jetcount/internal/worker"
)

const (
	keepInterval = 100 * time.Millisecond
	// laneGrace is how long a lane's own mapper has to move past a cut. After that
	// the keeper does it, which costs a mapper that is still there its batch.
	laneGrace = 3 * time.Second
)

// A keeper keeps the ledger short. Every reducer's keeper checkpoints its own
// partitions; the one that has partition 0 also writes the cuts and trims.
// Two that do so at once only repeat each other's work.
type keeper struct {
	*share
	survey    *ledger.Survey
	cutSince  time.Time    // when the newest cut was first seen
	untrimmed []settledCut // oldest first
}

// A settledCut is one that, at a time, nothing before was needed any more.
type settledCut struct {
	record.Position
	since time.Time
}

func (k *keeper) run(ctx context.Context) {
	ticker := time.NewTicker(keepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-k.cutSeen:
		}
		if err := k.keep(ctx); ctx.Err() == nil && !errors.Is(err, stream.ErrConflict) {
			k.report.Problem(worker.WholeJob, err)
		}
	}
}

func (k *keeper) keep(ctx context.Context) error {
	groups := k.allGroups()
	if len(groups) == 0 {
		return nil
	}
	survey, err := k.ledger.Survey(ctx, k.survey)
	if err != nil {
		return err
	}
	if k.survey == nil || survey.Cut != k.survey.Cut {
		k.cutSince = time.Now()
	}
	k.survey = survey
	leads := false
	for _, g := range groups {
		for _, number := range g.numbers() {
			leads = leads || number == 0
			// One partition at a time, since each may cost a copy of its words.
			if err := k.checkpoint(ctx, g, number); err != nil && !errors.Is(err, stream.ErrConflict) {
				return err
			}
		}
	}
	if !leads {
		return nil
	}
	if err := k.cut(ctx); err != nil {
		return err
	}
	return k.trim(ctx)
}

// checkpoint stores a partition if it has met a cut that its checkpoint does not cover.
// The record is guarded by the one that the survey read, before any state was written.
func (k *keeper) checkpoint(ctx context.Context, g *group, number int) error {
	stored := k.survey.Checkpoints[number]
	snapshot := g.snapshot(number, stored)
	if snapshot == nil {
		return nil
	}
	defer snapshot.Release()
	checkpoint := snapshot.Checkpoint
	for state := range snapshot.States() {
		sequence, err := stream.Store(ctx, k.JS, k.job.SubjectOf(job.States, number), state)
		if err != nil {
			return err
		}
		checkpoint.States, checkpoint.Bytes = append(checkpoint.States, sequence), checkpoint.Bytes+uint64(len(state))
	}
	_, err := stream.StoreAfter(ctx, k.JS, k.job.SubjectOf(job.Checkpoint, number), record.Encode(&checkpoint), stored.Stored.Sequence)
	return err
}

// snapshot returns nil unless the partition has something newer than stored to offer.
func (g *group) snapshot(number int, stored *ledger.Checkpoint) *partition.Snapshot {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.IndexFunc(g.partitions, func(p *partition.Partition) bool { return p.Number == number })
	if i < 0 || !g.serving || g.cut <= stored.Cut || g.position.Sequence < stored.Position {
		return nil
	}
	return g.partitions[i].Snapshot(g.cut, g.position.Sequence)
}

// cut sees the newest cut through, and writes the next when it is due.
func (k *keeper) cut(ctx context.Context) error {
	survey := k.survey
	if !survey.FreeBefore(survey.Cut.Sequence) {
		return k.moveIdleLanes(ctx)
	}
	if n := len(k.untrimmed); survey.Cut.Sequence > survey.First && (n == 0 || k.untrimmed[n-1].Position != survey.Cut) {
		k.untrimmed = append(k.untrimmed, settledCut{survey.Cut, time.Now()})
	}
	if !survey.CutDue(k.live.Now().CheckpointFloor) {
		return nil
	}
	_, err := stream.StoreAfter(ctx, k.JS, k.job.Subject(job.Cuts), record.Encode(&record.Cut{}), survey.Cut.Sequence)
	return err
}

func (k *keeper) moveIdleLanes(ctx context.Context) error {
	cut := k.survey.Cut.Sequence
	for _, head := range k.survey.Heads {
		if head.Oldest() > cut || time.Since(k.cutSince) < laneGrace {
			continue
		}
		lane, err := k.ledger.LoadLane(ctx, head.Lane)
		if err != nil {
			return err
		}
		if err := lane.MovePast(ctx, cut); err != nil {
			return err
		}
	}
	return nil
}

// trim waits out the job's delay, so that a server that syncs lazily cannot
// keep a trim through a power cut and lose the checkpoints that allowed it.
func (k *keeper) trim(ctx context.Context) error {
	var keep record.Position
	for len(k.untrimmed) > 0 && time.Since(k.untrimmed[0].since) >= k.live.Now().TrimDelay {
		keep, k.untrimmed = k.untrimmed[0].Position, k.untrimmed[1:]
	}
	if keep.Sequence == 0 {
		return nil
	}
	// The ledger may have lost its tail during the delay.
	if survey, err := k.ledger.Survey(ctx, nil); err != nil || !survey.FreeBefore(keep.Sequence) {
		return err
	}
	return k.ledger.TrimBefore(ctx, keep, "")
}
