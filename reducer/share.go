package reducer

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/worker"
)

// A share is the partitions of one job that this reducer holds. Two reducers
// that hold the same partition compute the same thing, so who holds what is
// never a matter of safety.
type share struct {
	*reducer
	live   *job.Live
	job    *job.Job
	ledger *ledger.Ledger
	report *worker.Reporter
	// cutSeen tells the keeper that a group has met a cut.
	cutSeen chan struct{}

	mu     sync.Mutex
	groups map[*group]usage
}

// usage is what a group last said about itself.
type usage struct {
	applied    uint64 // 0 until it is serving
	bytes      int
	nearlyFull bool
}

func newShare(r *reducer, live *job.Live) *share {
	j := live.Now()
	return &share{
		reducer: r, live: live, job: j, ledger: ledger.Open(r.JS, j), report: r.NewReporter(j),
		cutSeen: make(chan struct{}, 1), groups: map[*group]usage{},
	}
}

func (s *share) run(ctx context.Context) {
	defer s.report.Close()
	defer s.memory.forget(s)
	stops := map[*group]func(){}
	if !s.job.Ephemeral {
		defer worker.Start(ctx, (&keeper{share: s}).run)()
	}
	for ; ctx.Err() == nil; s.AwaitChange(ctx) {
		wanted := s.wanted()
		for g, stop := range stops {
			if wanted = g.retain(wanted); g.empty() {
				stop()
				delete(stops, g)
			}
		}
		if len(wanted) > 0 {
			g := newGroup(s, wanted)
			stops[g] = worker.Start(ctx, g.run)
		}
		s.publishUsage(false)
	}
	for _, stop := range stops {
		stop()
	}
}

// wanted returns the partitions assigned to this reducer, and those that it
// must go on serving because their new owner has not caught up.
func (s *share) wanted() (partitions []int) {
	members := s.Roster.Members(roster.Reducer)
	for partition, owner := range roster.Assign(members, s.job.Incarnation, s.job.Partitions) {
		servers := roster.Servers(members, s.job.Incarnation, partition)
		serves := func(id uint64) bool {
			return slices.ContainsFunc(servers, func(m roster.Member) bool { return m.ID == id })
		}
		if owner == s.Roster.ID || serves(s.Roster.ID) && !serves(owner) {
			partitions = append(partitions, partition)
		}
	}
	return partitions
}

func (s *share) allGroups() []*group {
	s.mu.Lock()
	defer s.mu.Unlock()
	groups := make([]*group, 0, len(s.groups))
	for g := range s.groups {
		groups = append(groups, g)
	}
	return groups
}

func (s *share) setUsage(g *group, u usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups[g] = u
}

func (s *share) removeGroup(g *group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.groups, g)
}

// publishUsage tells mappers how far this reducer has come, and whether it has room for more.
func (s *share) publishUsage(urgent bool) {
	s.mu.Lock()
	total := usage{applied: math.MaxUint64, bytes: s.views.memory(s.job)}
	for _, u := range s.groups {
		if u.applied > 0 {
			total.applied = min(total.applied, u.applied)
		}
		total.bytes += u.bytes
		total.nearlyFull = total.nearlyFull || u.nearlyFull
	}
	s.mu.Unlock()
	limit, full := s.memory.check(s, total)
	s.report.Update(func(report *roster.Report) bool {
		changed := (report.Full == "") != (full == "") || report.MemoryLimit != limit
		report.Applied, report.Memory, report.MemoryLimit, report.Full = total.applied, int64(total.bytes), limit, full
		return urgent || changed
	})
}
