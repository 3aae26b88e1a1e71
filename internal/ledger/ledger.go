// Package ledger reads and writes a job's ledger: the one stream, in one order,
// that holds its pairs, commits, checkpoints and barriers.
package ledger

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// A Ledger is a handle on one job's ledger. It may be shared.
type Ledger struct {
	stream.Handle
	// Job gives names and fixed settings. Its limits are those of the time of Open.
	Job *job.Job
}

// Open returns j's ledger.
func Open(js jetstream.JetStream, j *job.Job) *Ledger {
	return &Ledger{Handle: stream.Handle{JS: js, Name: j.LedgerStream()}, Job: j}
}

// Input returns the stream that a lane reads.
func (l *Ledger) Input(lane int) stream.Handle {
	return stream.Handle{JS: l.JS, Name: l.Job.LaneStream(lane)}
}

// Decode decodes a ledger message. The error names its place.
func (l *Ledger) Decode(m *stream.Message, r record.Record) error {
	if err := record.Decode(m.Data, r); err != nil {
		return l.ErrorAt(m.Sequence, err)
	}
	return nil
}

// ErrorAt adds a place in the ledger to err.
func (l *Ledger) ErrorAt(sequence uint64, err error) error {
	return fmt.Errorf("stream %s, sequence %d: %w", l.Name, sequence, err)
}

// A Head is a lane's newest commit.
type Head struct {
	record.Commit
	Sequence uint64
}

// Oldest returns the first ledger sequence that the lane still needs.
func (h *Head) Oldest() uint64 {
	if len(h.MarkPages) > 0 {
		return h.MarkPages[0]
	}
	return h.Sequence
}

// Head reads a lane's newest commit.
func (l *Ledger) Head(ctx context.Context, lane int) (*Head, error) {
	m, err := l.Last(ctx, l.Job.SubjectOf(job.Commits, lane))
	if err != nil {
		return nil, err
	}
	if m == nil {
		return nil, fmt.Errorf("stream %s: %w: lane %d has no commit", l.Name, record.ErrDamaged, lane)
	}
	head := &Head{Sequence: m.Sequence}
	return head, l.Decode(m, &head.Commit)
}

// A Checkpoint is a partition's newest checkpoint record.
type Checkpoint struct {
	record.Checkpoint
	Stored record.Position // zero if the partition has none
}

// Checkpoint reads a partition's newest checkpoint record. A partition without
// one starts empty, from the beginning. If the record is damaged, the error
// comes with a checkpoint that has only Stored set.
func (l *Ledger) Checkpoint(ctx context.Context, partition int) (*Checkpoint, error) {
	m, err := l.Last(ctx, l.Job.SubjectOf(job.Checkpoint, partition))
	if err != nil {
		return nil, err
	}
	checkpoint := &Checkpoint{Checkpoint: record.Checkpoint{Partition: partition, ReplayFrom: 1}}
	if m == nil {
		return checkpoint, nil
	}
	checkpoint.Stored = m.Position
	if err := l.Decode(m, &checkpoint.Checkpoint); err != nil {
		return &Checkpoint{Stored: m.Position}, err
	}
	return checkpoint, nil
}
