// Package worker is what mappers and reducers have in common: a place in the
// roster, a goroutine for each job, and the intake service for publishers.
package worker

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/stream"
)

const intakePatience = time.Minute

// A Worker is one mapper or reducer.
type Worker struct {
	JS     jetstream.JetStream
	Roster *roster.Roster
	Log    *zap.Logger
	Alone  bool
}

// New joins the roster. The caller must then call Run. log may be nil.
func New(nc *nats.Conn, role roster.Role, log *zap.Logger, alone bool) (*Worker, error) {
	if log == nil {
		log = zap.NewNop()
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	members, err := roster.Join(nc, role)
	return &Worker{JS: js, Roster: members, Log: log.Named(string(role)), Alone: alone}, err
}

// Run calls serve for each job on the server, as job.Watch does, until ctx ends.
func (w *Worker) Run(ctx context.Context, serve func(context.Context, *job.Live)) error {
	// The goodbye comes last, once the work is really free to take.
	defer Start(context.WithoutCancel(ctx), w.Roster.Run)()

	var intakes Tasks
	defer intakes.Close()
	sub, err := w.JS.Conn().QueueSubscribe(job.IntakeSubject("*"), "jetcount", func(msg *nats.Msg) {
		intakes.Go(func() { w.intake(ctx, msg) })
	})
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()

	if !w.Alone && !stream.Sleep(ctx, roster.Settle) {
		return nil
	}
	return job.Watch(ctx, w.JS, w.Log, serve)
}

func (w *Worker) intake(ctx context.Context, msg *nats.Msg) {
	if !job.CanReplyTo(msg.Reply) {
		return
	}
	readCtx, cancel := context.WithTimeout(ctx, intakePatience)
	defer cancel()
	var (
		request ledger.IntakeRequest
		intake  *record.Intake
	)
	err := json.Unmarshal(msg.Data, &request)
	if err == nil {
		intake, err = ledger.ReadIntake(readCtx, w.JS, job.NameIn(msg.Subject), request)
	}
	if err != nil {
		intake = &record.Intake{Error: err.Error()}
	}
	if readCtx.Err() == nil {
		_ = msg.Respond(record.Encode(intake)) // the publisher asks again
	}
}

// AwaitChange waits until the assignment of work may have changed, or ctx ends.
func (w *Worker) AwaitChange(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-w.Roster.Changed():
	}
}
