package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/status"
)

// owners follows which reducers serve a job's partitions.
type owners struct {
	job    *job.Job
	roster *roster.Roster

	mu       sync.Mutex
	serving  []ownership
	complete bool
	changed  chan struct{}
}

type ownership struct {
	partition int
	reducer   uint64
}

func newOwners(j *job.Job, members *roster.Roster) *owners {
	return &owners{job: j, roster: members, changed: make(chan struct{})}
}

// state returns whether every partition is served, and a channel that closes when any changes hands.
func (o *owners) state() (complete bool, changed <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.complete, o.changed
}

func (o *owners) watch(ctx context.Context) {
	for {
		heartbeat := o.roster.Changed()
		serving, unserved := o.read(o.roster.Members(roster.Reducer))
		o.mu.Lock()
		if !slices.Equal(serving, o.serving) {
			close(o.changed)
			o.serving, o.complete, o.changed = serving, len(unserved) == 0, make(chan struct{})
		}
		o.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-heartbeat:
		}
	}
}

func (o *owners) read(reducers []roster.Member) (serving []ownership, unserved []int) {
	for number := range o.job.Partitions {
		servers := roster.Servers(reducers, o.job.Incarnation, number)
		if len(servers) == 0 {
			unserved = append(unserved, number)
		}
		for _, server := range servers {
			serving = append(serving, ownership{number, server.ID})
		}
	}
	return serving, unserved
}

// missing names the partitions that nobody serves, with the reason if a reducer gives one.
func (o *owners) missing() error {
	reducers := o.roster.Members(roster.Reducer)
	_, unserved := o.read(reducers)
	if len(unserved) == 0 {
		return nil
	}
	for _, reducer := range reducers {
		for _, number := range unserved {
			if problem := reducer.Jobs[o.job.Incarnation].Problems[number]; problem != "" {
				return fmt.Errorf("%s: %s", status.NoReducer(unserved), problem)
			}
		}
	}
	return errors.New(status.NoReducer(unserved))
}
