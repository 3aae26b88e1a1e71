package producer

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// workerHeadStart is how long the workers have to answer before the streams are read too.
	workerHeadStart = time.Second
	// workerPatience is long, because a backlog makes the marks slow to read and asking again doubles that work.
	workerPatience = 15 * time.Second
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

// readIntakePage asks the workers, which takes no right to read streams. If none
// answers, it reads the streams as well, and takes the first result: silence may
// mean a slow worker, or a wildcard subscriber that hides that there is none.
func readIntakePage(ctx context.Context, js jetstream.JetStream, name string, request ledger.IntakeRequest, timeout time.Duration) (*record.Intake, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var (
		ways   sync.WaitGroup
		finish sync.Once
		page   *record.Intake
		err    error
	)
	settle := func(result *record.Intake, failure error) {
		if limited.Err() == nil {
			finish.Do(func() { page, err = result, failure })
			cancel()
		}
	}
	waiting, giveUp := context.WithTimeout(limited, workerHeadStart)
	defer giveUp()
	ways.Go(func() {
		if <-waiting.Done(); limited.Err() == nil {
			settle(ledger.ReadIntake(limited, js, name, request))
		}
	})
	complaint := "no answer"
	for asking := true; asking; asking = stream.Sleep(limited, intakePause) {
		switch answer, err := askWorkers(limited, js, name, request); {
		case err == nil && answer.Error != "":
			complaint = answer.Error
		case !stream.Transient(err):
			settle(answer, err)
		}
		giveUp()
	}
	ways.Wait()
	switch {
	case err != nil:
		return nil, fmt.Errorf("read job %s: %w", name, err)
	case page != nil:
		return page, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, fmt.Errorf("could not read job %s within %s: %s; check that the server and a worker run, and that this user may publish to %s",
		name, timeout, complaint, job.IntakeSubject(name))
}

func askWorkers(ctx context.Context, js jetstream.JetStream, name string, request ledger.IntakeRequest) (*record.Intake, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, workerPatience)
	defer cancel()
	reply, err := js.Conn().RequestWithContext(ctx, job.IntakeSubject(name), body)
	if err != nil {
		return nil, err
	}
	var page record.Intake
	return &page, record.Decode(reply.Data, &page)
}
