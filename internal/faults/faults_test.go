//go:build linux

package faults

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jetcount/jetcount/internal/roster"
)

// A storm is faults of the cluster, one after another, and faults of clients at random times beside them.
type storm struct{ clusterFaults, clientFaults []fault }

// plan deals storms from shuffled decks, until they hold so many faults. With 0 it deals one that has every kind.
func plan(seed uint64, faults int) (storms []storm) {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high time.Duration) time.Duration {
		return (low + time.Duration(random.Int64N(int64(high-low)+1))).Round(time.Millisecond)
	}
	deal := func(deck *[]kind, kinds []kind, count int, spread time.Duration) (hand []fault) {
		for range count {
			if len(*deck) == 0 {
				*deck = slices.Clone(kinds)
				random.Shuffle(len(kinds), func(i, j int) { (*deck)[i], (*deck)[j] = (*deck)[j], (*deck)[i] })
			}
			k := (*deck)[0]
			*deck, hand = (*deck)[1:], append(hand, fault{k, random.IntN(1 << 20), between(0, spread), between(k.shortest, k.longest)})
		}
		return hand
	}
	var clusterDeck, clientDeck []kind
	if faults == 0 {
		return []storm{{deal(&clusterDeck, clusterKinds, len(clusterKinds), 0), deal(&clientDeck, clientKinds, 3*len(clientKinds), 25*time.Second)}}
	}
	for dealt := 0; dealt < faults; {
		s := storm{deal(&clusterDeck, clusterKinds, 2, 2*time.Second), deal(&clientDeck, clientKinds, 26, 9*time.Second)}
		storms, dealt = append(storms, s), dealt+len(s.clusterFaults)+len(s.clientFaults)
	}
	return storms
}

// rage returns once every fault is over.
func (s storm) rage(l *load) {
	var raging sync.WaitGroup
	inject := func(faults ...fault) {
		raging.Go(func() {
			for _, f := range faults {
				l.sleep(f.after)
				f.inject(l, f)
			}
		})
	}
	inject(s.clusterFaults...)
	for _, f := range s.clientFaults {
		inject(f)
	}
	raging.Wait()
	l.check(l.ctx.Err())
}

func TestFaults(t *testing.T) {
	seed := cmp.Or(*seedFlag, rand.Uint64N(1e9)+1)
	t.Logf("-seed %d", seed)
	lab := newLab(t)
	defer lab.close()
	c := startCluster(lab)
	c.scale(roster.Mapper, 3)
	c.scale(roster.Reducer, 3)
	churn, l := watchChurn(c), startLoad(c, false)
	// With a trim behind it, every reducer that is killed has to restore.
	l.await("the ledger is trimmed", func() error {
		info, err := c.streamInfo(c.ledger.Name)
		return cmp.Or(err, unless(err == nil && info.State.FirstSeq > 1, "it is whole"))
	})

	storms, injected, total := plan(seed, *faultsFlag), map[string]int{}, 0
	for i, s := range storms {
		s.rage(l)
		calm := time.Now()
		l.awaitProgress()
		for _, f := range slices.Concat(s.clusterFaults, s.clientFaults) {
			injected[f.name]++
			total++
		}
		l.journal.Printf("storm %d of %d is over, and everything went on after %v", i+1, len(storms), time.Since(calm))
	}
	l.await("there were cuts, trims and restores", func() error {
		text, fewest := churn.summary()
		return unless(fewest > len(storms), "only "+text)
	})
	l.finish()

	text, _ := churn.summary()
	t.Logf("%d faults in %d storms; at least %s", total, len(storms), text)
	for _, name := range slices.Sorted(maps.Keys(injected)) {
		t.Logf("%5d %s", injected[name], name)
	}
}
