package producer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// Each try at a full lane costs a copy of the chunk, so the pause grows with the wait.
	// It starts short, because a lane that is being read has room again at once.
	firstFullPause = 3 * time.Millisecond
	lastFullPause  = 500 * time.Millisecond
	// fullNotice is how long a lane is full before the user is told.
	fullNotice = 5 * time.Second
	// resendLimit is well within the 30 days for which a mapper remembers a pipe or a packer.
	resendLimit = 7 * 24 * time.Hour
	// jobCheckPause is how often a failing write asks whether its job still exists.
	jobCheckPause = 3 * time.Second
)

// errJobGone means that the job was deleted, and perhaps made again.
var errJobGone = errors.New("the job was deleted")

// A storer stores messages in one job's lanes, through outages and push-back.
type storer struct {
	js      jetstream.JetStream
	job     *job.Job
	timeout time.Duration // for an unreachable server
	onFull  func()        // called while a lane has been full for fullNotice
}

// store resends msg unchanged until it is stored. After an error it may be stored or not.
func (s *storer) store(ctx context.Context, msg *nats.Msg) (*jetstream.PubAck, error) {
	return s.storeAgain(ctx, msg, time.Time{})
}

// storeAgain is store for a message that may have been stored at the time doubt.
func (s *storer) storeAgain(ctx context.Context, msg *nats.Msg, doubt time.Time) (*jetstream.PubAck, error) {
	began := time.Now()
	for {
		ack, err := s.reach(ctx, msg, &doubt)
		if !errors.Is(err, stream.ErrFull) {
			return ack, err
		}
		waited := time.Since(began)
		if waited > fullNotice {
			s.onFull()
		}
		if !stream.Sleep(ctx, min(max(firstFullPause, waited/8), lastFullPause)) {
			return nil, context.Cause(ctx)
		}
	}
}

// reach returns the server's answer to msg. It keeps in doubt the time of the first try that got none.
func (s *storer) reach(ctx context.Context, msg *nats.Msg, doubt *time.Time) (*jetstream.PubAck, error) {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	var checked time.Time
	ack, err := stream.Retry(limited, func(attempt context.Context) (*jetstream.PubAck, error) {
		now := time.Now().Round(0) // the wall clock runs on while a machine sleeps
		if !doubt.IsZero() && now.Sub(*doubt) > resendLimit {
			return nil, errors.New("a chunk has had no answer for a week, and sending it now could count it twice; start again")
		}
		ack, err := stream.StoreOnce(attempt, s.js, msg)
		if !stream.Transient(err) {
			return ack, err
		}
		if doubt.IsZero() {
			*doubt = now
		}
		if time.Since(checked) > jobCheckPause && s.js.Conn().IsConnected() {
			if s.jobGone(limited) {
				return nil, errJobGone
			}
			checked = time.Now()
		}
		return nil, err
	})
	switch {
	case err == nil || errors.Is(err, stream.ErrFull):
		return ack, err
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, errJobGone):
		return nil, goneError(s.job)
	case limited.Err() != nil:
		return nil, fmt.Errorf("the server stored nothing for %s (%w); check that it runs and that this user may publish to %s, then run this again",
			s.timeout, err, msg.Subject)
	}
	return nil, fmt.Errorf("job %s cannot take text: %w; check the server's log and its disk", s.job.Name, err)
}

func (s *storer) jobGone(ctx context.Context) bool {
	now, _, err := readIntake(ctx, s.js, s.job.Name, 0, jobCheckPause)
	return errors.Is(err, job.ErrNotFound) || err == nil && now.Incarnation != s.job.Incarnation
}

func goneError(j *job.Job) error {
	return fmt.Errorf("job %s: %w meanwhile; start again once `jetcount job list` shows it", j.Name, errJobGone)
}

func fullMessage(j *job.Job) string {
	return fmt.Sprintf("job %s has no room for more input, so this waits; `jetcount status` shows what holds it up", j.Name)
}
