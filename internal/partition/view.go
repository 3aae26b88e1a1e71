package partition

import (
	"github.com/jetcount/jetcount/internal/kernel"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/table"
	"github.com/jetcount/jetcount/internal/window"
)

// A View is a partition's share of a listing, frozen so that it can be read
// while counting goes on. It is for one goroutine at a time, except for Memory.
type View struct {
	words   *table.Frozen
	filter  *filter
	byCount bool
	limit   int
	rows    []table.Ref // nil until sorted
}

func (p *Partition) view(q *record.Query, recent window.Range) *View {
	source := p.totals
	if q.Since > 0 {
		sum := recent.Sum()
		source = table.New(len(sum))
		defer source.Release()
		words := p.totals.Entries()
		for _, entry := range sum {
			word := words.Word(entry.Ref)
			source.Add(source.Intern(word, []kernel.Span{{End: uint32(len(word))}})[0], entry.Count)
		}
	}
	return &View{words: source.Freeze(), filter: newFilter(q), byCount: q.ByCount, limit: q.N}
}

// Sorted reports whether Sort has been called.
func (v *View) Sorted() bool { return v.rows != nil }

// Sort selects and orders the rows. It must come before Page.
func (v *View) Sort() {
	v.rows = kernel.AllocOf[table.Ref](v.words.Len + 1)[:0]
	for ref, word := range v.words.All() {
		if v.words.Count(ref) >= v.filter.minCount && v.filter.keepsWord(word) {
			v.rows = append(v.rows, ref)
		}
	}
	v.words.Sort(v.rows, v.byCount)
	if v.limit > 0 {
		v.rows = v.rows[:min(v.limit, len(v.rows))]
	}
}

// Page returns the rows from one on, until they take size bytes. It builds the pairs in buffer.
func (v *View) Page(from, size int, buffer []byte) record.Page {
	const lookAhead = 32
	page, rows, words := record.Page{Pairs: buffer[:0]}, v.rows[min(from, len(v.rows)):], v.words.Entries
	for i, ref := range rows {
		if len(page.Pairs) >= size {
			break
		}
		if i%lookAhead == 0 {
			kernel.Prefetch(words, rows[min(i+lookAhead, len(rows)):min(i+2*lookAhead, len(rows))])
		}
		page.Pairs = record.AppendPair(page.Pairs, words.Word(ref), words.Count(ref))
		page.Rows++
	}
	page.Last = page.Rows == len(rows)
	return page
}

// Memory returns the bytes that the view takes beside its partition, once it is sorted.
func (v *View) Memory() int { return v.words.Memory() + 4*v.words.Len }

// Release frees the view's memory.
func (v *View) Release() {
	v.words.Release()
	kernel.FreeOf(v.rows)
}
