package view

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"math/bits"
)

// A key is 56 bits that order a row, above 8 that name its run. Rows whose 56
// bits are equal have to be compared in full.
type key uint64

const (
	runBits = 8
	runMask = 1<<runBits - 1
	highest = key(math.MaxUint64) &^ runMask
)

func (k key) run() int { return int(k & runMask) }

func (k key) ties(other key) bool { return k^other <= runMask }

// A merger is a tree of losers over sorted runs. Who wins a match is
// unpredictable, so keys are made to decide nearly all of them without a branch:
// they leave out whatever the rows in hand have in common.
type merger struct {
	runs    []run
	losers  []key // node 1 is the root, and leaf len(runs)+i stands for run i
	byCount bool

	countKeys bool // the rows in hand differ in count, so that is their key
	shared    int  // otherwise it is the word, after this many bytes
}

func newMerger(runs int, byCount bool) *merger {
	leaves := 1 << bits.Len(uint(runs-1)) // the spare ones are done from the start
	return &merger{runs: make([]run, leaves), losers: make([]key, leaves), byCount: byCount}
}

// start returns the run with the first row. That run is done if there is none.
func (m *merger) start(ctx context.Context) (int, error) {
	for i := range m.runs {
		if err := m.runs[i].refill(ctx); err != nil {
			return 0, err
		}
	}
	return m.rebuild(), nil
}

// advance steps past the winner's row, and returns the next winner.
func (m *merger) advance(ctx context.Context, winner int) (int, error) {
	r := &m.runs[winner]
	if r.at++; r.at == r.rows {
		if err := r.refill(ctx); err != nil {
			return 0, err
		}
		return m.rebuild(), nil
	}
	best, losers := r.nextKey, m.losers
	r.nextKey = m.key(winner, r.at+1) // a row ahead, so that no match waits for it
	for node := uint(len(losers)+winner) / 2; node > 0; node /= 2 {
		if rival := losers[node]; rival.ties(best) {
			best, losers[node] = m.match(best, rival)
		} else {
			best, losers[node] = min(best, rival), max(best, rival)
		}
	}
	return best.run(), nil
}

// rebuild chooses the keys for the blocks in hand, and plays every match.
func (m *merger) rebuild() int {
	var (
		common []byte
		count  uint64
		first  = true
	)
	m.countKeys = false
	for i := range m.runs {
		r := &m.runs[i]
		if r.done {
			continue
		}
		for _, row := range [...]int{r.at, r.rows - 1} {
			word := r.word(row)
			if first {
				common, count, first = word, r.counts[row], false
			}
			common = commonPrefix(common, word)
			m.countKeys = m.countKeys || m.byCount && r.counts[row] != count
		}
	}
	m.shared = len(common)
	return m.play(1).run()
}

func commonPrefix(a, b []byte) []byte {
	if bytes.HasPrefix(b, a) {
		return a
	}
	n := 0
	for n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// play fills the subtree under node, and returns its winner.
func (m *merger) play(node int) (winner key) {
	if i := node - len(m.runs); i >= 0 {
		r := &m.runs[i]
		r.nextKey = m.key(i, r.at+1)
		return m.key(i, r.at)
	}
	winner, m.losers[node] = m.match(m.play(2*node), m.play(2*node+1))
	return winner
}

func (m *merger) key(run, row int) key {
	r := &m.runs[run]
	switch {
	case row >= r.rows:
		return highest | key(run)
	case m.countKeys:
		return key(^min(r.counts[row], 1<<(64-runBits)-1)<<runBits) | key(run)
	}
	word := r.word(row)
	rest := word[min(m.shared, len(word)):]
	if cap(rest) < 8 {
		rest = append(make([]byte, 0, 8), rest...)
	}
	start := binary.BigEndian.Uint64(rest[:8]) &^ (math.MaxUint64 >> (8 * uint(min(len(rest), 7))))
	return key(start) | key(run)
}

func (m *merger) match(a, b key) (winner, loser key) {
	if !a.ties(b) {
		return min(a, b), max(a, b)
	}
	if m.before(&m.runs[b.run()], &m.runs[a.run()]) {
		return b, a
	}
	return a, b
}

// before reports whether a's row comes before b's.
func (m *merger) before(a, b *run) bool {
	switch {
	case a.done || b.done:
		return !a.done
	case m.byCount && a.counts[a.at] != b.counts[b.at]:
		return a.counts[a.at] > b.counts[b.at]
	}
	return bytes.Compare(a.word(a.at), b.word(b.at)) < 0
}
