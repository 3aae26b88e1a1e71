package query

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/status"
	"github.com/jetcount/jetcount/internal/stream"
)

// cursorPoll is how often a wait looks at a cursor if it misses the commit that moves it.
const cursorPoll = 100 * time.Millisecond

// catchUp returns once the request's backlog is committed. If it has none, that
// becomes everything sent before the call. Attempts that each began anew would
// never end while others keep the lanes full.
func (q *jobQueries) catchUp(ctx context.Context, request *client.Request) error {
	j := q.live.Now()
	committed := make(chan *nats.Msg, 1)
	sub, err := q.ledger.JS.Conn().Subscribe(j.SubjectOfAll(job.Commits), func(msg *nats.Msg) {
		select {
		case committed <- msg:
		default:
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()

	w := waiter{jobQueries: q, committed: committed}
	err = w.wait(ctx, j, request)
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case w.moved:
		return failure(client.CodeCounting, "the job is still counting what was sent; ask again, or with a longer timeout")
	}
	return q.explainWait(j)
}

type waiter struct {
	*jobQueries
	committed <-chan *nats.Msg
	moved     bool
}

func (w *waiter) wait(ctx context.Context, j *job.Job, request *client.Request) (err error) {
	if request.Backlog == nil || request.Backlog.Incarnation != j.Incarnation {
		if request.Backlog, err = w.backlog(ctx, j); err != nil {
			return err
		}
	}
	for lane := range job.SourceLane + 1 {
		if end, listed := request.Backlog.Ends[lane]; listed {
			if err := w.awaitCursor(ctx, j, lane, end); err != nil {
				return err
			}
		}
	}
	return nil
}

// backlog returns where everything sent before the call ends.
func (q *jobQueries) backlog(ctx context.Context, j *job.Job) (*client.Backlog, error) {
	if err := q.flush(ctx, j); err != nil {
		return nil, err
	}
	lanes, err := q.ledger.Lanes(ctx)
	if err != nil {
		return nil, err
	}
	backlog := &client.Backlog{Incarnation: j.Incarnation, Ends: map[int]uint64{}}
	for _, lane := range lanes {
		info, err := q.ledger.Input(lane).Info(ctx, "")
		if err != nil {
			return nil, err
		}
		backlog.Ends[lane] = info.State.LastSeq
	}
	return backlog, nil
}

// flush gets into the lanes whatever was published and is still queued on the way.
func (q *jobQueries) flush(ctx context.Context, j *job.Job) error {
	for _, packer := range q.roster.Members(roster.Packer) {
		if !packer.Packs(j.Name) {
			continue
		}
		reply, err := q.ledger.JS.Conn().RequestWithContext(ctx, job.FlushSubject(j.Name, packer.ID), nil)
		if err != nil && !errors.Is(err, nats.ErrNoResponders) {
			return err
		}
		if err == nil && len(reply.Data) > 0 {
			return errors.New(string(reply.Data))
		}
	}
	if j.Packed {
		return nil
	}
	// Unacknowledged lines may sit in the capturing lane's ingest queue. An empty
	// chunk goes through the same queue, whether it is then stored or refused.
	_, err := stream.Store(ctx, q.ledger.JS, j.ChunkSubject(0), record.Encode(&record.Chunk{}))
	if errors.Is(err, stream.ErrFull) {
		return nil
	}
	return err
}

func (w *waiter) awaitCursor(ctx context.Context, j *job.Job, lane int, end uint64) error {
	for first, pause := uint64(0), cursorPoll; ; pause = min(2*pause, cursorPoll) {
		head, err := w.ledger.Head(ctx, lane)
		switch {
		case err != nil:
			return err
		case head.Stall.Reason != "":
			return errors.New(status.Stalled(j, head))
		case head.Cursor.Sequence >= end:
			return nil
		case first == 0:
			first = head.Cursor.Sequence + 1
		}
		w.moved = w.moved || head.Cursor.Sequence >= first
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-w.committed:
			pause = 100 * time.Microsecond // it was seen on its way to the ledger, so it lands in a moment
		case <-time.After(pause):
		}
	}
}

// explainWait says why no cursor moved.
func (q *jobQueries) explainWait(j *job.Job) error {
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	if s, err := status.Read(ctx, q.ledger.JS, j, q.roster); err == nil && len(s.Problems) > 0 {
		return fmt.Errorf("what was sent is not being counted: %s", s.Problems[0].Description)
	}
	return errors.New("what was sent is not counted yet; see `jetcount status`")
}
