//go:build linux

package faults

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jetcount/jetcount/client"
)

// The input is made of sources, whose lines are stored in order. Line i of
// source s has the word s:m:(i mod m) for each of these m. So s:1:0 says how
// many of its lines an answer holds, and that fixes the count of all its other
// words, in whichever partitions they are. A lost stretch and a doubled one of
// the same length could hide each other only 2,310 lines apart.
var moduli = []uint64{1, 2, 3, 5, 7, 11}

func wordOf(source string, modulus, residue uint64) string {
	return source + ":" + strconv.FormatUint(modulus, 10) + ":" + strconv.FormatUint(residue, 10)
}

// prefixCounts returns the count of each of a source's words in its first lines.
func prefixCounts(source string, lines uint64) map[string]uint64 {
	counts := map[string]uint64{}
	for _, modulus := range moduli {
		for residue := range modulus {
			counts[wordOf(source, modulus, residue)] = (lines + modulus - 1 - residue) / modulus
		}
	}
	return counts
}

// progress is a number of lines for each source.
type progress map[string]uint64

// An oracle makes the input, and judges answers by it. It shares no code with the product.
type oracle struct {
	mu       sync.Mutex
	totals   map[string]uint64 // of all text that was made, by strings.Fields
	made     progress
	stored   progress // acknowledged
	seen     progress // in answers
	snapshot uint64   // the newest in an answer

	answers    int
	lastAnswer time.Time
	longestGap time.Duration // between two answers
}

func newOracle() *oracle {
	return &oracle{totals: map[string]uint64{}, made: progress{}, stored: progress{}, seen: progress{}}
}

// next returns a source's next lines.
func (o *oracle) next(source string, lines uint64) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	words := make([][]string, len(moduli))
	for m, modulus := range moduli {
		for residue := range modulus {
			words[m] = append(words[m], wordOf(source, modulus, residue))
		}
	}
	var text strings.Builder
	for line := o.made[source]; line < o.made[source]+lines; line++ {
		for m, modulus := range moduli {
			text.WriteString(words[m][line%modulus])
			text.WriteByte(' ')
		}
		text.WriteByte('\n')
	}
	o.made[source] += lines
	for word := range strings.FieldsSeq(text.String()) {
		o.totals[word]++
	}
	return text.String()
}

// acknowledge records that all of a source's lines so far are stored.
func (o *oracle) acknowledge(source string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stored[source] = o.made[source]
}

// A floor is the least that the answer to a query may hold.
type floor struct {
	seen, stored progress
	snapshot     uint64
}

// floor must be called before the query is sent. Only one that waits must hold what is stored.
func (o *oracle) floor(wait bool) floor {
	o.mu.Lock()
	defer o.mu.Unlock()
	f := floor{seen: maps.Clone(o.seen), snapshot: o.snapshot}
	if wait {
		f.stored = maps.Clone(o.stored)
	}
	return f
}

// unsettled returns the sources that no answer has shown whole.
func (o *oracle) unsettled() (sources []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for source, lines := range o.made {
		if o.seen[source] < lines {
			sources = append(sources, source)
		}
	}
	return sources
}

// judge checks an answer that covers the given sources, or all if that is nil.
func (o *oracle) judge(f floor, sources []string, at client.Snapshot, counts map[string]uint64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if at.Snapshot < f.snapshot {
		return fmt.Errorf("went back: snapshot %d came after snapshot %d", at.Snapshot, f.snapshot)
	}
	whole := sources == nil
	if whole {
		sources = slices.Sorted(maps.Keys(o.made))
	}
	var total, distinct uint64
	for _, source := range sources {
		lines := counts[wordOf(source, 1, 0)]
		switch {
		case lines > o.made[source]:
			return fmt.Errorf("double count: snapshot %d has %d lines of %s, and only %d were made", at.Snapshot, lines, source, o.made[source])
		case lines < f.seen[source]:
			return fmt.Errorf("went back: snapshot %d has %d lines of %s, and an earlier answer had %d", at.Snapshot, lines, source, f.seen[source])
		case lines < f.stored[source]:
			return fmt.Errorf("lost: snapshot %d waited and has %d lines of %s, but %d were acknowledged", at.Snapshot, lines, source, f.stored[source])
		}
		for word, want := range prefixCounts(source, lines) {
			if counts[word] != want {
				return fmt.Errorf("no true snapshot: %d has %d lines of %s, which hold %s %d times, and says %d", at.Snapshot, lines, source, word, want, counts[word])
			}
			distinct += min(want, 1)
		}
		o.seen[source], total = max(o.seen[source], lines), total+lines
	}
	if total > at.Lines {
		return fmt.Errorf("double count: the words of snapshot %d make %d lines, and it has read %d", at.Snapshot, total, at.Lines)
	}
	if at.TotalWords != at.Lines*uint64(len(moduli)) || whole && (at.Lines != total || at.DistinctWords != distinct || uint64(len(counts)) != distinct) {
		return fmt.Errorf("no true snapshot: the totals are %+v, and its %d rows hold %d lines with %d distinct words", at, len(counts), total, distinct)
	}
	if o.answers++; o.answers > 1 {
		o.longestGap = max(o.longestGap, time.Since(o.lastAnswer))
	}
	o.snapshot, o.lastAnswer = max(o.snapshot, at.Snapshot), time.Now()
	return nil
}

// judgeExport checks the output of `jetcount export` against all text that was made.
func (o *oracle) judgeExport(output string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	rows, words := slices.Collect(strings.Lines(output)), slices.Sorted(maps.Keys(o.totals))
	for i, word := range words[:min(len(words), len(rows))] {
		if want := fmt.Sprintf("%s\t%d\n", word, o.totals[word]); rows[i] != want {
			return fmt.Errorf("row %d of the final export is %q, want %q", i, rows[i], want)
		}
	}
	return unless(len(rows) == len(words), fmt.Sprintf("the final export has %d rows, want %d", len(rows), len(words)))
}
