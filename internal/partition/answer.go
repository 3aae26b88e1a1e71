package partition

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/table"
	"github.com/jetcount/jetcount/internal/window"
)

// A filter is the listing flags of a query.
type filter struct {
	prefix   []byte
	exclude  map[string]bool
	minCount uint64
}

func newFilter(q *record.Query) *filter {
	f := &filter{prefix: []byte(q.Prefix), exclude: map[string]bool{}, minCount: q.MinCount}
	for _, word := range q.Exclude {
		f.exclude[word] = true
	}
	return f
}

func (f *filter) keepsWord(word []byte) bool {
	return (len(f.prefix) == 0 || bytes.HasPrefix(word, f.prefix)) && (len(f.exclude) == 0 || !f.exclude[string(word)])
}

func (f *filter) entries(words table.Entries) func(window.Entry) bool {
	return func(e window.Entry) bool { return e.Count >= f.minCount && f.keepsWord(words.Word(e.Ref)) }
}

// Answer answers a query whose barrier was stored at now. For AskView it also
// returns the view, which the caller must release.
func (p *Partition) Answer(q *record.Query, now time.Time) (record.Result, *View) {
	result := record.Result{Partition: p.Number, Distinct: uint64(p.totals.Len())}
	var (
		period window.Period
		recent window.Range
	)
	if q.Since > 0 {
		p.settle()
		period = p.Calendar.Window(now, q.Since)
		// A lane's clock may be ahead of the ledger's, so the window has no end.
		recent = p.buckets.Between(window.Minute(period.From), math.MaxInt64)
		for _, bucket := range recent {
			result.WindowLines += bucket.Lines
			result.WindowWords += bucket.Words
		}
	}
	switch q.Ask {
	case record.AskTotals:
	case record.AskGet:
		result.Rows = p.get(q, recent)
	case record.AskTop:
		result.Rows = p.top(q, recent)
	case record.AskView:
		return result, p.view(q, recent)
	case record.AskTrending:
		result.Rows = p.trending(q, period, recent)
	case record.AskHistory:
		result.Rows, result.Points = p.history(q.Words[0], recent)
	}
	return result, nil
}

// find returns the ref of a word, or 0.
func (p *Partition) find(word string) table.Ref {
	if record.PartitionOf([]byte(word), p.Partitions) != p.Number {
		return 0
	}
	return p.totals.Find([]byte(word))
}

func (p *Partition) get(q *record.Query, recent window.Range) (rows []record.Row) {
	for _, word := range q.Words {
		switch ref := p.find(word); {
		case ref == 0:
		case q.Since > 0:
			rows = append(rows, record.Row{Word: word, Count: recent.Count(ref)})
		default:
			rows = append(rows, record.Row{Word: word, Count: p.totals.Entries().Count(ref)})
		}
	}
	return rows
}

func (p *Partition) top(q *record.Query, recent window.Range) []record.Row {
	words, n := p.totals.Entries(), min(max(q.N, 1), MaxTop)
	var chosen []window.Entry
	if q.Since > 0 {
		chosen = best(words, slices.Values(recent.Sum()), n, newFilter(q).entries(words))
	} else {
		chosen = p.leaders.top(words, n, newFilter(q))
	}
	rows := make([]record.Row, len(chosen))
	for i, entry := range chosen {
		rows[i] = record.Row{Word: string(words.Word(entry.Ref)), Count: entry.Count}
	}
	return rows
}

func (p *Partition) history(word string, recent window.Range) (total []record.Row, points []record.Point) {
	ref := p.find(word)
	if ref == 0 {
		return nil, nil
	}
	for _, bucket := range recent {
		if count := bucket.Count(ref); count > 0 {
			points = append(points, record.Point{Minute: bucket.Minute, Count: count})
		}
	}
	return []record.Row{{Word: word, Count: p.totals.Entries().Count(ref)}}, points
}

func (p *Partition) trending(q *record.Query, period window.Period, recent window.Range) []record.Row {
	baseline, usable := p.Calendar.Baseline(period, q.Baseline)
	if !usable {
		return nil
	}
	comparison, f := window.Compare(period, baseline, q.MinCount), newFilter(q)
	now, before := recent.Sum(), p.buckets.Between(window.Minute(baseline.From), window.Minute(baseline.To)).Sum()
	var rows []record.Row
	for len(now) > 0 || len(before) > 0 {
		var row record.Row
		ref := min(firstRef(now), firstRef(before))
		if firstRef(now) == ref {
			row.Count, now = now[0].Count, now[1:]
		}
		if firstRef(before) == ref {
			row.Before, before = before[0].Count, before[1:]
		}
		if comparison.Score(row.Count, row.Before) == 0 {
			continue
		}
		if word := p.totals.Entries().Word(ref); f.keepsWord(word) {
			row.Word = string(word)
			rows = append(rows, row)
		}
	}
	increases, decreases := comparison.Strongest(rows, q.N)
	return slices.Concat(slices.Concat(increases, decreases)...)
}

func firstRef(entries []window.Entry) table.Ref {
	if len(entries) == 0 {
		return math.MaxUint32
	}
	return entries[0].Ref
}
