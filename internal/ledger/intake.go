package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// An IntakeRequest asks for a job's settings and one machine's marks.
type IntakeRequest struct {
	Origin uint64           `json:"origin"`          // 0 for no marks
	After  *record.SourceID `json:"after,omitempty"` // the last source of the page before
}

// ReadIntake returns a page of what a publisher must know. Workers serve it on
// the job's intake subject, so that a publisher needs no right to read streams.
// The marks cover every chunk stored before the call, mapped or not.
func ReadIntake(ctx context.Context, js jetstream.JetStream, name string, request IntakeRequest) (*record.Intake, error) {
	j, err := job.Open(ctx, js, name)
	if errors.Is(err, job.ErrNotFound) {
		return &record.Intake{}, nil
	}
	if err != nil {
		return nil, err
	}
	intake := &record.Intake{}
	for lane := 0; lane < j.Lanes && request.Origin != 0; lane++ {
		marks, err := Open(js, j).storedMarks(ctx, lane)
		if err != nil {
			return nil, err
		}
		for id, mark := range marks {
			if mark.File.Origin == request.Origin && (request.After == nil || bytes.Compare(id[:], request.After[:]) > 0) {
				intake.Marks = append(intake.Marks, record.LaneMark{Lane: lane, Mark: mark})
			}
		}
	}
	slices.SortFunc(intake.Marks, func(a, b record.LaneMark) int { return bytes.Compare(a.Source[:], b.Source[:]) })
	if intake.More = len(intake.Marks) > MarksInPage; intake.More {
		intake.Marks = intake.Marks[:MarksInPage]
	}
	j.Rules.StopWords = nil // large, and of no use to a publisher
	settings, err := json.Marshal(j)
	intake.Settings = string(settings)
	return intake, err
}

func (l *Ledger) storedMarks(ctx context.Context, lane int) (Marks, error) {
	unmapped, err := l.unmappedMarks(ctx, lane)
	if err != nil {
		return nil, err
	}
	// Read last, the committed marks cover whatever was trimmed during the scan.
	loaded, err := l.LoadLane(ctx, lane)
	if err != nil {
		return nil, err
	}
	loaded.AllMarks.Advance(unmapped...)
	return loaded.AllMarks, nil
}

// errScanned ends the scan of a lane's backlog.
var errScanned = errors.New("the backlog is scanned")

// unmappedMarks returns the marks in the chunks after a lane's cursor.
func (l *Ledger) unmappedMarks(ctx context.Context, lane int) (marks []record.Mark, err error) {
	head, err := l.Head(ctx, lane)
	if err != nil {
		return nil, err
	}
	input, subject, scanned := l.Input(lane), l.Job.ChunkSubject(lane), head.Cursor.Sequence
	info, err := input.Info(ctx, "")
	if err != nil || info.State.LastSeq <= scanned {
		return nil, err
	}
	err = input.Follow(ctx, record.Position{Sequence: scanned}, []string{subject}, func(d stream.Delivery) error {
		for _, m := range d.Messages {
			var chunk record.Chunk
			if scanned = m.Sequence; record.Decode(m.Data, &chunk) != nil {
				continue // the mapper reports it
			}
			for _, segment := range chunk.Segments {
				marks = append(marks, segment.End)
			}
		}
		if scanned < info.State.LastSeq {
			if !d.CaughtUp {
				return nil
			}
			// The consumer's replica may only be lagging, so ask the leader.
			if next, err := input.Next(ctx, subject, scanned+1); err != nil || next != nil {
				return err
			}
		}
		return errScanned
	})
	if !errors.Is(err, errScanned) {
		return nil, err
	}
	return marks, nil
}
