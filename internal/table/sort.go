package table

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/jetcount/jetcount/internal/kernel"
)

const (
	// keyBytes of a word go into a key. Its last byte says how many were left, up
	// to keyBytes+1, so that a word sorts before its extensions even if they are NULs.
	keyBytes = 7
	// insertionLimit is the size up to which a radix pass costs more than it saves.
	insertionLimit = 32
	// countDepth stands for the level above the words' bytes, where the key is the count.
	countDepth = -keyBytes
)

// Sort orders refs by word or, if byCount, by falling count and then by word.
// It is fastest when they come in ascending order.
func (e Entries) Sort(refs []Ref, byCount bool) {
	if len(refs) < 2 {
		return
	}
	keys, spare := kernel.AllocOf[uint64](2*len(refs)), kernel.AllocOf[Ref](len(refs))
	defer kernel.FreeOf(keys)
	defer kernel.FreeOf(spare)
	depth := 0
	if byCount {
		depth = countDepth
	}
	e.sortFrom(items{keys[:len(refs)], refs}, items{keys[len(refs):], spare}, depth)
}

// items are refs beside the part of their sort keys that is being looked at.
type items struct {
	keys []uint64
	refs []Ref
}

func (s items) slice(from, to int) items { return items{s.keys[from:to], s.refs[from:to]} }

// sortFrom sorts items whose words agree in their first depth bytes: by the next
// key, and then each run of equal keys by the key after that.
func (e Entries) sortFrom(s, spare items, depth int) {
	for e.loadKeys(s, depth) {
		depth += keyBytes
	}
	radixSort(s, spare, false)
	for from := 0; from < len(s.keys); {
		to := from + 1
		for to < len(s.keys) && s.keys[to] == s.keys[from] {
			to++
		}
		if to-from > 1 {
			e.sortFrom(s.slice(from, to), spare.slice(from, to), depth+keyBytes)
		}
		from = to
	}
}

// loadKeys sets the keys for a depth, and reports whether they are all the same.
func (e Entries) loadKeys(s items, depth int) (same bool) {
	var differing uint64
	keys := s.keys[:len(s.refs)]
	for i, ref := range s.refs {
		if depth == countDepth {
			keys[i] = ^e.Count(ref)
		} else {
			// The arena's padding makes it safe to load past a word's end.
			rest := e.Word(ref)[depth:]
			left := uint(min(len(rest), keyBytes+1))
			keys[i] = binary.BigEndian.Uint64(rest[:8])&^(math.MaxUint64>>(8*min(left, keyBytes))) | uint64(left)
		}
		differing |= keys[i] ^ keys[0]
	}
	return differing == 0
}

// radixSort sorts s by key, most significant bits first, and leaves the result
// in s or, if move, in spare. Each pass takes the highest 8 bits that differ.
func radixSort(s, spare items, move bool) {
	home := s
	if move {
		home = spare
	}
	// Times and serial numbers are first seen nearly in order.
	if len(s.keys) <= insertionLimit || slices.IsSorted(s.keys) {
		insertionSort(s, home)
		return
	}
	inAll, inAny := uint64(math.MaxUint64), uint64(0)
	for _, key := range s.keys {
		inAll, inAny = inAll&key, inAny|key
	}
	shift := uint(max(bits.Len64(inAll^inAny)-8, 0))
	var ends [256]uint32
	used := ends[uint8(inAll>>shift) : int(uint8(inAny>>shift))+1]
	if largest := distribute(s, spare, shift, &ends, used); largest <= insertionLimit {
		insertionSort(spare, home) // no item has far to go
		return
	}
	from := 0
	for _, end := range used {
		if to := int(end); to > from {
			radixSort(spare.slice(from, to), s.slice(from, to), !move)
			from = to
		}
	}
}

// distribute moves items into buckets by the 8 bits at shift, leaves where each ends in ends,
// and returns the size of the largest. used is the part of ends that those bits can name.
func distribute(from, to items, shift uint, ends *[256]uint32, used []uint32) (largest uint32) {
	for _, key := range from.keys {
		ends[uint8(key>>(shift&63))]++
	}
	var sum uint32
	for i, n := range used {
		used[i], sum, largest = sum, sum+n, max(largest, n)
	}
	refs, toKeys, toRefs := from.refs[:len(from.keys)], to.keys, to.refs[:len(to.keys)]
	for i, key := range from.keys {
		digit := uint8(key >> (shift & 63))
		at := ends[digit]
		toKeys[at], toRefs[at], ends[digit] = key, refs[i], at+1
	}
	return largest
}

// insertionSort sorts from into to, which may be the same.
func insertionSort(from, to items) {
	keys, refs := to.keys[:len(from.keys)], to.refs[:len(from.keys)]
	for i, key := range from.keys {
		ref := from.refs[i]
		for ; i > 0 && keys[i-1] > key; i-- {
			keys[i], refs[i] = keys[i-1], refs[i-1]
		}
		keys[i], refs[i] = key, ref
	}
}
