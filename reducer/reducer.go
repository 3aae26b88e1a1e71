// Package reducer keeps a job's running totals and answers queries. It feeds its
// partitions from the ledger, checkpoints them into it, and needs no disk of its own.
package reducer

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/query"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/worker"
)

// handoverLimit is how long a reducer that is stopping waits for others to take
// its partitions. It stays under the ten seconds that Docker allows by default.
const handoverLimit = 7 * time.Second

// Config configures Run.
type Config struct {
	Conn *nats.Conn
	Log  *zap.Logger // may be nil
	// Alone says that no other reducer is expected, so there is none to listen for or hand over to.
	Alone bool
	// Metrics, if not nil, gets the histogram of query latency.
	Metrics prometheus.Registerer
	// Ready, if not nil, is called once queries are being taken.
	Ready func()
}

// A reducer is the state that its jobs share.
type reducer struct {
	*worker.Worker
	queries *query.Service
	views   *views
	memory  *memory
}

// Run serves this reducer's share of the partitions of every job on the server,
// and queries about any of them. It outlasts any outage. When ctx ends it keeps
// serving until other reducers have taken over.
func Run(ctx context.Context, config Config) error {
	w, err := worker.New(config.Conn, roster.Reducer, config.Log, config.Alone)
	if err != nil {
		return err
	}
	r := &reducer{Worker: w, memory: newMemory()}
	if r.views, err = serveViews(config.Conn, w.Roster.ID); err != nil {
		return err
	}
	defer r.views.close()
	if r.queries, err = query.Serve(w.JS, w.Roster, config.Metrics); err != nil {
		return err
	}
	if config.Ready != nil {
		config.Ready()
	}

	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	defer worker.Start(ctx, func(ctx context.Context) {
		<-ctx.Done()
		r.handOver(working)
		stopWorking()
	})()
	defer stopWorking()
	return w.Run(working, r.serveJob)
}

func (r *reducer) handOver(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, handoverLimit)
	defer cancel()
	defer r.queries.Close()
	if r.Alone {
		return
	}
	r.Roster.Leave()
	r.queries.Drain()
	for ctx.Err() == nil && r.needed() {
		r.AwaitChange(ctx)
	}
}

// needed reports whether this reducer still serves something that another could take over.
func (r *reducer) needed() bool {
	members := r.Roster.Members(roster.Reducer)
	if !slices.ContainsFunc(members, func(m roster.Member) bool { return !m.Leaving }) {
		return false
	}
	self := members[slices.IndexFunc(members, func(m roster.Member) bool { return m.ID == r.Roster.ID })]
	for _, report := range self.Jobs {
		if len(report.Serving) > 0 {
			return true
		}
	}
	return r.queries.Busy() || r.views.beingRead()
}

func (r *reducer) serveJob(ctx context.Context, live *job.Live) {
	defer worker.Start(ctx, func(ctx context.Context) { r.queries.ServeJob(ctx, live) })()
	newShare(r, live).run(ctx)
}
