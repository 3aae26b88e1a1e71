package job_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
)

func streamCount(t *testing.T, js jetstream.JetStream) int {
	info, err := js.AccountInfo(t.Context())
	natstest.Check(t, err)
	return info.Streams
}

func TestRacingCreatorsMakeOneJob(t *testing.T) {
	s := natstest.Start(t)
	var (
		creators     errgroup.Group
		incarnations [6]string
	)
	for i := range incarnations {
		creators.Go(func() error {
			j, _, err := job.Create(t.Context(), s.JS, job.Settings{})
			if err == nil {
				incarnations[i] = j.Incarnation
			}
			return err
		})
	}
	natstest.Check(t, creators.Wait())
	if distinct := slices.Compact(incarnations[:]); len(distinct) != 1 || streamCount(t, s.JS) != 3 {
		t.Fatalf("incarnations %v in %d streams", distinct, streamCount(t, s.JS))
	}
}

func TestUpdateAddsLanesAndDeleteRemovesAll(t *testing.T) {
	s := natstest.Start(t)
	s.CreateJob(t, job.Settings{Name: "logs"})
	j, err := job.Update(t.Context(), s.JS, "logs", func(l *job.Limits) { l.Lanes, l.LaneSize = 3, 8<<20 })
	natstest.Check(t, err)
	for lane := range 3 {
		stream, err := s.JS.Stream(t.Context(), j.LaneStream(lane))
		if natstest.Check(t, err); stream.CachedInfo().Config.MaxBytes != 8<<20 {
			t.Errorf("lane %d holds %d bytes", lane, stream.CachedInfo().Config.MaxBytes)
		}
	}
	if _, err := job.Update(t.Context(), s.JS, "logs", func(l *job.Limits) { l.Lanes = 2 }); err == nil {
		t.Error("a lane was removed")
	}
	natstest.Check(t, job.Delete(t.Context(), s.JS, "logs"))
	if _, err := job.Open(t.Context(), s.JS, "logs"); !errors.Is(err, job.ErrNotFound) || streamCount(t, s.JS) != 0 {
		t.Errorf("after deletion: %v, and %d streams", err, streamCount(t, s.JS))
	}
}

func TestJobWithDamagedSettingsCanBeDeleted(t *testing.T) {
	s := natstest.Start(t)
	s.CreateJob(t, job.Settings{Name: "logs"})
	s.CreateJob(t, job.Settings{Name: "logs_2"})
	_, err := s.JS.Publish(t.Context(), "_JETCOUNT.settings.logs", []byte("damaged"))
	natstest.Check(t, err)
	natstest.Check(t, job.Delete(t.Context(), s.JS, "logs"))
	if _, err := job.Open(t.Context(), s.JS, "logs_2"); err != nil || streamCount(t, s.JS) != 3 {
		t.Errorf("the other job: %v, and %d streams", err, streamCount(t, s.JS))
	}
}

func TestRefusedJobsLeaveNothing(t *testing.T) {
	s := natstest.Start(t)
	users := []jetstream.StreamConfig{
		{Name: "QUEUE", Retention: jetstream.WorkQueuePolicy},
		{Name: "INTEREST", Retention: jetstream.InterestPolicy},
		{Name: "GREEDY", Subjects: []string{"jetcount.taken.lines"}},
	}
	for _, config := range users {
		_, err := s.JS.CreateStream(t.Context(), config)
		natstest.Check(t, err)
	}
	for want, settings := range map[string]job.Settings{
		"workqueue retention": {Source: &job.Source{Stream: "QUEUE"}},
		"interest retention":  {Source: &job.Source{Stream: "INTEREST"}},
		"no stream ABSENT":    {Source: &job.Source{Stream: "ABSENT"}},
		"--start":             {Source: &job.Source{Stream: "GREEDY", Start: "soon"}},
		"another stream":      {Name: "taken"},
		"--replicas 1":        {Replicas: 3},
		"smaller --lane-size": {Limits: job.Limits{LaneSize: 1 << 60}},
		"job name":            {Name: "a.b"},
		"whole minutes":       {Retention: time.Second},
	} {
		if _, _, err := job.Create(t.Context(), s.JS, settings); err == nil || !strings.Contains(err.Error(), want) || streamCount(t, s.JS) != len(users) {
			t.Errorf("got %v and %d streams, want an error with %q", err, streamCount(t, s.JS), want)
		}
	}
}

func TestOtherWordRuleVersionIsRefused(t *testing.T) {
	if _, err := (&job.Job{RulesVersion: "0"}).Grammar(); err == nil || !strings.Contains(err.Error(), "version 0") {
		t.Fatalf("got %v", err)
	}
}
