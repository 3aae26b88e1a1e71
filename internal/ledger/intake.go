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
	head, err := l.Head(ctx, lane)
	if err != nil {
		return nil, err
	}
	info, err := l.Input(lane).Info(ctx, "")
	if err != nil {
		return nil, err
	}
	var unmapped []record.Mark
	for next := head.Cursor.Sequence + 1; next <= info.State.LastSeq; {
		m, err := l.Input(lane).Next(ctx, l.Job.ChunkSubject(lane), next)
		if err != nil {
			return nil, err
		}
		if m == nil {
			break
		}
		var chunk record.Chunk
		if record.Decode(m.Data, &chunk) == nil { // the mapper reports a damaged one
			for _, segment := range chunk.Segments {
				unmapped = append(unmapped, segment.End)
			}
		}
		next = m.Sequence + 1
	}
	// Read last, the committed marks cover whatever was trimmed during the scan.
	loaded, err := l.LoadLane(ctx, lane)
	if err != nil {
		return nil, err
	}
	loaded.AllMarks.Advance(unmapped...)
	return loaded.AllMarks, nil
}
