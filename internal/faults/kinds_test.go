//go:build linux

package faults

import (
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/jetcount/jetcount/internal/roster"
)

// A kind of fault lasts between two times. inject returns once it is over.
type kind struct {
	name              string
	shortest, longest time.Duration
	inject            func(*load, fault)
}

// A fault is one draw from the seed.
type fault struct {
	kind
	target int // modulo the number of candidates
	after  time.Duration
	lasts  time.Duration
}

// clientKinds overlap freely. A freeze outlasts the 2.5 s after which a worker's share moves.
var clientKinds = []kind{
	{"kill mapper", 0, time.Second, onWorker(roster.Mapper, restart)},
	{"freeze mapper", 3 * time.Second, 6 * time.Second, onWorker(roster.Mapper, freeze)},
	{"kill reducer", 0, time.Second, onWorker(roster.Reducer, restart)},
	{"freeze reducer", 3 * time.Second, 6 * time.Second, onWorker(roster.Reducer, freeze)},
	{"kill publisher", 0, 0, onPublisher(func(p *process, _ time.Duration) { p.kill() })},
	{"freeze publisher", 2 * time.Second, 4 * time.Second, onPublisher(freeze)},
	{"cut connection", 0, time.Second, onLink((*link).cut)},
	{"stall connection", time.Second, 4 * time.Second, onLink((*link).stall)},
}

// clusterKinds come one at a time, though not always after the cluster has recovered from the last.
var clusterKinds = []kind{
	{"kill node", 0, 2 * time.Second, onNode(anyNode, restartNode)},
	{"freeze node", 2 * time.Second, 6 * time.Second, onNode(anyNode, freezeNode)},
	{"kill leader", 0, 2 * time.Second, onNode(ledgerLeader, restartNode)},
	{"freeze leader", 5 * time.Second, 10 * time.Second, onNode(ledgerLeader, freezeNode)},
	{"cut routes", 0, 2 * time.Second, onNode(anyNode, func(_ *load, n *node, d time.Duration) { n.route.cut(d) })},
	{"stall routes", 2 * time.Second, 6 * time.Second, onNode(anyNode, func(_ *load, n *node, d time.Duration) { n.route.stall(d) })},
	{"wipe disk", 0, time.Second, onNode(anyNode, wipe)},
	{"kill everything", 0, time.Second, onWorkers(killEverything)},
	{"freeze all workers", 0, 0, onWorkers(supplant)},
}

func (l *load) announce(f fault, target string) (over func()) {
	l.journal.Printf("%s: %s", f.name, target)
	return func() { l.journal.Printf("%s: %s, is over", f.name, target) }
}

func onWorker(role roster.Role, hurt func(*process, time.Duration)) func(*load, fault) {
	return func(l *load, f fault) {
		p := l.workers[role][f.target%len(l.workers[role])]
		p.busy.Lock()
		defer p.busy.Unlock()
		defer l.announce(f, p.name)()
		hurt(p, f.lasts)
	}
}

func restart(p *process, d time.Duration) {
	p.kill()
	p.lab.sleep(d)
	p.start()
}

func freeze(p *process, d time.Duration) {
	p.signal(syscall.SIGSTOP)
	p.lab.sleep(d)
	p.signal(syscall.SIGCONT)
}

// onPublisher strikes a publisher some milliseconds into its next run that lasts so long.
func onPublisher(hurt func(*process, time.Duration)) func(*load, fault) {
	return func(l *load, f fault) {
		p, struck := l.publishers[f.target%len(l.publishers)], make(chan bool, 1)
		delay := time.Duration(f.target%97) * time.Millisecond
		ambush := func(r *run) {
			l.sleep(delay)
			alive := !r.over()
			if delay /= 2; alive {
				defer l.announce(f, p.name)()
				hurt(p.process, f.lasts)
			}
			struck <- alive
		}
		for ambushes := p.ambush; ; {
			select {
			case <-l.ctx.Done():
				return
			case ambushes <- ambush:
				ambushes = nil
			case alive := <-struck:
				if alive {
					return
				}
				ambushes = p.ambush
			}
		}
	}
}

func onLink(hurt func(*link, time.Duration)) func(*load, fault) {
	return func(l *load, f fault) {
		k := l.links[f.target%len(l.links)]
		k.busy.Lock()
		defer k.busy.Unlock()
		defer l.announce(f, k.name)()
		hurt(k, f.lasts)
	}
}

func anyNode(l *load, f fault) *node      { return l.nodes[f.target%len(l.nodes)] }
func ledgerLeader(l *load, _ fault) *node { return l.leader(l.ledger.Name) }

func onNode(choose func(*load, fault) *node, hurt func(*load, *node, time.Duration)) func(*load, fault) {
	return func(l *load, f fault) {
		n := choose(l, f)
		defer l.announce(f, n.name)()
		hurt(l, n, f.lasts)
	}
}

func restartNode(l *load, n *node, d time.Duration) {
	n.kill()
	l.sleep(d)
	n.start()
}

func freezeNode(_ *load, n *node, d time.Duration) { freeze(n.process, d) }

// wipe keeps to what three replicas can promise: the other two are whole until this one is again.
func wipe(l *load, n *node, d time.Duration) {
	l.awaitCurrent()
	n.kill()
	l.check(os.RemoveAll(n.store))
	l.sleep(d)
	n.start()
	l.awaitCurrent()
}

// onWorkers keeps other faults away from all the workers meanwhile.
func onWorkers(hurt func(*load, []*process, time.Duration)) func(*load, fault) {
	return func(l *load, f fault) {
		workers := slices.Concat(l.workers[roster.Mapper], l.workers[roster.Reducer])
		for _, p := range workers {
			p.busy.Lock()
			defer p.busy.Unlock()
		}
		defer l.announce(f, "all")()
		hurt(l, workers, f.lasts)
	}
}

// supplant freezes the workers until stand-ins have counted more and answered. So, however
// the timing falls, mappers wake with a cursor that is out of date, and input to commit on it.
func supplant(l *load, workers []*process, _ time.Duration) {
	l.awaitProgress()
	for _, p := range workers {
		p.signal(syscall.SIGSTOP)
	}
	standIns := []*process{l.startWorker(roster.Mapper, "stand-in", l.url), l.startWorker(roster.Reducer, "stand-in", l.url)}
	l.awaitProgress()
	for _, p := range workers {
		p.signal(syscall.SIGCONT)
	}
	l.awaitProgress()
	for _, p := range standIns {
		p.kill()
	}
}

func killEverything(l *load, workers []*process, d time.Duration) {
	var killing sync.WaitGroup
	for _, n := range l.nodes {
		killing.Go(n.kill)
	}
	for _, p := range workers {
		killing.Go(p.kill)
	}
	for _, p := range l.publishers {
		killing.Go(p.kill)
	}
	killing.Wait()
	l.sleep(d)
	for _, p := range workers {
		p.start()
	}
	for _, n := range l.nodes {
		n.start()
	}
}
