package window

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/jetcount/jetcount/internal/record"
)

const (
	defaultMinCount = 10
	minScore        = 5
	// WordsPerTrend bounds the words that share a row.
	WordsPerTrend = 32
)

// A Comparison judges counts in a window against counts in its baseline.
type Comparison struct {
	scale    float64
	minCount float64
}

// Compare returns the comparison of two periods. A minCount of 0 means the default.
func Compare(window, baseline Period, minCount uint64) Comparison {
	return Comparison{window.length().Seconds() / baseline.length().Seconds(), float64(cmp.Or(minCount, defaultMinCount))}
}

// Was scales a baseline count to the window's length.
func (c Comparison) Was(before uint64) float64 { return float64(before) * c.scale }

// Score is positive for an increase, negative for a decrease, and 0 for a change not worth showing.
// Its size is about how many standard deviations of chance the change amounts to.
func (c Comparison) Score(count, before uint64) float64 {
	now, was := float64(count), c.Was(before)
	high, low := max(now, was), min(now, was)
	score := (now - was) / math.Sqrt(low+1)
	if high < c.minCount || high < 2*low || math.Abs(score) < min(minScore, c.minCount) {
		return 0
	}
	return score
}

// Strongest returns the n strongest increases and decreases among rows that all
// have a score. Rows with identical counts form one trend, sorted by word. Taking
// the strongest of each partition first gives the same result.
func (c Comparison) Strongest(rows []record.Row, n int) (increases, decreases [][]record.Row) {
	slices.SortFunc(rows, func(a, b record.Row) int {
		if a.Count == b.Count && a.Before == b.Before {
			return strings.Compare(a.Word, b.Word)
		}
		return cmp.Or(cmp.Compare(math.Abs(c.Score(b.Count, b.Before)), math.Abs(c.Score(a.Count, a.Before))),
			cmp.Compare(b.Count, a.Count), cmp.Compare(b.Before, a.Before))
	})
	for len(rows) > 0 {
		size := 1
		for size < len(rows) && rows[size].Count == rows[0].Count && rows[size].Before == rows[0].Before {
			size++
		}
		side := &increases
		if c.Score(rows[0].Count, rows[0].Before) < 0 {
			side = &decreases
		}
		if len(*side) < n {
			*side = append(*side, rows[:min(size, WordsPerTrend)])
		}
		rows = rows[size:]
	}
	return increases, decreases
}
