package query

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/status"
	"github.com/jetcount/jetcount/internal/stream"
	"github.com/jetcount/jetcount/internal/worker"
)

const (
	// A barrier takes waiting queries up to one of these sizes.
	barrierQueries = 1024
	barrierBytes   = 512 << 10
	// firstRepeat is how long a query waits for answers before it joins another barrier as well.
	firstRepeat = time.Second
)

// A snapshot is every partition's result for one query at one barrier.
type snapshot struct {
	at      record.Position
	totals  record.Totals
	results []*record.Result // by partition
	missing int
}

// A ticket is a query that waits for a snapshot. The first of its rounds to complete gives it.
type ticket struct {
	query record.Query
	done  chan *snapshot
	// The rest is guarded by barriers.mu.
	rounds   []*round
	finished bool
}

// A round is one barrier and the queries that share it.
type round struct {
	id      string
	tickets []*ticket
	waiting int // tickets that are not finished
	// stored is the acknowledged barrier. Answers to any other copy, and so from any other instant, are ignored.
	stored    uint64
	early     []*record.Answer // that came before the acknowledgement
	snapshots []snapshot       // by ticket
}

// barriers writes one job's barriers and collects the answers. Queries that
// arrive while one is being stored share the next.
type barriers struct {
	ledger *ledger.Ledger
	owners *owners
	queue  chan *ticket

	mu     sync.Mutex
	rounds map[string]*round
}

func newBarriers(l *ledger.Ledger, o *owners) *barriers {
	return &barriers{ledger: l, owners: o, queue: make(chan *ticket, barrierQueries), rounds: map[string]*round{}}
}

func (b *barriers) run(ctx context.Context) {
	defer worker.Start(ctx, b.owners.watch)()
	inbox := job.InternalPrefix + "answers." + strconv.FormatUint(rand.Uint64(), 16) + "."
	sub, err := b.ledger.JS.Conn().Subscribe(inbox+"*", func(msg *nats.Msg) { b.receive(strings.TrimPrefix(msg.Subject, inbox), msg.Data) })
	if err != nil {
		return // the connection is closed
	}
	defer func() { _ = sub.Unsubscribe() }()
	subject := b.ledger.Job.Subject(job.Barriers)
	for id := uint64(0); ; id++ {
		r := &round{id: strconv.FormatUint(id, 10)}
		select {
		case <-ctx.Done():
			return
		case t := <-b.queue:
			if !b.open(r, t) {
				continue
			}
		}
		barrier := record.Barrier{Reply: inbox + r.id, Queries: make([]record.Query, len(r.tickets))}
		for i, t := range r.tickets {
			barrier.Queries[i] = t.query
		}
		// If it fails, the queries join another barrier by themselves.
		if sequence, err := stream.Store(ctx, b.ledger.JS, subject, record.Encode(&barrier)); err == nil {
			b.acknowledge(r, sequence)
		}
	}
}

// open fills a round with a ticket and those behind it, and reports whether any still waits.
func (b *barriers) open(r *round, t *ticket) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for size := 0; ; t = <-b.queue {
		if !t.finished && !slices.Contains(t.rounds, r) {
			r.tickets, t.rounds = append(r.tickets, t), append(t.rounds, r)
			size += t.query.WordBytes() + 64
		}
		if len(b.queue) == 0 || len(r.tickets) == barrierQueries || size >= barrierBytes {
			break
		}
	}
	if r.waiting = len(r.tickets); r.waiting == 0 {
		return false
	}
	partitions := b.ledger.Job.Partitions
	results := make([]*record.Result, len(r.tickets)*partitions)
	r.snapshots = make([]snapshot, len(r.tickets))
	for i := range r.snapshots {
		r.snapshots[i] = snapshot{results: results[i*partitions:][:partitions], missing: partitions}
	}
	b.rounds[r.id] = r
	return true
}

func (b *barriers) acknowledge(r *round, sequence uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r.stored = sequence
	for _, answer := range r.early {
		r.add(answer)
	}
}

func (b *barriers) receive(id string, data []byte) {
	answer := new(record.Answer)
	if record.Decode(data, answer) != nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch r := b.rounds[id]; {
	case r == nil:
	case r.stored == 0:
		r.early = append(r.early, answer)
	default:
		r.add(answer)
	}
}

func (r *round) add(answer *record.Answer) {
	if answer.Barrier.Sequence != r.stored {
		return
	}
	for i := range answer.Results {
		result := &answer.Results[i]
		if result.Query >= len(r.snapshots) {
			continue
		}
		s := &r.snapshots[result.Query]
		if result.Partition >= len(s.results) || s.results[result.Partition] != nil {
			continue
		}
		s.at, s.totals, s.results[result.Partition] = answer.Barrier, answer.Totals, result
		if s.missing--; s.missing == 0 {
			select {
			case r.tickets[result.Query].done <- s:
			default:
			}
		}
	}
}

// ask returns the partitions' results for a query, at a barrier stored after the call.
func (b *barriers) ask(ctx context.Context, query record.Query) (*snapshot, error) {
	t := &ticket{query: query, done: make(chan *snapshot, 1)}
	defer b.finish(t)
	patience := firstRepeat
	repeat := time.NewTimer(patience)
	defer repeat.Stop()
	for {
		// A barrier that some partition is known to miss would only burden the others.
		complete, changed := b.owners.state()
		if complete {
			select {
			case b.queue <- t:
			case <-ctx.Done():
			}
		}
		select {
		case s := <-t.done:
			return s, nil
		case <-ctx.Done():
			return nil, b.explain(t)
		case <-changed:
		case <-repeat.C:
			patience *= 2
			repeat.Reset(patience)
		}
	}
}

func (b *barriers) finish(t *ticket) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t.finished = true
	for _, r := range t.rounds {
		if r.waiting--; r.waiting == 0 {
			delete(b.rounds, r.id)
		}
	}
}

// explain says why a ticket got no snapshot.
func (b *barriers) explain(t *ticket) error {
	if err := b.owners.missing(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range slices.Backward(t.rounds) {
		var silent []int
		for number, result := range r.snapshots[slices.Index(r.tickets, t)].results {
			if result == nil {
				silent = append(silent, number)
			}
		}
		if r.stored != 0 && len(silent) > 0 {
			return fmt.Errorf("%s that answers in time; ask again, or with a longer timeout", status.NoReducer(silent))
		}
	}
	return errors.New("JetStream did not store the query's barrier in time; check that the NATS servers are up and have disk space")
}
