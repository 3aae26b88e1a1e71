package races

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
	"github.com/jetcount/jetcount/mapper"
	"github.com/jetcount/jetcount/reducer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A world is a job on a server of its own, and the counts that it should come to.
type world struct {
	*testing.T
	server *natstest.Server
	Conn   *nats.Conn
	JS     jetstream.JetStream
	job    *job.Job
	ledger *ledger.Ledger
	client *client.Client
	want   map[string]uint64
}

func newWorld(t *testing.T, settings job.Settings) *world {
	t.Parallel()
	server := natstest.Start(t)
	w := &world{T: t, server: server, Conn: server.Conn, JS: server.JS, want: map[string]uint64{}}
	w.create(settings)
	return w
}

func (w *world) create(settings job.Settings) {
	w.job = w.server.CreateJob(w, settings)
	w.ledger, w.client = ledger.Open(w.JS, w.job), client.New(w.Conn, client.Config{Job: w.job.Name, Timeout: natstest.Patience})
}

func (w *world) dial() *nats.Conn { return w.server.Dial(w) }

func (w *world) check(err error) {
	w.Helper()
	natstest.Check(w, err)
}

func (w *world) mapper(nc *nats.Conn) (stop func()) {
	return natstest.Go(w, func(ctx context.Context) error { return mapper.Run(ctx, mapper.Config{Conn: nc, Alone: true}) })
}

func (w *world) reducer(nc *nats.Conn) (stop func()) {
	return natstest.Go(w, func(ctx context.Context) error { return reducer.Run(ctx, reducer.Config{Conn: nc, Alone: true}) })
}

func (w *world) startBoth() (stopMapper, stopReducer func()) {
	return w.mapper(w.dial()), w.reducer(w.dial())
}

func (w *world) expect(text string) {
	for word := range strings.FieldsSeq(text) {
		w.want[word]++
	}
}

// publishOn stores text on subject, and expects it to be counted.
func (w *world) publishOn(subject, text string) {
	w.Helper()
	_, err := w.JS.Publish(w.Context(), subject, []byte(text))
	w.check(err)
	w.expect(text)
}

func (w *world) publish(text string) { w.publishOn(job.LinesSubjects(w.job.Name)[0], text) }

// commitLine publishes text and waits for its commit. It sends no query, which a frozen reducer might take.
func (w *world) commitLine(text string) {
	before := w.lane(0).Cursor.Sequence
	w.publish(text)
	natstest.Until(w, "the line is committed", func() bool { return w.lane(0).Cursor.Sequence == before+1 })
}

func (w *world) store(subject string, data []byte) uint64 {
	w.Helper()
	sequence, err := stream.Store(w.Context(), w.JS, subject, data)
	w.check(err)
	return sequence
}

// part stores a part by hand, for a job of one partition.
func (w *world) part(word string, count uint64) record.PartRef {
	data := record.Encode(&record.Part{Pairs: record.AppendPair(nil, []byte(word), count)})
	return record.PartRef{Sequence: w.store(w.job.SubjectOf(job.Pairs, 0), data)}
}

func (w *world) lane(number int) *ledger.Lane {
	w.Helper()
	lane, err := w.ledger.LoadLane(w.Context(), number)
	w.check(err)
	return lane
}

// commit commits parts by hand.
func (w *world) commit(minute int64, parts ...record.PartRef) {
	w.Helper()
	lane := w.lane(0)
	w.check(lane.Commit(w.Context(), ledger.Step{Cursor: lane.Cursor, Minute: minute, Parts: parts, Totals: record.Totals{Lines: 1}}))
}

func (w *world) cut() uint64 { return w.store(w.job.Subject(job.Cuts), record.Encode(&record.Cut{})) }

func (w *world) survey() *ledger.Survey {
	w.Helper()
	survey, err := w.ledger.Survey(w.Context(), nil)
	w.check(err)
	return survey
}

// cutAndTrim writes a cut and waits for the ledger to begin at it, or a later one.
func (w *world) cutAndTrim() {
	w.Helper()
	cut := w.cut()
	natstest.Until(w, "the ledger is trimmed", func() bool { return w.survey().First >= cut })
}

func (w *world) export(request client.Request) map[string]uint64 {
	w.Helper()
	listing, err := w.client.Export(w.Context(), request)
	w.check(err)
	defer listing.Close()
	counts := map[string]uint64{}
	w.check(listing.Each(w.Context(), func(word []byte, count uint64) error {
		counts[string(word)] += count
		return nil
	}))
	return counts
}

func (w *world) checkCounts() {
	w.Helper()
	if got := w.export(client.Request{Wait: true}); !maps.Equal(got, w.want) {
		w.Fatalf("got %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(w.want))
	}
}

// refused waits until a query fails with each of the given texts, and fails the test if one succeeds.
func (w *world) refused(texts ...string) {
	w.Helper()
	impatient := client.New(w.Conn, client.Config{Job: w.job.Name, Timeout: 300 * time.Millisecond})
	natstest.Until(w, fmt.Sprintf("a query fails with %q", texts), func() bool {
		counts, err := impatient.Top(w.Context(), client.Request{Wait: true})
		if err == nil {
			w.Fatalf("got an answer: %v", counts.Words)
		}
		for _, text := range texts {
			if !strings.Contains(err.Error(), text) {
				return false
			}
		}
		return true
	})
}

func (w *world) status() *client.Status {
	w.Helper()
	status, err := w.client.Status(w.Context(), client.Request{})
	w.check(err)
	return status
}

func (w *world) awaitProblem(kind string) {
	w.Helper()
	natstest.Until(w, "status shows "+kind, func() bool {
		for _, problem := range w.status().Problems {
			if problem.Kind == kind {
				return true
			}
		}
		return false
	})
}

// manyWords returns a line of n words that begin with stem.
func manyWords(stem string, n int) string {
	var line strings.Builder
	for i := range n {
		fmt.Fprintf(&line, "%s%d ", stem, i)
	}
	return line.String()
}

// A link is a worker's network, which a test can interfere with.
type link struct {
	mu      sync.Mutex
	changed *sync.Cond
	conn    net.Conn
	down    bool
	trap    []byte // a write that holds it is caught
	caught  int
	// While frozen, a caught write and all after it wait. While deaf, reads wait once a write was caught.
	frozen, deaf bool
}

func (w *world) dialLink() (*nats.Conn, *link) {
	l := &link{}
	l.changed = sync.NewCond(&l.mu)
	nc, err := nats.Connect(w.server.URL(), nats.SetCustomDialer(l), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond), nats.ReconnectBufSize(-1))
	w.check(err)
	w.Cleanup(nc.Close)
	context.AfterFunc(w.Context(), l.heal)
	return nc, l
}

func (l *link) set(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

func (l *link) freezeAt(text string) {
	l.set(func() { l.trap, l.frozen, l.caught = []byte(text), true, 0 })
}
func (l *link) deafenAt(text string) {
	l.set(func() { l.trap, l.deaf, l.caught = []byte(text), true, 0 })
}
func (l *link) cutOff()               { l.set(func() { l.down, _ = true, l.conn.Close() }) }
func (l *link) heal()                 { l.set(func() { l.trap, l.frozen, l.deaf, l.down = nil, false, false, false }) }
func (l *link) catches() (caught int) { l.set(func() { caught = l.caught }); return caught }

func (l *link) Dial(network, address string) (_ net.Conn, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		return nil, errors.New("the link is down")
	}
	l.conn, err = net.Dial(network, address)
	return linkConn{l.conn, l}, err
}

type linkConn struct {
	net.Conn
	link *link
}

func (c linkConn) Write(data []byte) (int, error) {
	l := c.link
	l.set(func() {
		if l.trap != nil && bytes.Contains(data, l.trap) {
			l.caught++
		}
		for l.frozen && l.caught > 0 {
			l.changed.Wait()
		}
	})
	return c.Conn.Write(data)
}

func (c linkConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	l := c.link
	l.set(func() {
		for l.deaf && l.caught > 0 {
			l.changed.Wait()
		}
	})
	return n, err
}
