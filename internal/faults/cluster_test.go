//go:build linux

package faults

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/proctest"
	"github.com/jetcount/jetcount/internal/roster"
)

const (
	partitions = 6
	lanes      = 3
)

// A cluster is three nodes, a replicated job with small thresholds, and its workers.
type cluster struct {
	*lab
	nodes   []*node
	workers map[roster.Role][]*process
	started int     // workers so far
	links   []*link // those that faults may hit
	// url and ledger reach the nodes over a link that no fault hits.
	url    string
	ledger *ledger.Ledger
}

func startCluster(l *lab) *cluster {
	c := &cluster{lab: l, nodes: l.newNodes(3), workers: map[roster.Role][]*process{}}
	for _, n := range c.nodes {
		n.start()
	}
	c.url = c.connect(l.newLink("the test"))
	for _, n := range c.nodes {
		l.await(n.name+" has joined", func() error { _, err := n.streams(); return err })
	}
	c.jetcount("job", "create", job.DefaultName, "--replicas=3", fmt.Sprint("--partitions=", partitions), fmt.Sprint("--lanes=", lanes),
		"--lane-size=4MiB", "--checkpoint-floor=16KiB", "--trim-delay=0")
	js := c.dial(c.url)
	j, err := job.Open(l.ctx, js, job.DefaultName)
	l.check(err)
	c.ledger = ledger.Open(js, j)
	return c
}

// connect returns the URLs of all nodes by way of a link.
func (c *cluster) connect(k *link) string {
	var urls []string
	for _, n := range c.nodes {
		urls = append(urls, "nats://"+k.listen(n.clientAddr))
	}
	return strings.Join(urls, ",")
}

// fragileURL returns the URLs of all nodes by way of a new link that faults may hit.
func (c *cluster) fragileURL(name string) string {
	k := c.newLink(name + "'s link")
	c.links = append(c.links, k)
	return c.connect(k)
}

func (c *cluster) dial(url string) jetstream.JetStream {
	nc, err := nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.PingInterval(time.Second),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			c.journal.Print("a connection of the test: ", err)
		}))
	c.check(err)
	c.t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	c.check(err)
	return js
}

// jetcount runs a command that must succeed, and returns its output.
func (c *cluster) jetcount(args ...string) string {
	return proctest.Output(c.t, append(args, "--server", c.url, "--timeout=80s")...)
}

func (c *cluster) startWorker(role roster.Role, suffix, url string) *process {
	worker := c.newProcess(string(role)+"-"+suffix, func() *exec.Cmd { return proctest.Command(string(role), "--server", url) })
	worker.start()
	return worker
}

// scale starts workers, or stops the oldest with SIGTERM, until a role has so many.
func (c *cluster) scale(role roster.Role, count int) {
	for len(c.workers[role]) < count {
		c.started++
		url := c.fragileURL(fmt.Sprint(role, "-", c.started))
		c.workers[role] = append(c.workers[role], c.startWorker(role, strconv.Itoa(c.started), url))
	}
	for len(c.workers[role]) > count {
		c.workers[role][0].terminate()
		c.workers[role] = c.workers[role][1:]
	}
}

// leader returns the node that leads one of the job's streams.
func (c *cluster) leader(name string) (leader *node) {
	c.await(name+" has a leader", func() error {
		info, err := c.streamInfo(name)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == info.Cluster.Leader })
		if i >= 0 {
			leader = c.nodes[i]
		}
		return unless(i >= 0, "it names none")
	})
	return leader
}

func (c *cluster) streamInfo(name string) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(c.ctx, time.Second)
	defer cancel()
	handle := c.ledger.Handle
	handle.Name = name
	return handle.Info(ctx, "")
}

// awaitCurrent returns once every node is healthy, and holds all that any of them held.
func (c *cluster) awaitCurrent() {
	ends := map[string]uint64{}
	for _, n := range c.nodes {
		c.await(n.name+" is healthy", func() error {
			streams, err := n.streams()
			for name, detail := range streams {
				ends[name] = max(ends[name], detail.State.LastSeq)
			}
			return err
		})
	}
	for _, n := range c.nodes {
		c.await(n.name+" has caught up", func() error {
			streams, err := n.streams()
			for name, end := range ends {
				if detail, held := streams[name]; err == nil && (!held || detail.State.LastSeq < end) {
					return fmt.Errorf("it has %s up to %d of %d", name, detail.State.LastSeq, end)
				}
			}
			return err
		})
	}
}
