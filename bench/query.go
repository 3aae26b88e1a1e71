package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/bench/corpus"
	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	requests    = 2000
	manyClients = 64
	steadyRate  = 10_000 // lines a second

	// The marker is a word that no corpus has, and that a row counts markerCount times.
	marker      = "jetcount-marker"
	markerCount = 3

	syncedPublish = "synced publish"
	syncedMethod  = "acknowledged one-line publishes to a plain file stream of the same server, which syncs each, over the same TCP connection"
)

func queryRows() []row {
	return []row{
		{"get", "`get` over request/reply", "2,000 raw requests for one word to a `serve` that has counted a tenth of logs.txt alternate with " + syncedMethod + ".",
			timeAtMost(4), asking(get)},
		{"get-http", "`get` over HTTP", "2,000 requests for that word on one kept-alive HTTP connection, each with its own timeout so that the cache cannot answer, alternate with raw requests.",
			timeAtMost(0), asking(getOverHTTP)},
		{"get-cli", "`jetcount get`, whole process", "100 runs of `jetcount get` for that word alternate with raw requests.",
			timeAtMost(0), asking(getByCommand)},
		{"get-clients", "`get` from 64 clients at once", "64 connections each make 500 raw requests, one at a time, in alternation with one connection making 2,000; every reply is checked.",
			speedAtLeast(10), asking(getFromMany)},
		{"visible", "Publish until a query shows it, at 10,000 lines/s", "While another connection sends 10,000 lines a second, 500 new words are each published, at random moments, and asked for without a wait until they show, against 2,000 earlier " + syncedMethod + ".",
			timeAtMost(20), asking(visible)},
		{"busy-get", "`get` under full ingest", "Raw requests for one word, 2 ms apart, while `publish --again --wait` sends logs.txt once for each run, against the same requests just before.",
			timeAtMost(0), underIngest(func(ctx context.Context, s *server) step { return s.getMarker(ctx) })},
		{"busy-top", "`top -n 100` under full ingest", "Requests for the top 100, 2 ms apart, while `publish --again --wait` sends logs.txt once for each run, against the same requests just before.",
			timeAtMost(0), underIngest(func(ctx context.Context, s *server) step { return s.top100(ctx, "INFO") })},
	}
}

// asking gives run a server that has counted a tenth of logs.txt, and the marker.
func asking(run func(context.Context, *trial, *server, input) (result, error)) func(context.Context, *trial) (result, error) {
	return func(ctx context.Context, t *trial) (result, error) {
		in, err := t.input(corpus.Logs, 0.1)
		if err != nil {
			return result{}, err
		}
		s, err := t.serveCounted(ctx, in)
		if err != nil {
			return result{}, err
		}
		if err := s.countMarkers(ctx); err != nil {
			return result{}, err
		}
		in.want.add([]byte(marker), markerCount)
		return run(ctx, t, s, in)
	}
}

// countMarkers adds markerCount to the marker's count.
func (c counter) countMarkers(ctx context.Context) error {
	if _, err := c.js.Publish(ctx, c.linesSubject(), []byte(strings.Repeat(marker+" ", markerCount))); err != nil {
		return err
	}
	_, err := c.Wait(ctx)
	return err
}

// ask sends a bare word to the get endpoint, as any NATS client can.
func (c counter) ask(ctx context.Context, word string) ([]byte, error) {
	reply, err := c.nc.RequestWithContext(ctx, job.QuerySubject(c.name, client.EndpointGet), []byte(word))
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

func expectCount(reply []byte, want uint64) error {
	var counts struct{ Words []client.WordCount }
	if json.Unmarshal(reply, &counts) != nil || len(counts.Words) != 1 || counts.Words[0].Count != want {
		return fmt.Errorf("expected a count of %d, but the reply is %s", want, reply)
	}
	return nil
}

// markerStep times fetch, and checks the JSON that it returns.
func markerStep(fetch func() ([]byte, error)) step {
	var reply []byte
	return timed(func() (err error) {
		reply, err = fetch()
		return err
	}).then(func() error { return expectCount(reply, markerCount) })
}

func (c counter) getMarker(ctx context.Context) step {
	return markerStep(func() ([]byte, error) { return c.ask(ctx, marker) })
}

// top100 makes a step that asks for the top 100, which must hold word.
func (c counter) top100(ctx context.Context, word string) step {
	return timed(func() error {
		top, err := c.Top(ctx, client.Request{N: 100})
		if err != nil {
			return err
		}
		for _, row := range top.Words {
			if row.Word == word {
				return nil
			}
		}
		return fmt.Errorf("the top 100 lack %q", word)
	})
}

func (b broker) publishSynced(ctx context.Context) (step, error) {
	_, err := b.createPlainStream(ctx)
	return timed(func() error {
		_, err := b.js.Publish(ctx, plainStream, []byte(marker))
		return err
	}), err
}

func get(ctx context.Context, t *trial, s *server, _ input) (result, error) {
	publish, err := s.publishSynced(ctx)
	if err != nil {
		return result{}, err
	}
	return alternate(t.scaled(requests), s.getMarker(ctx), syncedPublish, publish)
}

func getOverHTTP(ctx context.Context, t *trial, s *server, _ input) (result, error) {
	timeout := client.DefaultTimeout
	fetch := func() ([]byte, error) {
		timeout += time.Millisecond // identical requests would be answered from a cache
		url := fmt.Sprintf("http://%s/api/jobs/%s/get?word=%s&timeout=%s", s.http, s.name, marker, timeout)
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return nil, err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return io.ReadAll(response.Body)
	}
	return alternate(t.scaled(requests), markerStep(fetch), "request/reply", s.getMarker(ctx))
}

func getByCommand(ctx context.Context, t *trial, s *server, _ input) (result, error) {
	run := t.process(ctx, "ours", t.jetcount, "get", "--server", s.url, "--format", "json", marker).then(func() error {
		reply, err := os.ReadFile(t.path("ours"))
		return errors.Join(err, expectCount(reply, markerCount))
	})
	return alternate(t.scaled(manySamples), run, "request/reply", s.getMarker(ctx))
}

func getFromMany(ctx context.Context, t *trial, s *server, _ input) (result, error) {
	clients := make([]step, manyClients)
	for i := range clients {
		b, err := t.dial(ctx, s.url)
		if err != nil {
			return result{}, err
		}
		clients[i] = b.counter(s.name).getMarker(ctx)
	}
	together := func(clients []step, each int) step {
		return timed(func() error {
			var group errgroup.Group
			for _, ask := range clients {
				group.Go(func() error {
					_, err := repeat(each, ask)
					return err
				})
			}
			return group.Wait()
		})
	}
	each, alone := t.scaled(requests/4), t.scaled(requests)
	r, err := alternate(t.runs, together(clients, each), "one client", together(clients[:1], alone))
	r.ours, r.theirs = r.ours.per(manyClients*each, "gets"), r.theirs.per(alone, "gets")
	return r, err
}

func visible(ctx context.Context, t *trial, s *server, in input) (r result, err error) {
	r.against = syncedPublish
	publish, err := s.publishSynced(ctx)
	if err != nil {
		return r, err
	}
	if r.theirs, err = repeat(t.scaled(requests), publish); err != nil {
		return r, err
	}
	lines, err := firstLines(in, 10*steadyRate)
	if err != nil {
		return r, err
	}
	loader, err := t.dial(ctx, s.url)
	if err != nil {
		return r, err
	}
	loading, stopLoad := context.WithCancel(ctx)
	var load errgroup.Group
	var sent fingerprint
	load.Go(func() (err error) {
		sent, err = loader.sendSteadily(loading, s.linesSubject(), lines)
		return err
	})
	for i := 0; i < t.scaled(requests/4) && err == nil; i++ {
		word := fmt.Sprint(marker, i)
		in.want.add([]byte(word), 1)
		stream.Sleep(ctx, rand.N(5*time.Millisecond))
		err = r.ours.take(timed(func() error { return s.publishUntilShown(ctx, word) }))
	}
	stopLoad()
	if err := errors.Join(err, load.Wait()); err != nil {
		return r, err
	}
	if _, err := s.Wait(ctx); err != nil {
		return r, err
	}
	return r, s.holds(ctx, in.want.plus(sent))()
}

// sendSteadily publishes lines, round and round, at steadyRate until ctx ends.
func (b broker) sendSteadily(ctx context.Context, subject string, lines [][]byte) (sent fingerprint, err error) {
	for n, began := 0, time.Now(); stream.Sleep(ctx, time.Millisecond); {
		for due := int(time.Since(began).Seconds() * steadyRate); n < due; n++ {
			line := lines[n%len(lines)]
			if err := b.nc.Publish(subject, line); err != nil {
				return sent, err
			}
			sent.addLine(line)
		}
	}
	return sent, b.nc.Flush()
}

func (c counter) publishUntilShown(ctx context.Context, word string) error {
	if err := c.nc.Publish(c.linesSubject(), []byte(word)); err != nil {
		return err
	}
	for {
		reply, err := c.ask(ctx, word)
		if err != nil {
			return err
		}
		if expectCount(reply, 0) != nil {
			return expectCount(reply, 1)
		}
	}
}

func underIngest(query func(context.Context, *server) step) func(context.Context, *trial) (result, error) {
	return asking(func(ctx context.Context, t *trial, s *server, counted input) (r result, err error) {
		in, err := t.input(corpus.Logs, 1)
		if err != nil {
			return r, err
		}
		ask := query(ctx, s).then(func() error {
			time.Sleep(2 * time.Millisecond)
			return nil
		})
		r.against = "idle"
		if r.theirs, err = repeat(t.scaled(2*manySamples), ask); err != nil {
			return r, err
		}
		var ingest series
		ingested := make(chan error, 1)
		go func() {
			var err error
			ingest, err = repeat(t.runs, t.publish(ctx, s.counter, in, "--again"))
			ingested <- err
		}()
		for err == nil && (len(ingested) == 0 || len(r.ours.times) == 0) {
			err = r.ours.take(ask)
		}
		if err := errors.Join(err, <-ingested); err != nil {
			return r, err
		}
		r.note = "ingest at " + ingest.per(int(in.size), "B").show(ingest.median())
		return r, s.holds(ctx, counted.want.plus(in.want.times(t.runs)))()
	})
}
