package status_test

import (
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/status"
)

func TestProblemsNameTheJobsLanes(t *testing.T) {
	s := natstest.Start(t)
	_, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "EVENTS"})
	natstest.Check(t, err)
	j := s.CreateJob(t, job.Settings{Source: &job.Source{Stream: "EVENTS"}})
	// A lane that j's settings do not have yet.
	_, err = job.Update(t.Context(), s.JS, j.Name, func(l *job.Limits) { l.Lanes++ })
	natstest.Check(t, err)
	members, err := roster.Join(s.Conn, roster.Observer)
	natstest.Check(t, err)
	state, err := status.Read(t.Context(), s.JS, j, members)
	natstest.Check(t, err)

	var got []string
	for _, problem := range state.Problems {
		if problem.Kind == client.ProblemNoMapper {
			got = append(got, problem.Description)
		}
	}
	const advice = " has no mapper; start `jetcount mapper`"
	if want := []string{"lane 0" + advice, "the source stream" + advice}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
