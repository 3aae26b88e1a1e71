// Package roster lets workers find one another by heartbeat and share out work.
// It decides load only: counts stay exact when two workers disagree about it.
package roster

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/internal/job"
)

const (
	beatInterval = 500 * time.Millisecond
	// expiry is how long a silent worker keeps its share. Shorter would fail over
	// sooner, and move partitions whenever a machine hiccups.
	expiry = 2500 * time.Millisecond
	// Settle is how long a newcomer needs to hear from everyone.
	Settle = 200 * time.Millisecond
)

// A Role is a kind of worker. An Observer takes no part in the work.
type Role string

// The roles.
const (
	Mapper   Role = "mapper"
	Reducer  Role = "reducer"
	Packer   Role = "packer"
	Observer Role = "observer"
)

// A Report is what a worker says about its part in one job.
type Report struct {
	// Serving lists a mapper's lanes, or the partitions that a reducer answers for.
	Serving []int `json:"serving,omitempty"`
	// Applied is the ledger sequence that all of a reducer's partitions have reached.
	Applied     uint64 `json:"applied,omitempty"`
	Memory      int64  `json:"memory,omitempty"`
	MemoryLimit int64  `json:"memory_limit,omitempty"`
	// Full says why a reducer wants no more words. Mappers pause on it.
	Full string `json:"full,omitempty"`
	// Problems says, by lane or partition, what keeps the worker from its work.
	Problems map[int]string `json:"problems,omitempty"`
	// Dropped counts lines that a packer lost and has not yet recorded in a chunk.
	Dropped uint64 `json:"dropped,omitempty"`
}

// A Member is a worker's newest heartbeat. Its maps and slices are read-only.
type Member struct {
	ID   uint64 `json:"id"`
	Role Role   `json:"role"`
	Host string `json:"host"`
	// Leaving means that it takes no share, but serves until others have taken over.
	Leaving bool `json:"leaving,omitempty"`
	Gone    bool `json:"gone,omitempty"`
	// Jobs holds reports by job name for a packer, and by incarnation for the others.
	Jobs map[string]Report `json:"jobs,omitempty"`

	heard time.Time
}

// A Roster is one worker's place in the roster, and its view of the others.
type Roster struct {
	nc  *nats.Conn
	sub *nats.Subscription
	// ID is this worker's.
	ID uint64

	mu      sync.Mutex
	self    Member
	others  map[uint64]Member
	changed chan struct{}
}

// Join announces a worker. The caller must then call Run.
func Join(nc *nats.Conn, role Role) (*Roster, error) {
	host, _ := os.Hostname() // only ever shown
	id := rand.Uint64() | 1
	r := &Roster{nc: nc, ID: id, self: Member{ID: id, Role: role, Host: host}, others: map[uint64]Member{}, changed: make(chan struct{})}
	var err error
	if r.sub, err = nc.Subscribe(job.MembersSubject, r.hear); err != nil {
		return nil, err
	}
	r.Announce()
	return r, nil
}

// Run sends heartbeats until ctx ends, and then says goodbye.
func (r *Roster) Run(ctx context.Context) {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.Announce()
		case <-ctx.Done():
			_ = r.sub.Unsubscribe() // fails only on a closed connection
			r.update(func() { r.self.Gone = true })
			r.Announce()
			return
		}
	}
}

// Announce sends a heartbeat now.
func (r *Roster) Announce() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if beat, err := json.Marshal(r.self); err == nil && r.nc.IsConnected() {
		_ = r.nc.Publish(job.MembersSubject, beat) // another follows soon
	}
}

// Report sets what the next heartbeats say about a job. The report must not be modified afterwards.
func (r *Roster) Report(key string, report Report) {
	r.update(func() {
		jobs := map[string]Report{}
		maps.Copy(jobs, r.self.Jobs)
		jobs[key] = report
		r.self.Jobs = jobs
	})
}

// Forget ends the reports about a job.
func (r *Roster) Forget(key string) {
	r.update(func() {
		r.self.Jobs = maps.Clone(r.self.Jobs)
		delete(r.self.Jobs, key)
	})
}

// Leave gives up this worker's share.
func (r *Roster) Leave() {
	r.update(func() { r.self.Leaving = true })
	r.Announce()
}

func (r *Roster) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *Roster) hear(msg *nats.Msg) {
	var member Member
	if json.Unmarshal(msg.Data, &member) != nil {
		return
	}
	member.heard = time.Now()
	r.mu.Lock()
	_, known := r.others[member.ID]
	switch {
	case member.ID == r.ID:
		r.expire(member.heard)
	case member.Gone:
		delete(r.others, member.ID)
	default:
		r.others[member.ID] = member
	}
	close(r.changed)
	r.changed = make(chan struct{})
	r.mu.Unlock()
	if !known && !member.Gone && member.ID != r.ID {
		r.Announce()
	}
}

// expire runs on the echo of this worker's own heartbeat, which proves that it
// can hear. After a freeze or an outage of its own, the others start afresh.
func (r *Roster) expire(now time.Time) {
	deaf := now.Sub(r.self.heard) > 3*beatInterval
	r.self.heard = now
	for id, member := range r.others {
		if deaf {
			member.heard = now
			r.others[id] = member
		} else if now.Sub(member.heard) > expiry {
			delete(r.others, id)
		}
	}
}

// Changed returns a channel that closes at the next heartbeat from anyone.
func (r *Roster) Changed() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed
}

// Members returns the live workers of a role, this one included, ordered by ID.
func (r *Roster) Members(role Role) []Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	var members []Member
	if r.self.Role == role {
		members = append(members, r.self)
	}
	for _, member := range r.others {
		if member.Role == role {
			members = append(members, member)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}

// Packs reports whether m is a packer that takes lines for the named job.
func (m Member) Packs(name string) bool {
	_, named := m.Jobs[name]
	_, all := m.Jobs["*"]
	return m.Role == Packer && (named || all)
}
