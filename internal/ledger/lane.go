package ledger

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// marksInCommit is how many marks a commit carries before they go to a page.
	marksInCommit = 32
	// MarksInPage keeps a page of marks well inside a record.
	MarksInPage = 8000
	// sparePages is how many small pages may pile up before they are merged.
	sparePages = 256
	// forgetAfter is how many minutes the mark of a pipe or packer outlives its
	// last chunk. A file's mark is kept for ever.
	forgetAfter = 30 * 24 * 60
)

// Marks holds a lane's marks by source.
type Marks map[record.SourceID]record.Mark

// Advance records each of marks that is ahead of the one held.
func (m Marks) Advance(marks ...record.Mark) {
	for _, mark := range marks {
		if mark.Offset >= m[mark.Source].Offset {
			m[mark.Source] = mark
		}
	}
}

// A Lane writes one lane's commits. After any error it must be loaded anew.
type Lane struct {
	Head
	AllMarks Marks // as of Head
	ledger   *Ledger
}

// LoadLane reads a lane's newest commit and all its marks.
func (l *Ledger) LoadLane(ctx context.Context, lane int) (*Lane, error) {
	var previous, missing uint64
	for {
		head, err := l.Head(ctx, lane)
		if err != nil {
			return nil, err
		}
		if head.Sequence == previous {
			return nil, l.ErrorAt(missing, fmt.Errorf("%w: a page of lane %d's marks is missing", record.ErrDamaged, lane))
		}
		loaded := &Lane{Head: *head, AllMarks: Marks{}, ledger: l}
		// A missing page may have been trimmed under a newer commit.
		if missing, err = loaded.loadMarks(ctx); missing == 0 {
			return loaded, err
		}
		previous = head.Sequence
	}
}

func (l *Lane) loadMarks(ctx context.Context) (missing uint64, err error) {
	for _, sequence := range l.MarkPages {
		m, err := l.ledger.Get(ctx, sequence)
		if err != nil {
			return 0, err
		}
		if m == nil {
			return sequence, nil
		}
		var page record.Marks
		if err := l.ledger.Decode(m, &page); err != nil {
			return 0, err
		}
		l.AllMarks.Advance(page.Marks...)
	}
	l.AllMarks.Advance(l.Marks...)
	return 0, nil
}

// A Step is what one commit changes.
type Step struct {
	Cursor record.Position
	Minute int64
	LastID int64
	Totals record.Totals // added to the lane's
	Parts  []record.PartRef
	Marks  Marks // those that moved
	Stall  record.Stall
	// Cut is a ledger sequence that the lane should need nothing before.
	Cut uint64
}

// Commit makes a step count, once. With stream.ErrConflict another commit came
// first, which may be this very one: the caller drops its work and loads the lane again.
func (l *Lane) Commit(ctx context.Context, step Step) error {
	recent := Marks{}
	recent.Advance(l.Marks...)
	maps.Copy(recent, step.Marks)
	maps.Copy(l.AllMarks, step.Marks)
	next := record.Commit{
		Lane: l.Lane, ID: rand.Uint64() | 1, Previous: l.ID, Cursor: step.Cursor, Minute: step.Minute, LastID: max(l.LastID, step.LastID),
		Totals: l.Totals.Plus(step.Totals), Parts: step.Parts, MarkPages: l.MarkPages, Stall: step.Stall,
	}
	var err error
	switch pages := len(l.MarkPages); {
	case pages > 0 && l.MarkPages[0] < step.Cut, pages > sparePages+len(l.AllMarks)/MarksInPage:
		maps.DeleteFunc(l.AllMarks, func(_ record.SourceID, m record.Mark) bool {
			return m.File == record.File{} && m.Minute < step.Cursor.Minute()-forgetAfter
		})
		next.MarkPages, err = l.appendPages(ctx, nil, l.AllMarks)
	case len(recent) > marksInCommit:
		next.MarkPages, err = l.appendPages(ctx, l.MarkPages, recent)
	default:
		next.Marks = slices.Collect(maps.Values(recent))
	}
	if err != nil {
		return err
	}
	sequence, err := stream.StoreAfter(ctx, l.ledger.JS, l.ledger.Job.SubjectOf(job.Commits, l.Lane), record.Encode(&next), l.Sequence)
	if err != nil {
		return err
	}
	l.Head = Head{Commit: next, Sequence: sequence}
	return nil
}

func (l *Lane) appendPages(ctx context.Context, pages []uint64, marks Marks) ([]uint64, error) {
	for page := range slices.Chunk(slices.Collect(maps.Values(marks)), MarksInPage) {
		sequence, err := stream.Store(ctx, l.ledger.JS, l.ledger.Job.SubjectOf(job.MarkPages, l.Lane), record.Encode(&record.Marks{Marks: page}))
		if err != nil {
			return nil, err
		}
		pages = append(pages, sequence)
	}
	return pages, nil
}

// MovePast rewrites an idle lane's commit, so that the ledger can be trimmed up to cut.
func (l *Lane) MovePast(ctx context.Context, cut uint64) error {
	if l.Oldest() > cut {
		return nil
	}
	return l.Commit(ctx, Step{Cursor: l.Cursor, Stall: l.Stall, Cut: cut})
}

// AcceptGap moves a stalled lane past the input it lost, and records that it did.
func (l *Lane) AcceptGap(ctx context.Context) error {
	return l.Commit(ctx, Step{Cursor: l.Stall.Resume, Totals: record.Totals{Gaps: 1}})
}
