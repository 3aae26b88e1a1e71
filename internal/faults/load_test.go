//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/proctest"
)

const (
	// A file grows this often by this many lines, which take three chunks, and is published each time.
	fileRounds = 3
	roundLines = 20_000
)

// A load publishes and queries until it is finished, and has every answer judged.
type load struct {
	*cluster
	oracle     *oracle
	publishers []*publisher
	stops      []func()
	// strict makes any failed query or publish fail the test.
	strict bool

	failedQueries, reruns atomic.Int64
	lastFailure           atomic.Pointer[error]
	writes                [4]atomic.Int64 // acknowledged, by writer
}

// A publisher runs `jetcount publish` on one file after another.
type publisher struct {
	*process
	path string
	// ambush takes a fault for the next run, since one is over too soon to be hit by chance.
	ambush chan func(*run)
}

func startLoad(c *cluster, strict bool) *load {
	l := &load{cluster: c, oracle: newOracle(), strict: strict}
	for i := range len(l.writes) / 2 {
		l.stops = append(l.stops,
			l.repeat(700*time.Millisecond, l.filePublisher(fmt.Sprint("files", i), &l.writes[2*i])),
			l.repeat(100*time.Millisecond, l.linePublisher(fmt.Sprint("lines", i), &l.writes[2*i+1])))
	}
	l.stops = append(l.stops,
		l.repeat(100*time.Millisecond, l.querier("get", l.get, false)),
		l.repeat(400*time.Millisecond, l.querier("export", l.export, false)),
		l.repeat(500*time.Millisecond, l.querier("wait", l.get, true)))
	return l
}

// filePublisher returns a step that adds to a file, and publishes it until that succeeds.
func (l *load) filePublisher(name string, writes *atomic.Int64) func() {
	url, p := l.fragileURL(name), &publisher{ambush: make(chan func(*run))}
	p.process = l.newProcess(name, func() *exec.Cmd { return proctest.Command("publish", "--server", url, p.path) })
	l.publishers = append(l.publishers, p)
	return func() {
		round := writes.Load()
		source := fmt.Sprintf("%s.%d", name, round/fileRounds)
		p.path = filepath.Join(l.dir, source)
		file, err := os.OpenFile(p.path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		l.check(err)
		_, err = file.WriteString(l.oracle.next(source, roundLines))
		l.check(errors.Join(err, file.Close()))
		l.await(source+" is published", func() error { return l.publish(p) })
		l.oracle.acknowledge(source)
		if writes.Add(1)%fileRounds == 0 {
			l.check(os.Remove(p.path))
		}
	}
}

func (l *load) publish(p *publisher) error {
	r := p.launch()
	select {
	case fault := <-p.ambush:
		fault(r)
	default:
	}
	select {
	case <-l.ctx.Done():
		l.exit()
	case <-r.Exited():
	}
	if r.cmd.ProcessState.Success() {
		return nil
	}
	l.reruns.Add(1)
	return l.tolerate(fmt.Errorf("%s: %v", p.name, r.cmd.ProcessState))
}

// linePublisher returns a step that sends a line with an id until it is acknowledged.
func (l *load) linePublisher(source string, writes *atomic.Int64) func() {
	js := l.dial(l.fragileURL(source))
	return func() {
		line, id := l.oracle.next(source, 1), fmt.Sprint(source, ".", writes.Load())
		l.await(id+" is acknowledged", func() error {
			ctx, cancel := context.WithTimeout(l.ctx, time.Second)
			defer cancel()
			_, err := js.Publish(ctx, job.LinesSubjects(job.DefaultName)[0], []byte(line), jetstream.WithMsgID(id))
			return err
		})
		l.oracle.acknowledge(source)
		writes.Add(1)
	}
}

// An answer covers some sources, or all if that is nil.
type answer struct {
	client.Snapshot
	sources []string
	counts  map[string]uint64
}

// querier returns a step that asks once, and has the answer judged.
func (l *load) querier(name string, ask func(*client.Client, bool) (*answer, error), wait bool) func() {
	config := client.Config{}
	if l.strict {
		config.Timeout = patience // a busy machine must not fail a query
	}
	queries := client.New(l.dial(l.fragileURL(name)).Conn(), config)
	return func() {
		floor := l.oracle.floor(wait)
		a, err := ask(queries, wait)
		if err == nil {
			l.check(l.oracle.judge(floor, a.sources, a.Snapshot, a.counts))
			return
		}
		if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Code < client.CodeExpired {
			l.check(fmt.Errorf("%s was refused: %w", name, err))
		}
		l.failedQueries.Add(1)
		err = l.tolerate(fmt.Errorf("%s: %w", name, err))
		l.lastFailure.Store(&err)
	}
}

// tolerate notes and returns a failure, unless the load is strict.
func (l *load) tolerate(err error) error {
	if l.journal.Print(err); l.strict {
		l.check(err)
	}
	return err
}

func (l *load) get(queries *client.Client, wait bool) (*answer, error) {
	a := &answer{sources: l.oracle.unsettled(), counts: map[string]uint64{}}
	if !slices.Contains(a.sources, "lines0") {
		a.sources = append(a.sources, "lines0") // a get needs a word
	}
	request := client.Request{Wait: wait}
	for _, source := range a.sources {
		request.Words = slices.AppendSeq(request.Words, maps.Keys(prefixCounts(source, 0)))
	}
	reply, err := queries.Get(l.ctx, request)
	if err != nil {
		return nil, err
	}
	a.Snapshot = reply.Snapshot
	for _, row := range reply.Words {
		a.counts[row.Word] = row.Count
	}
	return a, nil
}

func (l *load) export(queries *client.Client, wait bool) (*answer, error) {
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	listing, err := queries.Export(ctx, client.Request{Wait: wait})
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	a := &answer{Snapshot: listing.Snapshot, counts: map[string]uint64{}}
	return a, listing.Each(ctx, func(word []byte, count uint64) error {
		a.counts[string(word)] += count
		return nil
	})
}

// awaitProgress returns once every writer has had an acknowledgement, and answers have shown all that was made before the call.
func (l *load) awaitProgress() {
	var before [len(l.writes)]int64
	for i := range before {
		before[i] = l.writes[i].Load()
	}
	l.oracle.mu.Lock()
	made := maps.Clone(l.oracle.made)
	l.oracle.mu.Unlock()
	l.await("publishing and answers go on", func() error {
		seen := l.oracle.floor(false).seen
		for source, lines := range made {
			if seen[source] < lines {
				err := fmt.Errorf("answers have %d of the %d lines of %s", seen[source], lines, source)
				if failure := l.lastFailure.Load(); failure != nil {
					err = fmt.Errorf("%w; the last query to fail was %w", err, *failure)
				}
				return err
			}
		}
		for i := range before {
			if l.writes[i].Load() == before[i] {
				return fmt.Errorf("writer %d has had no acknowledgement", i)
			}
		}
		return nil
	})
}

// finish ends the load, and checks the final counts.
func (l *load) finish() {
	for _, stop := range l.stops {
		stop()
	}
	l.check(l.ctx.Err())
	l.check(l.oracle.judgeExport(l.jetcount("export", "--wait")))
	var lines uint64
	for _, n := range l.oracle.made {
		lines += n
	}
	l.t.Logf("%d lines from %d sources were counted exactly; %d publishes were run again", lines, len(l.oracle.made), l.reruns.Load())
	l.t.Logf("%d answers were true snapshots, at most %v apart; %d queries failed", l.oracle.answers, l.oracle.longestGap.Round(100*time.Millisecond), l.failedQueries.Load())
}
