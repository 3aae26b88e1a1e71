package reducer

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/partition"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/view"
	"github.com/jetcount/jetcount/internal/worker"
)

const (
	// maxViews bounds the listings of one partition that are open at a time.
	maxViews = 16
	// claimTime is how long a view that nobody has read is safe from a newer one. A query
	// that repeats its barrier, or has two owners answer, leaves views that nobody ever will.
	claimTime = 2 * time.Second
)

// views holds a reducer's frozen views, and serves their pages.
type views struct {
	owner    uint64
	sub      *nats.Subscription
	requests worker.Tasks
	sorting  chan struct{} // a sort takes memory, so no more run than there are cores

	mu   sync.Mutex
	open map[uint64]*openView
}

type openView struct {
	incarnation string
	partition   int
	barrier     time.Time // when it was stored
	expiry      *time.Timer
	// These two are guarded by views.mu.
	lastRead time.Time
	claimed  bool

	mu   sync.Mutex
	view *partition.View // released once it is no longer open
	gone bool
}

var pageBuffers = sync.Pool{New: func() any { return new([2][]byte) }}

func serveViews(nc *nats.Conn, owner uint64) (v *views, err error) {
	v = &views{owner: owner, sorting: make(chan struct{}, runtime.GOMAXPROCS(0)), open: map[uint64]*openView{}}
	v.sub, err = nc.Subscribe(job.ViewSubject("*", owner), func(msg *nats.Msg) { v.requests.Go(func() { v.serve(msg) }) })
	return v, err
}

// add takes over a view that was frozen at a barrier, or releases it and says why not.
func (v *views) add(j *job.Job, number int, barrier time.Time, frozen *partition.View) (ref record.ViewRef, refusal string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	siblings, abandoned := 0, []uint64{}
	for id, o := range v.open {
		if o.incarnation != j.Incarnation || o.partition != number {
			continue
		}
		if siblings++; !o.claimed && barrier.Sub(o.barrier) > claimTime {
			abandoned = append(abandoned, id)
		}
	}
	if siblings == maxViews && len(abandoned) > 0 {
		oldest := slices.MinFunc(abandoned, func(a, b uint64) int { return v.open[a].barrier.Compare(v.open[b].barrier) })
		v.open[oldest].close() // nobody has begun to read it, so this does not wait
		delete(v.open, oldest)
	} else if siblings == maxViews {
		frozen.Release()
		return ref, fmt.Sprintf("%d listings are already open; one that nobody reads closes after %v", maxViews, view.Lifetime)
	}
	// The ID is the key to the view, so it is random.
	id := rand.Uint64()
	v.open[id] = &openView{incarnation: j.Incarnation, partition: number, barrier: barrier, view: frozen, lastRead: time.Now(), expiry: time.AfterFunc(view.Lifetime, func() { v.release(id) })}
	return record.ViewRef{Owner: v.owner, ID: id}, ""
}

func (v *views) release(id uint64) {
	v.mu.Lock()
	o := v.open[id]
	delete(v.open, id)
	v.mu.Unlock()
	if o != nil {
		o.close()
	}
}

func (o *openView) close() {
	o.expiry.Stop()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.view.Release()
	o.gone = true
}

func (v *views) serve(msg *nats.Msg) {
	var request record.PageRequest
	if record.Decode(msg.Data, &request) != nil {
		return
	}
	if request.Release {
		v.release(request.View.ID)
		return
	}
	if !job.CanReplyTo(msg.Reply) {
		return
	}
	buffers := pageBuffers.Get().(*[2][]byte)
	defer pageBuffers.Put(buffers)
	page := v.page(request, buffers[0])
	buffers[0], buffers[1] = page.Pairs, record.Append(buffers[1][:0], &page)
	_ = msg.Respond(buffers[1]) // the reader asks again
}

func (v *views) page(request record.PageRequest, buffer []byte) record.Page {
	v.mu.Lock()
	o := v.open[request.View.ID]
	if o != nil {
		o.lastRead, o.claimed = time.Now(), true
		o.expiry.Reset(view.Lifetime)
	}
	v.mu.Unlock()
	if o == nil {
		return record.Page{Gone: true}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.gone {
		return record.Page{Gone: true}
	}
	if !o.view.Sorted() {
		v.sorting <- struct{}{}
		o.view.Sort()
		<-v.sorting
	}
	return o.view.Page(request.View.Row, min(request.Size, record.PairsSize), buffer)
}

// memory returns what a job's views hold beside its partitions.
func (v *views) memory(j *job.Job) (bytes int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, o := range v.open {
		if o.incarnation == j.Incarnation {
			bytes += o.view.Memory()
		}
	}
	return bytes
}

// beingRead reports whether a listing is under way.
func (v *views) beingRead() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, o := range v.open {
		if time.Since(o.lastRead) < 2*time.Second {
			return true
		}
	}
	return false
}

func (v *views) close() {
	_ = v.sub.Unsubscribe() // fails only on a closed connection
	v.requests.Close()
	v.mu.Lock()
	ids := slices.Collect(maps.Keys(v.open))
	v.mu.Unlock()
	for _, id := range ids {
		v.release(id)
	}
}
