package producer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// intakePatience doubles at each timeout, since a long backlog makes the marks slow to read.
	intakePatience = time.Second
	intakePause    = 100 * time.Millisecond
	// forever is the timeout of those who never give up.
	forever = 100 * 365 * 24 * time.Hour
)

// readIntake returns a job and, unless origin is 0, the marks of that machine's files.
func readIntake(ctx context.Context, js jetstream.JetStream, name string, origin uint64, timeout time.Duration) (*job.Job, []record.LaneMark, error) {
	if err := job.CheckName(name); err != nil {
		return nil, nil, err
	}
	var marks []record.LaneMark
	for request := (ledger.IntakeRequest{Origin: origin}); ; request.After = &marks[len(marks)-1].Source {
		page, err := readIntakePage(ctx, js, name, request, timeout)
		if err != nil {
			return nil, nil, err
		}
		if page.Settings == "" {
			return nil, nil, job.NotFound(name)
		}
		marks = append(marks, page.Marks...)
		if !page.More || len(page.Marks) == 0 {
			j, err := job.Parse([]byte(page.Settings))
			return j, marks, err
		}
	}
}

// readIntakePage asks the workers, which takes no right to read streams. When
// none answers it reads the streams itself. It does so after a timeout too,
// because any wildcard subscriber hides that there are no responders.
func readIntakePage(ctx context.Context, js jetstream.JetStream, name string, request ledger.IntakeRequest, timeout time.Duration) (*record.Intake, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	ways := []func(context.Context, jetstream.JetStream, string, ledger.IntakeRequest) (*record.Intake, error){askWorkers, ledger.ReadIntake}
	patience := []time.Duration{intakePatience, 2 * intakePatience}
	for turn := 0; ; turn = 1 - turn {
		attempt, cancel := context.WithTimeout(limited, patience[turn])
		page, err := ways[turn](attempt, js, name, request)
		if attempt.Err() != nil {
			patience[turn] = min(2*patience[turn], time.Minute)
		}
		cancel()
		switch {
		case err == nil && page.Error == "":
			return page, nil
		case err == nil:
			err = errors.New(page.Error)
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !stream.Transient(err):
			return nil, fmt.Errorf("read job %s: %w", name, err)
		}
		if turn == 1 && !stream.Sleep(limited, intakePause) {
			return nil, fmt.Errorf("no answer about job %s within %s (%w); check that the server and a worker run, and that this user may publish to %s",
				name, timeout, err, job.IntakeSubject(name))
		}
	}
}

func askWorkers(ctx context.Context, js jetstream.JetStream, name string, request ledger.IntakeRequest) (*record.Intake, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	reply, err := js.Conn().RequestWithContext(ctx, job.IntakeSubject(name), body)
	if err != nil {
		return nil, err
	}
	var page record.Intake
	return &page, record.Decode(reply.Data, &page)
}
