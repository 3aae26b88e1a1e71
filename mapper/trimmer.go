package mapper

import (
	"context"
	"time"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// A trim blocks its stream for a moment, so it waits for one of these.
	trimInterval = 2 * time.Second
	trimsPerLane = 6
	// trimBytes bounds the wait in a large lane, as the server caches what it still holds.
	trimBytes = 8 << 20
)

// A trimmer removes input behind a lane's cursor. It keeps the cursor's own
// message, whose time shows later that the stream has not lost its tail.
type trimmer struct {
	*lane
	untrimmed int64 // bytes passed since the last trim
	last      time.Time
	cursors   []pastCursor // oldest first; not yet trimmed up to
}

// A pastCursor is a cursor that had been committed by a time.
type pastCursor struct {
	record.Position
	seen time.Time
}

// passed adds to the bytes behind the cursor, and reports whether they are worth a trim.
func (t *trimmer) passed(bytes int) bool {
	t.untrimmed += int64(bytes)
	return t.untrimmed >= min(t.live.Now().LaneSize/trimsPerLane, trimBytes)
}

// keepUp trims an ephemeral job's lane as it is read.
func (t *trimmer) keepUp(ctx context.Context, read record.Position, delivery stream.Delivery) error {
	bytes := 0
	for _, m := range delivery.Messages {
		bytes += len(m.Data) + len(m.Subject)
	}
	if !t.passed(bytes) {
		return nil
	}
	t.untrimmed = 0
	return t.ledger.Input(t.number).PurgeBefore(ctx, read.Sequence, "")
}

func (t *trimmer) committed(ctx context.Context, stored *ledger.Lane, bytes int) error {
	if t.ledger.Job.Ephemeral || !t.passed(bytes) {
		return nil
	}
	t.last = time.Time{}
	return t.trim(ctx, stored)
}

func (t *trimmer) trim(ctx context.Context, stored *ledger.Lane) error {
	if t.number == job.SourceLane {
		return nil
	}
	j, input := t.live.Now(), t.ledger.Input(t.number)
	info, err := input.Info(ctx, "")
	if err != nil || info.State.FirstSeq >= stored.Cursor.Sequence {
		return err
	}
	crowded := info.State.Bytes > uint64(j.LaneSize/2)
	if !crowded && time.Since(t.last) < trimInterval {
		return nil
	}
	t.untrimmed, t.last = 0, time.Now()
	if n := len(t.cursors); n == 0 || t.cursors[n-1].Position != stored.Cursor {
		t.cursors = append(t.cursors, pastCursor{stored.Cursor, t.last})
	}
	// The delay guards recent input against a power cut, which a server that syncs
	// lazily does not promise to survive anyway. So it gives way before producers do.
	synced := func(c pastCursor) bool { return crowded || time.Since(c.seen) >= j.TrimDelay }
	// A restarted server learns which ids it has seen from the messages that it still holds.
	idsFrom := info.TimeStamp.Add(-job.DuplicateWindow).UnixNano()
	forgettable := func(c pastCursor) bool { return synced(c) && min(c.Time, stored.LastID) < idsFrom }

	all, chunks := t.newest(forgettable), t.newest(synced)
	if chunks > all {
		if err := input.TrimBefore(ctx, t.cursors[chunks].Position, j.ChunkSubject(t.number)); err != nil {
			return err
		}
	}
	if all < 0 {
		return nil
	}
	keep := t.cursors[all].Position
	t.cursors = t.cursors[all+1:]
	return input.TrimBefore(ctx, keep, "")
}

// newest returns the index of the last past cursor that is ready, or -1.
func (t *trimmer) newest(ready func(pastCursor) bool) int {
	i := len(t.cursors) - 1
	for i >= 0 && !ready(t.cursors[i]) {
		i--
	}
	return i
}
