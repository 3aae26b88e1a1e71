package worker

import (
	"context"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/roster"
)

// WholeJob stands for a lane or partition in a problem that concerns them all.
const WholeJob = -1

// A Reporter keeps the roster and the log up to date on a worker's part in one
// job. An item is a lane or a partition. It may be shared between goroutines.
type Reporter struct {
	roster *roster.Roster
	key    string
	log    *zap.Logger

	mu      sync.Mutex
	report  roster.Report
	holders map[int]int // by item
}

// NewReporter returns a reporter, which must be closed.
func (w *Worker) NewReporter(j *job.Job) *Reporter {
	return &Reporter{roster: w.Roster, key: j.Incarnation, log: w.Log.With(zap.String("job", j.Name)), holders: map[int]int{}}
}

// Close ends the reports.
func (r *Reporter) Close() { r.roster.Forget(r.key) }

// Update changes the report. If change returns true, others hear of it now
// rather than at the next heartbeat. It must replace slices and maps, not modify them.
func (r *Reporter) Update(change func(*roster.Report) (urgent bool)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	urgent := change(&r.report)
	r.roster.Report(r.key, r.report)
	if urgent {
		r.roster.Announce()
	}
}

// Serve says that the worker has begun, or ceased, to serve an item. The calls come in
// pairs, which may overlap: an item can come back before its last holder has let go.
func (r *Reporter) Serve(item int, serving bool) {
	r.Update(func(report *roster.Report) bool {
		if serving {
			r.holders[item]++
		} else if r.holders[item]--; r.holders[item] == 0 {
			delete(r.holders, item)
		}
		report.Serving = slices.Sorted(maps.Keys(r.holders))
		return true
	})
}

// Problem says what keeps the worker from an item, or with nil that nothing does. It logs each change.
func (r *Reporter) Problem(item int, err error) {
	r.mu.Lock()
	known, had := r.report.Problems[item]
	r.mu.Unlock()
	if err == nil && !had || err != nil && err.Error() == known {
		return
	}
	r.Update(func(report *roster.Report) bool {
		problems := map[int]string{}
		maps.Copy(problems, report.Problems)
		if delete(problems, item); err != nil {
			problems[item] = err.Error()
			r.Warn("cannot go on; still trying", item, err.Error())
		}
		report.Problems = problems
		return true
	})
}

// Warn logs a message about an item.
func (r *Reporter) Warn(message string, item int, reason string) {
	r.log.Warn(message, zap.Int("number", item), zap.String("reason", reason))
}

// Refuse reports, until ctx ends, why the worker cannot take part in the job.
func (r *Reporter) Refuse(ctx context.Context, err error) {
	r.Problem(WholeJob, err)
	<-ctx.Done()
}
