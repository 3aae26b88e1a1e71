package mapper

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// A stallError is input that cannot be counted. The lane stops before it until a user accepts the loss.
type stallError struct{ record.Stall }

func (e *stallError) Error() string { return e.Reason }

func (r *reader) stall(resume record.Position, format string, args ...any) error {
	return &stallError{record.Stall{Reason: "stream " + r.ledger.Job.LaneStream(r.number) + " " + fmt.Sprintf(format, args...), Resume: resume}}
}

// gap reports that the messages after the position, up to last, are gone.
func (r *reader) gap(last uint64) error {
	return r.stall(record.Position{Sequence: last}, "lost sequences %d to %d before they were counted", r.position.Sequence+1, last)
}

func (r *reader) damaged(m *stream.Message, err error) error {
	return r.stall(m.Position, "holds a chunk that cannot be read at sequence %d (%v)", m.Sequence, err)
}

// checkEnd runs while the lane is idle. It finds a gap that no later message has revealed yet.
func (r *reader) checkEnd(ctx context.Context) error {
	input := r.ledger.Input(r.number)
	info, err := input.Info(ctx, "")
	if err != nil {
		return err
	}
	switch last := info.State.LastSeq; {
	case last < r.position.Sequence:
		return stream.ErrRewound
	case last > r.position.Sequence:
		next, err := input.Next(ctx, ">", r.position.Sequence+1)
		if err == nil && next == nil {
			return r.gap(last)
		}
		return err
	case r.stalled && r.batch.began.IsZero():
		// The stream is whole again, as after a restore. An empty commit says so.
		r.stalled = false
		return send(ctx, r.committer.batches, &batch{Step: ledger.Step{Cursor: r.position}})
	}
	return nil
}

// stallOn commits what was read and then the stall, if err is of that kind.
func (r *reader) stallOn(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, stream.ErrRewound):
		err = r.rewound(ctx)
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return fmt.Errorf("%w; restore or make the stream again", err)
	}
	stall, stalled := errors.AsType[*stallError](err)
	if !stalled {
		return err
	}
	if !r.batch.began.IsZero() {
		if err := r.endBatch(ctx); err != nil {
			return err
		}
	}
	return send(ctx, r.committer.batches, &batch{Step: ledger.Step{Cursor: r.position, Stall: stall.Stall}})
}

// rewound finds where to go on in a stream that reuses sequences: at the first message newer than the last one read.
func (r *reader) rewound(ctx context.Context) error {
	input := r.ledger.Input(r.number)
	info, err := input.Info(ctx, "")
	if err != nil {
		return err
	}
	resume := record.Position{Sequence: info.State.LastSeq}
	next, err := input.FirstAfter(ctx, r.position.Time)
	if err != nil {
		return err
	}
	if next != nil {
		resume.Sequence = next.Sequence - 1
	}
	return r.stall(resume, "no longer holds the message that was counted at sequence %d: it lost its tail or was made anew", r.position.Sequence)
}
