package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/bench/corpus"
	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	clusterSize   = 3
	clusterMethod = "three nats-server processes on loopback that sync every write"
)

func clusterRows() []row {
	return []row{
		{"replicas", "`publish --wait` logs.txt on three replicas", "`publish --wait` sends logs.txt to a new job with three replicas, in alternation with one replica, on " + clusterMethod + " and share one disk, with a mapper and a reducer process.",
			speedAtLeast(0), replicas},
		failoverRow("failover-reducer", "a reducer", 10, func(_ context.Context, d *deployment) (*daemon, error) {
			return d.workers[d.status.Partitions[0].Owners[0]], nil
		}),
		failoverRow("failover-mapper", "the mapper of lane 0", 10, func(_ context.Context, d *deployment) (*daemon, error) {
			return d.workers[d.status.Lanes[0].Owners[0]], nil
		}),
		failoverRow("failover-leader", "the ledger's NATS leader", 0, ledgerLeader),
	}
}

var replicas = on(corpus.Logs, func(ctx context.Context, t *trial, in input) (result, error) {
	c, err := t.startNATS(ctx, clusterSize, syncAlways)
	if err != nil {
		return result{}, err
	}
	if _, err := t.startWorkers(ctx, c.broker, "mapper", "reducer"); err != nil {
		return result{}, err
	}
	run := 0
	publishTo := func(replicas int) step {
		return func() (sample, error) {
			run++
			counter, err := c.createJob(ctx, job.Settings{Name: fmt.Sprint("run", run), Replicas: replicas, Retention: job.DefaultRetention})
			if err != nil {
				return sample{}, err
			}
			taken, err := t.publish(ctx, counter, in).then(counter.holds(ctx, in.want))()
			return sample{elapsed: taken.elapsed}, errors.Join(err, job.Delete(ctx, c.js, counter.name))
		}
	}
	r, err := alternate(t.runs, publishTo(clusterSize), "one replica", publishTo(1))
	r.ours, r.theirs = r.ours.per(int(in.size), "B"), r.theirs.per(int(in.size), "B")
	return r, err
})

// A deployment is a replicated job with two mappers and two reducers, which share its work evenly.
type deployment struct {
	counter
	job     *job.Job
	nodes   map[string]*daemon // by server name
	workers map[string]*daemon // by ID
	status  *client.Status
}

func (t *trial) deploy(ctx context.Context) (*deployment, error) {
	c, err := t.startNATS(ctx, clusterSize, syncAlways)
	if err != nil {
		return nil, err
	}
	d := &deployment{counter: c.counter(job.DefaultName), nodes: c.nodes, workers: map[string]*daemon{}}
	if d.job, _, err = job.Create(ctx, c.js, job.Settings{Replicas: clusterSize, Retention: job.DefaultRetention, Limits: job.Limits{Lanes: 2}}); err != nil {
		return nil, err
	}
	// They start one at a time, so that the new ID in the status is this process's.
	for _, role := range []string{"reducer", "reducer", "mapper", "mapper"} {
		worker, err := t.startWorkers(ctx, c.broker, role)
		if err != nil {
			return nil, err
		}
		err = d.await(ctx, "a new "+role, func() bool {
			i := slices.IndexFunc(d.status.Workers, func(w client.WorkerStatus) bool { return w.Role == role && d.workers[w.ID] == nil })
			if i >= 0 {
				d.workers[d.status.Workers[i].ID] = worker
			}
			return i >= 0
		})
		if err != nil {
			return nil, err
		}
	}
	return d, d.await(ctx, "the work shared out", d.shared)
}

func (d *deployment) await(ctx context.Context, what string, holds func() bool) error {
	return until(ctx, func() (err error) {
		if d.status, err = d.Status(ctx, client.Request{}); err == nil && !holds() {
			return fmt.Errorf("the status never showed %s", what)
		}
		return err
	})
}

// shared reports whether every worker has work, and no lane or partition is changing hands.
func (d *deployment) shared() bool {
	var owners [][]string
	for _, lane := range d.status.Lanes {
		owners = append(owners, lane.Owners)
	}
	for _, partition := range d.status.Partitions {
		owners = append(owners, partition.Owners)
	}
	busy := slices.Compact(slices.Sorted(slices.Values(slices.Concat(owners...))))
	return len(busy) == len(d.workers) && !slices.ContainsFunc(owners, func(ids []string) bool { return len(ids) != 1 })
}

func ledgerLeader(ctx context.Context, d *deployment) (*daemon, error) {
	info, err := ledger.Open(d.js, d.job).Info(ctx, "")
	if err != nil {
		return nil, err
	}
	if info.Cluster == nil || d.nodes[info.Cluster.Leader] == nil {
		return nil, errors.New("the ledger has no leader to kill")
	}
	return d.nodes[info.Cluster.Leader], nil
}

func failoverRow(name, victim string, limit float64, choose func(context.Context, *deployment) (*daemon, error)) row {
	return row{name, "Failover after `kill -9` of " + victim,
		fmt.Sprintf("On %s, with two mappers, two reducers and a tenth of logs.txt counted on three replicas, the time from `kill -9` of %s until a line sent after it is acknowledged and a `get` with a wait shows it; the slowest run is judged.", clusterMethod, victim),
		target{unit: seconds, bound: limit}, func(ctx context.Context, t *trial) (r result, err error) {
			in, err := t.input(corpus.Logs, 0.1)
			if err != nil {
				return r, err
			}
			in.want.add([]byte(marker), 1)
			r.ours, err = repeat(t.runs, t.fresh(func(t *trial) (sample, error) {
				d, err := t.deploy(ctx)
				if err != nil {
					return sample{}, err
				}
				if _, err := t.publish(ctx, d.counter, in)(); err != nil {
					return sample{}, err
				}
				process, err := choose(ctx, d)
				if err != nil {
					return sample{}, err
				}
				return timed(func() error {
					process.stop(syscall.SIGKILL)
					return d.countOneMore(ctx)
				}).then(d.holds(ctx, in.want))()
			}))
			r.figure = r.ours.slowest().Seconds()
			return r, err
		}}
}

// countOneMore sends the marker, once however many attempts it takes, and waits until it is counted.
func (c counter) countOneMore(ctx context.Context) error {
	line := &nats.Msg{Subject: c.linesSubject(), Data: []byte(marker), Header: nats.Header{jetstream.MsgIDHeader: {marker}}}
	_, err := stream.Retry(ctx, func(ctx context.Context) (*jetstream.PubAck, error) { return stream.StoreOnce(ctx, c.js, line) })
	if err != nil {
		return err
	}
	reply, err := c.Raw(ctx, client.EndpointGet, client.Request{Word: marker, Wait: true})
	if err != nil {
		return err
	}
	return expectCount(reply, 1)
}
