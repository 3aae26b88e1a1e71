package ledger

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/record"
)

const (
	// RecordOverhead is what any record is reckoned to add to the backlog, beside its pairs.
	RecordOverhead = 256
	// slack covers what the records of a cut take beyond the checkpoints' states, so that they do not call for the next.
	slack = 8 << 20
)

// A Survey is what the ledger holds, and what of it is still needed.
type Survey struct {
	First, Last uint64 // sequences
	Bytes       uint64
	Time        time.Time       // the server's
	Cut         record.Position // the newest; zero if there is none
	Heads       []*Head         // in lane order
	Checkpoints []*Checkpoint   // by partition; a damaged one reads as covering nothing
}

// Survey reads the newest cut, commits and checkpoints. If the ledger has not
// changed since previous, which may be nil, it costs one request.
func (l *Ledger) Survey(ctx context.Context, previous *Survey) (*Survey, error) {
	if previous != nil {
		info, err := l.Info(ctx, "")
		if err != nil || info.State.FirstSeq == previous.First && info.State.LastSeq == previous.Last {
			return previous, err
		}
	}
	before, err := l.Info(ctx, "")
	if err != nil {
		return nil, err
	}
	s := &Survey{First: before.State.FirstSeq, Last: before.State.LastSeq, Bytes: before.State.Bytes, Time: before.TimeStamp}
	if cut, err := l.Last(ctx, l.Job.Subject(job.Cuts)); err != nil {
		return nil, err
	} else if cut != nil {
		s.Cut = cut.Position
	}
	for partition := range l.Job.Partitions {
		checkpoint, err := l.Checkpoint(ctx, partition)
		if err != nil && !errors.Is(err, record.ErrDamaged) {
			return nil, err
		}
		s.Checkpoints = append(s.Checkpoints, checkpoint)
	}
	// Read after the cut, the lanes include every one that was added before it.
	lanes, err := l.Lanes(ctx)
	if err != nil {
		return nil, err
	}
	for _, lane := range lanes {
		head, err := l.Head(ctx, lane)
		if err != nil {
			return nil, err
		}
		s.Heads = append(s.Heads, head)
	}
	return s, nil
}

// Lanes returns the numbers of the lanes that have a commit, in order. Unlike a
// job's settings, which a worker hears of a moment late, it is always current.
func (l *Ledger) Lanes(ctx context.Context) ([]int, error) {
	info, err := l.Info(ctx, l.Job.SubjectOfAll(job.Commits))
	if err != nil {
		return nil, err
	}
	var lanes []int
	for subject := range info.State.Subjects {
		_, lane := l.Job.ParseSubject(subject)
		lanes = append(lanes, lane)
	}
	slices.Sort(lanes)
	return lanes, nil
}

// Totals sums the lanes' job counters.
func (s *Survey) Totals() (sum record.Totals) {
	for _, head := range s.Heads {
		sum = sum.Plus(head.Totals)
	}
	return sum
}

// Backlog returns about how many bytes the ledger has gained since its oldest checkpoint.
func (s *Survey) Backlog() uint64 {
	shuffled := s.Totals().PairBytes
	pairBytes, position := shuffled, uint64(math.MaxUint64)
	for _, checkpoint := range s.Checkpoints {
		var covered uint64
		for _, lane := range checkpoint.Lanes {
			covered += lane.Totals.PairBytes
		}
		pairBytes, position = min(pairBytes, covered), min(position, checkpoint.Position)
	}
	records := s.Last - min(position, s.Last)
	// The checkpoints' own records are no backlog, or each round would call for the next.
	for _, checkpoint := range s.Checkpoints {
		records -= min(records, uint64(len(checkpoint.States))+1)
	}
	return shuffled - pairBytes + records*RecordOverhead
}

// Threshold returns the backlog that calls for a cut. Mappers pause at twice as much.
// It grows with the checkpoints, so that they cost a bounded share of all writes.
func (s *Survey) Threshold(floor int64) uint64 {
	var size uint64
	for _, checkpoint := range s.Checkpoints {
		size += checkpoint.Bytes
	}
	return max(uint64(floor), size)
}

// CutDue reports whether the ledger has grown enough for a cut. Backlog misses the
// size of large barriers and of parts that were never committed, so once the last
// cut's trim is done the stream's own size counts too.
func (s *Survey) CutDue(floor int64) bool {
	threshold := s.Threshold(floor)
	excess := s.Bytes - min(s.Bytes, slack)
	for _, head := range s.Heads {
		excess -= min(excess, uint64(len(head.MarkPages))*record.MaxSize) // a cut only writes these again
	}
	// Two owners' checkpoints and a backlog take up to three thresholds.
	return s.Backlog() >= threshold || s.First >= s.Cut.Sequence && excess/3 >= threshold
}

// FreeBefore reports whether nothing before a cut is needed any more.
func (s *Survey) FreeBefore(cut uint64) bool {
	return !slices.ContainsFunc(s.Checkpoints, func(c *Checkpoint) bool { return c.Cut < cut }) &&
		!slices.ContainsFunc(s.Heads, func(h *Head) bool { return h.Oldest() < cut })
}
