package reducer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/partition"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// parallelFrom is the bytes of pairs from which a commit is worth a goroutine for each partition.
	parallelFrom = 64 << 10
	// announceEvery is the bytes of pairs after which mappers hear of progress before the next heartbeat.
	announceEvery = 256 << 10
	restorePause  = time.Second
)

var (
	// errOvertaken means that the ledger was trimmed past what a group had read.
	errOvertaken = errors.New("a trim overtook this reducer")
	// errNarrowed restarts a group's consumer without the partitions that it gave up.
	errNarrowed = errors.New("the group gave up a partition")
)

// A group is partitions that were taken on together and share one consumer of
// the ledger. Those taken on later form another, so that their replay holds up
// no query.
type group struct {
	*share

	wantMu sync.Mutex
	want   []int // only ever shrinks

	// mu guards the rest. It is held for each delivery, and to take a snapshot.
	mu          sync.Mutex
	partitions  []*partition.Partition
	position    record.Position // of the last record read
	end         uint64          // the ledger's when the group was restored
	serving     bool
	cut         uint64 // the newest that it has met
	unannounced int
}

func newGroup(s *share, partitions []int) *group { return &group{share: s, want: partitions} }

// retain keeps those of wanted that the group has, and returns the others.
func (g *group) retain(wanted []int) []int {
	g.wantMu.Lock()
	defer g.wantMu.Unlock()
	g.want = slices.DeleteFunc(slices.Clone(g.want), func(p int) bool { return !slices.Contains(wanted, p) })
	return slices.DeleteFunc(wanted, func(p int) bool { return slices.Contains(g.want, p) })
}

func (g *group) numbers() []int {
	g.wantMu.Lock()
	defer g.wantMu.Unlock()
	return g.want
}

func (g *group) empty() bool { return len(g.numbers()) == 0 }

// run restores the partitions and follows the ledger. After any failure it drops their state and starts again.
func (g *group) run(ctx context.Context) {
	defer g.removeGroup(g)
	for _, number := range g.numbers() {
		defer g.report.Problem(number, nil)
	}
	for failures := 0; ctx.Err() == nil; failures++ {
		err := g.restore(ctx)
		if err == nil {
			err = g.follow(ctx)
		}
		g.mu.Lock()
		if g.serving {
			failures = 0
		}
		g.drop(func(int) bool { return true })
		g.serving = false
		g.publish()
		g.mu.Unlock()
		// One failure is what a long freeze looks like, and a restore mends it.
		if failures > 0 && ctx.Err() == nil && !errors.Is(err, errOvertaken) {
			for _, number := range g.numbers() {
				g.report.Problem(number, err)
			}
			stream.Sleep(ctx, restorePause)
		}
	}
}

// drop releases the partitions whose numbers are unwanted, and reports whether there were any.
func (g *group) drop(unwanted func(int) bool) bool {
	had := len(g.partitions)
	g.partitions = slices.DeleteFunc(g.partitions, func(p *partition.Partition) bool {
		if !unwanted(p.Number) {
			return false
		}
		if g.serving {
			g.report.Serve(p.Number, false)
		}
		p.Release()
		return true
	})
	return len(g.partitions) < had
}

func (g *group) follow(ctx context.Context) error {
	for {
		g.mu.Lock()
		subjects := []string{g.job.SubjectOfAll(job.Commits), g.job.Subject(job.Cuts), g.job.Subject(job.Barriers)}
		for _, p := range g.partitions {
			subjects = append(subjects, g.job.SubjectOf(job.Pairs, p.Number))
		}
		position := g.position
		g.mu.Unlock()
		err := g.ledger.Follow(ctx, position, subjects, func(d stream.Delivery) error { return g.deliver(ctx, d) })
		if !errors.Is(err, errNarrowed) {
			return err
		}
	}
}

func (g *group) deliver(ctx context.Context, delivery stream.Delivery) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	changed := len(delivery.Messages) == 0
	for i := range delivery.Messages {
		m := &delivery.Messages[i]
		topic, number := g.job.ParseSubject(m.Subject)
		if err := g.feed(ctx, m, topic, number); err != nil {
			return err
		}
		g.position, changed = m.Position, changed || topic == job.Commits
	}
	if !g.serving && (delivery.CaughtUp || g.position.Sequence >= g.end) {
		g.serving = true
		g.publish()
		for _, p := range g.partitions {
			g.report.Problem(p.Number, nil)
			g.report.Serve(p.Number, true)
		}
	} else if changed {
		g.publish()
	}
	if numbers := g.numbers(); len(numbers) < len(g.partitions) && g.drop(func(n int) bool { return !slices.Contains(numbers, n) }) {
		return errNarrowed
	}
	return nil
}

func (g *group) feed(ctx context.Context, m *stream.Message, topic job.Topic, number int) error {
	switch topic {
	case job.Pairs:
		for _, p := range g.partitions {
			if p.Number == number {
				p.Hold(m.Sequence, m.Data)
			}
		}
	case job.Commits:
		return g.commit(ctx, m)
	case job.Cuts:
		return g.meetCut(ctx, m.Sequence)
	case job.Barriers:
		// Nobody waits for a barrier that is being replayed: its sender writes another once this group serves.
		if m.Sequence > g.end {
			g.answer(m)
		}
	default:
	}
	return nil
}

func (g *group) commit(ctx context.Context, m *stream.Message) error {
	var commit record.Commit
	if err := g.ledger.Decode(m, &commit); err != nil {
		return err
	}
	held := 0
	for _, p := range g.partitions {
		held += p.Held()
	}
	g.unannounced += held + len(m.Data)
	if g.job.Ephemeral {
		// This is the ledger's only reader, and it never reads anything twice.
		if err := g.ledger.PurgeBefore(ctx, m.Sequence, ""); err != nil {
			return err
		}
	}
	if err := g.each(held >= parallelFrom, func(_ int, p *partition.Partition) error { return p.Commit(m.Position, &commit) }); err != nil {
		return g.ledger.ErrorAt(m.Sequence, err)
	}
	return nil
}

// meetCut checks that the group did not arrive at a cut by being skipped ahead to it.
func (g *group) meetCut(ctx context.Context, cut uint64) error {
	info, err := g.ledger.Info(ctx, "")
	if err != nil {
		return err
	}
	if info.State.FirstSeq > g.position.Sequence+1 {
		return errOvertaken
	}
	g.cut = cut
	select {
	case g.cutSeen <- struct{}{}:
	default:
	}
	return nil
}

// each calls do for every partition, side by side if parallel.
func (g *group) each(parallel bool, do func(int, *partition.Partition) error) (err error) {
	var running errgroup.Group
	for i, p := range g.partitions {
		if parallel {
			running.Go(func() error { return do(i, p) })
		} else if err = do(i, p); err != nil {
			return err
		}
	}
	return running.Wait()
}

func (g *group) publish() {
	var u usage
	if g.serving {
		u.applied = max(g.position.Sequence, 1)
	}
	for _, p := range g.partitions {
		u.bytes += p.Memory()
		u.nearlyFull = u.nearlyFull || p.NearlyFull()
	}
	g.setUsage(g, u)
	urgent := g.unannounced >= announceEvery
	if urgent {
		g.unannounced = 0
	}
	g.publishUsage(urgent)
}
