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

// catchUp returns once everything sent before the call is committed.
func (q *jobQueries) catchUp(ctx context.Context) error {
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
	err = w.wait(ctx, j)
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

func (w *waiter) wait(ctx context.Context, j *job.Job) error {
	if err := w.flush(ctx, j); err != nil {
		return err
	}
	lanes, err := w.ledger.Lanes(ctx)
	if err != nil {
		return err
	}
	ends := make([]uint64, len(lanes))
	for i, lane := range lanes {
		info, err := w.ledger.Input(lane).Info(ctx, "")
		if err != nil {
			return err
		}
		ends[i] = info.State.LastSeq
	}
	for i, lane := range lanes {
		if err := w.awaitCursor(ctx, j, lane, ends[i]); err != nil {
			return err
		}
	}
	return nil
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
