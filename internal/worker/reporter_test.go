package worker

import (
	"slices"
	"testing"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/roster"
)

func TestItemIsServedUntilItsLastHolderLetsGo(t *testing.T) {
	w, err := New(natstest.Start(t).Conn, roster.Reducer, nil, true)
	natstest.Check(t, err)
	report := w.NewReporter(&job.Job{Incarnation: "one"})
	expect := func(want ...int) {
		t.Helper()
		if got := w.Roster.Members(roster.Reducer)[0].Jobs["one"].Serving; !slices.Equal(got, want) {
			t.Fatalf("serving %v, want %v", got, want)
		}
	}
	report.Serve(2, true)
	report.Serve(2, true)
	report.Serve(2, false)
	expect(2)
	report.Serve(2, false)
	expect()
}
