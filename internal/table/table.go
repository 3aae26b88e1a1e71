// Package table counts words in a hash table that holds no pointers and
// allocates nothing per word. Mappers combine in it and reducers keep totals in it.
package table

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/jetcount/jetcount/internal/kernel"
)

const (
	// Block is how many words are looked up together. More hide more memory latency,
	// until what was prefetched for the first is evicted before its turn.
	Block = 256
	// MaxBytes bounds a table's entries, which take 12 bytes beside each word.
	MaxBytes = math.MaxUint32 - 1<<22

	// wordsPerGroup is the load at which the index grows: 9.8 bytes a word, and 14.8 after growing.
	wordsPerGroup = 6.5
	firstGroups   = 64
	// smallGroups is the index size up to which growing fourfold wastes nothing that matters.
	smallGroups = 8 << 10
)

// A Ref is where a word's entry begins among the entries, which lie end to end
// in the order first seen. It never changes, and is never 0.
type Ref = uint32

// Entries reads words and counts. Words alias the table's memory, and are valid
// until it next changes or is released.
type Entries []byte

// Word returns the word at ref.
func (e Entries) Word(ref Ref) []byte { return kernel.Word(e, ref) }

// Count returns the count at ref.
func (e Entries) Count(ref Ref) uint64 { return binary.LittleEndian.Uint64(e[ref:]) }

// All yields every ref and word, in the order first seen.
func (e Entries) All() iter.Seq2[Ref, []byte] {
	return func(yield func(Ref, []byte) bool) {
		for ref := kernel.EntryHeader; ref < len(e); {
			word := e.Word(Ref(ref))
			if !yield(Ref(ref), word) {
				return
			}
			ref += kernel.EntryHeader + len(word)
		}
	}
}

// A Table maps words to 64-bit counts. It is for one goroutine at a time, and must be released.
type Table struct {
	dict    kernel.Dict
	holders *holders
	scratch [2 * Block]uint32
	refs    [Block]Ref
	padded  []byte
	shifted [Block]kernel.Span
}

// New returns an empty table with room for about as many words.
func New(words int) *Table {
	t := &Table{holders: newHolders()}
	t.dict.Groups = kernel.AllocOf[kernel.Group](firstGroups + words/5)
	t.dict.Arena = kernel.Alloc(4 << 10)[:kernel.EntryHeader]
	binary.LittleEndian.PutUint32(t.dict.Arena[8:], math.MaxUint32)
	return t
}

// Release frees the table's memory.
func (t *Table) Release() {
	kernel.FreeOf(t.dict.Groups)
	t.leaveArena()
	t.dict = kernel.Dict{}
}

// Reset empties the table. It keeps the index unless that was mostly empty, since clearing it costs time.
func (t *Table) Reset() {
	if groups := len(t.dict.Groups); groups > 4*firstGroups && t.dict.Words < groups/4 {
		t.Release()
		*t = *New(0)
		return
	}
	t.own()
	clear(t.dict.Groups)
	t.dict.Arena, t.dict.Words = t.dict.Arena[:kernel.EntryHeader], 0
}

// Len returns the number of distinct words.
func (t *Table) Len() int { return t.dict.Words }

// Memory returns the bytes in use.
func (t *Table) Memory() int { return len(t.dict.Arena) + 64*len(t.dict.Groups) }

// Entries returns the table's entries, valid until it next changes.
func (t *Table) Entries() Entries { return t.dict.Arena }

// Find returns the ref of word, or 0, whose count is 0.
func (t *Table) Find(word []byte) Ref { return t.dict.Find(word) }

// CountWords adds 1 for each span. Spans must ascend.
func (t *Table) CountWords(text []byte, spans []kernel.Span) {
	for len(spans) > 0 {
		n := min(len(spans), Block)
		refs := t.Intern(text, spans[:n])
		kernel.Increment(t.dict.Arena, refs)
		spans = spans[n:]
	}
}

// Add adds n to the count at a ref that Intern has just returned, and returns the sum.
func (t *Table) Add(ref Ref, n uint64) uint64 {
	count := t.dict.Arena[ref : ref+8 : ref+8]
	n += binary.LittleEndian.Uint64(count)
	binary.LittleEndian.PutUint64(count, n)
	return n
}

// Intern returns the refs of from 1 to Block words, adding new ones with count 0.
// Spans must ascend. The refs are valid until the next call.
func (t *Table) Intern(text []byte, spans []kernel.Span) []Ref {
	start, end := int(spans[0].Start), int(spans[len(spans)-1].End)
	t.reserve(len(spans), end-start)
	if end+kernel.Padding > cap(text) {
		t.padded = append(append(t.padded[:0], text[start:end]...), make([]byte, kernel.Padding)...)
		for i, span := range spans {
			t.shifted[i] = kernel.Span{Start: span.Start - uint32(start), End: span.End - uint32(start)}
		}
		text, spans = t.padded, t.shifted[:len(spans)]
	}
	t.dict.Intern(text, spans, t.scratch[:], t.refs[:])
	return t.refs[:len(spans)]
}

// reserve makes room for that many new words with that many bytes in all.
func (t *Table) reserve(words, bytes int) {
	t.own()
	if need := len(t.dict.Arena) + words*kernel.EntryHeader + bytes + kernel.Padding; need > cap(t.dict.Arena) {
		t.dict.Arena = kernel.Grow(t.dict.Arena, 2*need)
	}
	if groups := len(t.dict.Groups); float64(t.dict.Words+words) > wordsPerGroup*float64(groups) {
		if groups <= smallGroups {
			t.reindex(4 * groups)
		} else {
			t.reindex(groups + groups/2)
		}
	}
}

// reindex spreads the index over n groups in place, since fresh memory costs more
// than the moves. Homes only rise, so it goes from the last group to the first.
func (t *Table) reindex(n int) {
	old, groups, filled := len(t.dict.Groups), kernel.GrowOf(t.dict.Groups, n), make([]uint8, n)
	t.dict.Groups = groups
	// place puts a slot in the first group from g on that has room, if there is one.
	place := func(g int, hash uint32, ref Ref) bool {
		for ; g < n; g++ {
			if at := filled[g]; at < kernel.GroupSlots {
				groups[g].Hashes[at], groups[g].Refs[at], filled[g] = hash, ref, at+1
				return true
			}
		}
		return false
	}
	var waiting [][2]uint32 // the few whose place is among the groups yet to be moved
	for g := old - 1; g >= 0; g-- {
		moving := groups[g]
		groups[g] = kernel.Group{}
		for slot, hash := range &moving.Hashes {
			if hash == 0 {
				break
			}
			if home := kernel.Home(hash, n); home < g || !place(home, hash, moving.Refs[slot]) {
				waiting = append(waiting, [2]uint32{hash, moving.Refs[slot]})
			}
		}
	}
	for _, slot := range waiting {
		if hash, ref := slot[0], slot[1]; !place(kernel.Home(hash, n), hash, ref) {
			place(0, hash, ref)
		}
	}
}
