package mapper

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
	"github.com/jetcount/jetcount/internal/worker"
)

const (
	// batchAge bounds how stale answers are under a backlog. Longer batches combine better.
	batchAge = time.Second
	// linger is how long a batch waits for a chunk that its producer said was coming.
	linger = 50 * time.Millisecond
	// plainPiece is how much text from plain messages is counted at a time.
	plainPiece = 128 << 10
)

var byteOrderMark = []byte("\uFEFF")

// A batch is what one commit makes count.
type batch struct {
	ledger.Step
	parts []part
	began time.Time // zero while it is empty
	input int       // bytes read from the lane
	early bool      // it ended because the input ran dry
}

// A reader cuts a lane's messages into batches. A batch ends when the input
// runs dry and the committer is free, so it is short when the lane is quiet
// and combines well when it is busy.
type reader struct {
	*lane
	committer    *committer
	trimmer      *trimmer
	combiner     *combiner
	chunkSubject string

	position record.Position // of the last message read
	marks    ledger.Marks    // as of position
	batch    *batch
	plain    []byte // lines of plain messages that are not yet being counted
	dry      bool
	expected bool // the last chunk said that more is coming
	stalled  bool // says the stored commit
}

func (r *reader) run(ctx context.Context) error {
	r.combiner, r.batch = newCombiner(r.grammar, r.number, r.ledger.Job.Partitions), &batch{}
	defer r.combiner.release()
	r.chunkSubject = r.ledger.Job.ChunkSubject(r.number)

	after, deliveries, failed := r.position, make(chan stream.Delivery), make(chan error, 1)
	stop := worker.Start(ctx, func(ctx context.Context) {
		failed <- r.ledger.Input(r.number).Follow(ctx, after, nil, func(d stream.Delivery) error { return send(ctx, deliveries, d) })
	})
	err := r.read(ctx, deliveries, failed)
	stop()
	return r.stallOn(ctx, err)
}

func (r *reader) read(ctx context.Context, deliveries <-chan stream.Delivery, failed <-chan error) error {
	lingered := time.NewTimer(linger)
	defer lingered.Stop()
	for {
		var committerIdle <-chan struct{}
		if !r.batch.began.IsZero() && r.dry && !r.expected {
			committerIdle = r.committer.idle
		}
		var err error
		select {
		case err = <-failed:
		case delivery := <-deliveries:
			if err = r.take(ctx, delivery); r.expected {
				lingered.Reset(linger)
			}
		case <-lingered.C:
			r.expected = false
		case <-committerIdle:
			r.batch.early = true
			err = r.endBatch(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) take(ctx context.Context, delivery stream.Delivery) error {
	for i := range delivery.Messages {
		if err := r.message(ctx, &delivery.Messages[i]); err != nil {
			return err
		}
	}
	r.dry = delivery.CaughtUp
	if len(delivery.Messages) == 0 && r.dry {
		if r.batch.began.IsZero() {
			r.combiner.drain() // there is nothing in the tables, so this frees them
		}
		if err := r.checkEnd(ctx); err != nil {
			return err
		}
	}
	j := r.live.Now()
	if j.Ephemeral {
		// Nothing is ever read twice, so the lane can be small however long the batch.
		if err := r.trimmer.keepUp(ctx, r.position, delivery); err != nil {
			return err
		}
	}
	if b := r.batch; !b.began.IsZero() && (r.combiner.full(r.budget()) || time.Since(b.began) > batchAge || !j.Ephemeral && int64(b.input) > j.LaneSize/4) {
		return r.endBatch(ctx)
	}
	return nil
}

func (r *reader) message(ctx context.Context, m *stream.Message) error {
	if m.Sequence != r.position.Sequence+1 {
		return r.gap(m.Sequence - 1)
	}
	var err error
	switch {
	case r.number != job.SourceLane && m.Subject == r.chunkSubject:
		err = r.chunk(ctx, m)
	case r.number != job.SourceLane || r.ledger.Job.Source.Selects(m.Subject):
		if err = r.enter(ctx, m.Minute()); err == nil {
			r.line(m.Data)
		}
	default:
		err = r.enter(ctx, m.Minute())
	}
	if err != nil {
		return err
	}
	r.position, r.batch.Cursor = m.Position, m.Position
	r.batch.input += len(m.Data)
	if m.HasID && m.Subject != r.chunkSubject { // a chunk's only links it to the next
		r.batch.LastID = m.Time
	}
	return nil
}

// enter makes sure that the batch is one of the given time bucket.
func (r *reader) enter(ctx context.Context, minute int64) error {
	if r.ledger.Job.Retention == 0 {
		minute = 0
	}
	if !r.batch.began.IsZero() && r.batch.Minute != minute {
		if err := r.endBatch(ctx); err != nil {
			return err
		}
	}
	if r.batch.began.IsZero() {
		r.batch.began, r.batch.Minute, r.batch.Marks = time.Now(), minute, ledger.Marks{}
	}
	return nil
}

// line takes a plain message, whose end ends a line.
func (r *reader) line(text []byte) {
	r.batch.Totals.Bytes += uint64(len(text))
	r.plain = append(r.plain, bytes.TrimPrefix(text, byteOrderMark)...)
	if !bytes.HasSuffix(text, []byte{'\n'}) {
		r.plain = append(r.plain, '\n')
	}
	if r.expected = false; len(r.plain) >= plainPiece {
		r.countPlain()
	}
}

func (r *reader) countPlain() {
	if len(r.plain) > 0 {
		r.combiner.count(piece{texts: []text{{bytes: r.plain}}, buffer: r.plain})
		r.plain = getBuffer(0)
	}
}

// chunk takes those bytes of a chunk that lie above their sources' marks.
func (r *reader) chunk(ctx context.Context, m *stream.Message) error {
	var (
		chunk record.Chunk
		p     piece
		body  []byte
	)
	err := record.Decode(m.Data, &chunk)
	if err == nil {
		if chunk.Compressed {
			p.buffer = getBuffer(0)
		}
		body, err = chunk.Text(p.buffer)
	}
	if errors.Is(err, record.ErrDamaged) {
		return r.damaged(m, err)
	}
	if err != nil {
		return err
	}
	if chunk.Compressed {
		p.buffer = body
	}
	minute := m.Minute()
	if chunk.Backfill {
		minute = 0
	}
	if err := r.enter(ctx, minute); err != nil {
		return err
	}
	fresh := true
	for _, segment := range chunk.Segments {
		end, mark := segment.End, r.marks[segment.End.Source].Offset
		if fresh = end.Offset > mark; fresh || end.Offset == mark && segment.Length == 0 {
			unseen := int(min(uint64(segment.Length), end.Offset-mark))
			p.texts = append(p.texts, text{body[segment.Length-unseen : segment.Length], segment.Open})
			r.batch.Totals.Bytes += uint64(unseen)
			end.Minute = m.Minute()
			r.marks[end.Source], r.batch.Marks[end.Source] = end, end
		}
		body = body[segment.Length:]
	}
	if fresh {
		r.batch.Totals.Dropped += chunk.Dropped
	}
	r.expected = chunk.More
	r.combiner.count(p)
	return nil
}

// endBatch hands the batch to the committer, and waits for it to be free.
func (r *reader) endBatch(ctx context.Context) error {
	r.countPlain()
	b := r.batch
	r.batch = &batch{}
	var counted record.Totals
	b.parts, counted = r.combiner.drain()
	b.Totals = b.Totals.Plus(counted)
	return send(ctx, r.committer.batches, b)
}

func send[T stream.Delivery | *batch](ctx context.Context, to chan<- T, value T) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case to <- value:
		return nil
	}
}
