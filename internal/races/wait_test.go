package races

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
)

func TestRepeatedWaitLeavesOutLaterInput(t *testing.T) {
	w := newWorld(t, job.Settings{})
	w.reducer(w.dial())
	w.publish("before")
	attempts, err := w.Conn.SubscribeSync(job.QuerySubject(w.job.Name, client.EndpointWait))
	w.check(err)
	waited := make(chan error, 1)
	natstest.Go(t, func(ctx context.Context) error {
		_, err := w.client.Wait(ctx)
		waited <- err
		return nil
	})
	var request client.Request
	for request.Backlog == nil {
		attempt, err := attempts.NextMsg(natstest.Patience)
		w.check(err)
		w.check(json.Unmarshal(attempt.Data, &request))
	}
	w.publish("after")
	w.check(w.lane(0).Commit(t.Context(), ledger.Step{Cursor: record.Position{Sequence: request.Backlog.Ends[0]}}))
	w.check(<-waited)
}
