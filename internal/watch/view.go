package watch

import (
	"slices"
	"time"

	"github.com/jetcount/jetcount/client"
)

const (
	// rateSamples is how many answers a rate is averaged over. Fewer would flicker.
	rateSamples = 6
	// keptSamples feed the chart of the rate.
	keptSamples = 64
)

// A view is what is known and chosen. It has no clock and does no I/O.
type view struct {
	config  Config
	color   bool
	windows []client.Duration // 0, for all time, comes first
	chosen  int

	latest   answer    // the newest good one for the chosen window; its counts may be nil
	answered time.Time // when the newest good one came, for any window
	failure  error     // since then
	samples  []sample  // oldest first
}

type sample struct {
	at    time.Time
	lines uint64
	// counts are the shown words' in a window that began at from.
	counts map[string]uint64
	from   time.Time
}

func newView(config Config, color bool) *view {
	const minute = client.Duration(time.Minute)
	windows := []client.Duration{0, minute, 5 * minute, 15 * minute, 60 * minute, config.Request.Since}
	slices.Sort(windows)
	windows = slices.Compact(windows)
	return &view{config: config, color: color, windows: windows, chosen: slices.Index(windows, config.Request.Since)}
}

func (v *view) since() client.Duration { return v.windows[v.chosen] }

func (v *view) shown() Shown { return Shown{v.since(), v.latest.counts} }

// press reports whether a key chose another window.
func (v *view) press(key string) bool {
	before, n := v.chosen, len(v.windows)
	switch key {
	case "\t", "w", "l", "\x1b[C", "\x1bOC":
		v.chosen = (v.chosen + 1) % n
	case "\x1b[Z", "h", "\x1b[D", "\x1bOD":
		v.chosen = (v.chosen + n - 1) % n
	default:
		if number := int(key[0]) - '1'; number >= 0 && number < n {
			v.chosen = number
		}
	}
	if v.chosen != before {
		v.latest, v.failure = answer{}, nil
	}
	return v.chosen != before
}

func (v *view) update(a answer) {
	if a.since != v.since() {
		return
	}
	if v.failure = a.err; a.err != nil {
		return
	}
	v.latest, v.answered = a, a.at
	s := sample{at: a.at, lines: a.counts.Lines, counts: map[string]uint64{}}
	if a.counts.Window != nil {
		s.from = a.counts.Window.From
	}
	for _, row := range a.counts.Words {
		s.counts[row.Word] = row.Count
	}
	v.samples = append(v.samples[max(0, len(v.samples)-keptSamples+1):], s)
}

func perSecond(older, newer uint64, elapsed time.Duration) float64 {
	if newer <= older || elapsed <= 0 {
		return 0
	}
	return float64(newer-older) / elapsed.Seconds()
}

// lineRates returns the lines per second at each sample but the first.
func (v *view) lineRates() []float64 {
	var rates []float64
	for i := 1; i < len(v.samples); i++ {
		older, newer := v.samples[max(0, i-rateSamples)], v.samples[i]
		rates = append(rates, perSecond(older.lines, newer.lines, newer.at.Sub(older.at)))
	}
	return rates
}

// wordRate returns how fast a word comes now. Only counts that start at the same time can be compared.
func (v *view) wordRate(word string) float64 {
	recent := v.samples[max(0, len(v.samples)-1-rateSamples):]
	newer := recent[len(recent)-1]
	for _, older := range recent {
		if count, shown := older.counts[word]; shown && older.from.Equal(newer.from) {
			return perSecond(count, newer.counts[word], newer.at.Sub(older.at))
		}
	}
	return 0
}
