package partition

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/jetcount/jetcount/internal/table"
	"github.com/jetcount/jetcount/internal/window"
)

// MaxTop is the most rows that AskTop gives; a longer listing needs a view.
const MaxTop = 1000

// rank orders entries by falling count, and then by word.
func rank(words table.Entries, a, b window.Entry) int {
	if a.Count != b.Count {
		return cmp.Compare(b.Count, a.Count)
	}
	return bytes.Compare(words.Word(a.Ref), words.Word(b.Ref))
}

// best returns the n first of candidates by rank that keep accepts, in that order.
func best(words table.Entries, candidates iter.Seq[window.Entry], n int, keep func(window.Entry) bool) []window.Entry {
	var chosen []window.Entry
	full := false
	trim := func() {
		slices.SortFunc(chosen, func(a, b window.Entry) int { return rank(words, a, b) })
		chosen, full = chosen[:min(n, len(chosen))], len(chosen) >= n
	}
	for entry := range candidates {
		if full && rank(words, entry, chosen[n-1]) > 0 || !keep(entry) {
			continue
		}
		if chosen = append(chosen, entry); len(chosen) == 2*n {
			trim()
		}
	}
	trim()
	return chosen
}

func allEntries(words table.Entries) iter.Seq[window.Entry] {
	return func(yield func(window.Entry) bool) {
		for ref := range words.All() {
			if !yield(window.Entry{Ref: ref, Count: words.Count(ref)}) {
				return
			}
		}
	}
}

// leaders holds every word that ranks at or above a floor, so that the cost of
// top does not grow with the vocabulary. Totals only rise, so a word joins when
// it crosses the floor, and leaves only when the floor is raised. Tracking
// begins with the first top, so a job that never asks pays nothing.
type leaders struct {
	tracking bool
	refs     []table.Ref
	floor    window.Entry // zero while every word is held
}

func (l *leaders) all(words table.Entries) iter.Seq[window.Entry] {
	return func(yield func(window.Entry) bool) {
		for _, ref := range l.refs {
			if !yield(window.Entry{Ref: ref, Count: words.Count(ref)}) {
				return
			}
		}
	}
}

func (l *leaders) choose(words table.Entries, candidates iter.Seq[window.Entry]) {
	chosen := best(words, candidates, MaxTop, func(window.Entry) bool { return true })
	l.tracking, l.refs = true, l.refs[:0]
	for _, entry := range chosen {
		l.refs = append(l.refs, entry.Ref)
	}
	if len(chosen) == MaxTop {
		l.floor = chosen[MaxTop-1]
	}
}

// consider looks at a word whose total has just risen from before.
func (l *leaders) consider(words table.Entries, ref table.Ref, before uint64) {
	above := func(count uint64) bool {
		return count > 0 && rank(words, window.Entry{Ref: ref, Count: count}, l.floor) <= 0
	}
	if above(before) || !above(words.Count(ref)) {
		return
	}
	if l.refs = append(l.refs, ref); len(l.refs) == 2*MaxTop {
		l.choose(words, l.all(words))
	}
}

// top returns the n most frequent words that f keeps.
func (l *leaders) top(words table.Entries, n int, f *filter) []window.Entry {
	if !l.tracking {
		l.choose(words, allEntries(words))
	}
	keep := f.entries(words)
	if chosen := best(words, l.all(words), n, keep); len(chosen) == n || l.floor.Count < max(f.minCount, 1) {
		return chosen
	}
	return best(words, allEntries(words), n, keep)
}
