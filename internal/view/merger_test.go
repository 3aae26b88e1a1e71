package view

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/record"
)

type row struct {
	word  string
	count uint64
}

// awkwardRows returns distinct words whose keys tie, or reach the ends of their range.
func awkwardRows(random *rand.Rand) []row {
	pieces := []string{"a", "b", "\x00", "\xff", "\xff\xff\xff\xff\xff\xff\xff", "shared-beginning-"}
	counts := []uint64{1, 2, 1<<56 - 1, 1 << 56, 1 << 63}[:1+random.IntN(5)]
	stem, seen := pieces[random.IntN(len(pieces))][:random.IntN(2)], map[string]bool{}
	var rows []row
	for range random.IntN(1 + random.IntN(3000)) {
		word := stem
		for range random.IntN(7) {
			word += pieces[random.IntN(len(pieces))]
		}
		if !seen[word] {
			seen[word], rows = true, append(rows, row{word, counts[random.IntN(len(counts))]})
		}
	}
	return rows
}

// deal shares sorted rows among the runs, in pages of random length.
func deal(random *rand.Rand, rows []row, runs []run) {
	pages := make([][]record.Page, len(runs))
	for i := range pages {
		pages[i] = []record.Page{{}}
	}
	for _, r := range rows {
		i := random.IntN(len(runs))
		if random.IntN(400) == 0 {
			pages[i] = append(pages[i], record.Page{})
		}
		page := &pages[i][len(pages[i])-1]
		page.Pairs = record.AppendPair(page.Pairs, []byte(r.word), r.count)
	}
	for i := range runs {
		queue := make(chan fetched, len(pages[i]))
		for n, page := range pages[i] {
			page.Last = n == len(pages[i])-1
			queue <- fetched{page: page}
		}
		runs[i].pages = queue
	}
}

func TestMergerAgreesWithASort(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		byCount, runs, want := seed%2 == 0, []int{1, 2, 3, 8, 256}[seed%5], awkwardRows(random)
		slices.SortFunc(want, func(a, b row) int {
			if byCount && a.count != b.count {
				return cmp.Compare(b.count, a.count)
			}
			return strings.Compare(a.word, b.word)
		})
		m := newMerger(runs, byCount)
		deal(random, want, m.runs[:runs])

		var got []row
		winner, err := m.start(t.Context())
		for ; err == nil && !m.runs[winner].done; winner, err = m.advance(t.Context(), winner) {
			r := &m.runs[winner]
			got = append(got, row{string(r.word(r.at)), r.counts[r.at]})
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %d rows of %d, or in another order; error %v", seed, len(got), len(want), err)
		}
	}
}
