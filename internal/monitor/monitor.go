// Package monitor describes every job on a server as Prometheus metrics. It
// reads them when it is scraped, and needs no reducer for most of them.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.uber.org/zap"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/status"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// scrapePatience stays under Prometheus's default timeout of ten seconds.
	scrapePatience = 5 * time.Second
	// queryPatience is short, because a scrape during a failover should say so and not wait.
	queryPatience = 2 * time.Second
)

// Config configures a Monitor.
type Config struct {
	JS    jetstream.JetStream
	Words []string    // whose counts to export
	Log   *zap.Logger // may be nil
}

// A Monitor gathers the metrics of the jobs, the Go runtime and the process.
type Monitor struct {
	prometheus.Gatherer
	js      jetstream.JetStream
	log     *zap.Logger
	words   []string
	roster  *roster.Roster
	settled time.Time // when the roster will have heard from everyone
}

// New returns a monitor. The caller must then call Run.
func New(config Config) (*Monitor, error) {
	members, err := roster.Join(config.JS.Conn(), roster.Observer)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	m := &Monitor{
		Gatherer: registry, js: config.JS, log: cmp.Or(config.Log, zap.NewNop()),
		words: labelWords(config.Words), roster: members, settled: time.Now().Add(roster.Settle),
	}
	registry.MustRegister(collector(m.collect), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m, nil
}

// Run follows the workers' heartbeats until ctx ends, and warns of each word that a job never counts.
func (m *Monitor) Run(ctx context.Context) error {
	var beating sync.WaitGroup
	defer beating.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	beating.Go(func() { m.roster.Run(ctx) })
	if len(m.words) == 0 {
		<-ctx.Done()
		return nil
	}
	return job.Watch(ctx, m.js, m.log, func(_ context.Context, live *job.Live) { m.warnOfDroppedWords(live.Now()) })
}

// A collector describes nothing ahead, because to find its series would take a scrape.
type collector func(chan<- prometheus.Metric)

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }

func (m *Monitor) collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	stream.Sleep(ctx, time.Until(m.settled))
	var names []string
	up := m.js.Conn().IsConnected()
	if up {
		var err error
		names, err = job.Names(ctx, m.js)
		up = err == nil
	}
	out <- prometheus.MustNewConstMetric(natsUp, prometheus.GaugeValue, oneIf(up))
	var jobs sync.WaitGroup
	for _, name := range names {
		jobs.Go(func() { m.collectJob(ctx, series{out, name}) })
	}
	jobs.Wait()
}

// collectJob leaves out what it cannot read: a 0 would look like a counter's reset.
func (m *Monitor) collectJob(ctx context.Context, s series) {
	j, err := job.Open(ctx, m.js, s.job)
	if errors.Is(err, job.ErrNotFound) || job.CheckName(s.job) != nil {
		return
	}
	var state *client.Status
	if err == nil {
		state, err = status.Read(ctx, m.js, j, m.roster)
	}
	s.gauge(statusUp, oneIf(err == nil))
	if err != nil {
		m.log.Debug("cannot read a job's status for /metrics", zap.String("job", s.job), zap.Error(err))
		return
	}
	s.status(state)
	s.gauge(queryUp, oneIf(m.collectCounts(ctx, s, j)))
}
