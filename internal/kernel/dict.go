package kernel

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

const (
	// GroupSlots is how many words a Group holds.
	GroupSlots = 8
	// EntryHeader is the size of what precedes a word in the arena: its 64-bit
	// count and its 32-bit length, both little-endian.
	EntryHeader = 12
	// Padding is how far past a word the vector routines may read, and in the arena write.
	Padding = 32
)

// A Group is one cache line of a hash index. Its slots fill in order.
type Group struct {
	Hashes [GroupSlots]uint32 // 0 in an empty slot
	Refs   [GroupSlots]uint32 // where each word's entry begins in the arena
}

// A Dict is a pointer-free set of words: entries end to end in an arena, and an
// index that is probed group after group. Its owner provides the memory.
// The assembly depends on the order of the fields.
type Dict struct {
	Groups []Group
	Arena  []byte // begins with an entry that is no word's, so that 0 is no ref
	Words  int
}

// Home returns the first group to probe for a hash. It rises with the hash, so
// an index can be rebuilt in one sequential pass.
func Home(hash uint32, groups int) int { return int(uint64(hash) * uint64(groups) >> 32) }

// Word returns the word whose entry is at ref.
func Word(arena []byte, ref uint32) []byte {
	entry := arena[ref:]
	return entry[EntryHeader : EntryHeader+binary.LittleEndian.Uint32(entry[8:])]
}

// Intern sets refs[i] to the entry of the word at spans[i], and gives a new word
// an entry with count 0. It needs two values of scratch for each word.
//
// The caller guarantees that Padding bytes after each word lie within text's
// capacity, that the index has more empty slots than there are spans, and that
// the arena's capacity holds every word as a new entry, and Padding more.
func (d *Dict) Intern(text []byte, spans []Span, scratch, refs []uint32) {
	if len(spans) > 0 {
		d.intern(text, spans, scratch[:2*len(spans)], refs[:len(spans)])
	}
}

// Find returns the ref of word, or 0.
func (d *Dict) Find(word []byte) uint32 {
	group, slot := d.probe(word, d.hash(word))
	return group.Refs[slot]
}

// seed is random, so that no input can be built to collide.
var seed = maphash.MakeSeed()

func hashGo(word []byte) uint32 { return uint32(maphash.Bytes(seed, word)) | 1 }

func (d *Dict) internGo(text []byte, spans []Span, hashes, refs []uint32) {
	// Touching the groups first lets their cache misses overlap.
	for i, span := range spans {
		hashes[i] = hashGo(text[span.Start:span.End])
	}
	for i, hash := range hashes[:len(spans)] {
		refs[i] = d.Groups[Home(hash, len(d.Groups))].Refs[0]
	}
	for i, span := range spans {
		word := text[span.Start:span.End]
		group, slot := d.probe(word, hashes[i])
		if group.Hashes[slot] == 0 {
			group.Hashes[slot], group.Refs[slot] = hashes[i], uint32(len(d.Arena))
			d.Arena = binary.LittleEndian.AppendUint64(d.Arena, 0)
			d.Arena = binary.LittleEndian.AppendUint32(d.Arena, uint32(len(word)))
			d.Arena = append(d.Arena, word...)
			d.Words++
		}
		refs[i] = group.Refs[slot]
	}
}

// probe returns the slot that holds word, or the empty one where it belongs.
func (d *Dict) probe(word []byte, hash uint32) (*Group, int) {
	for g := Home(hash, len(d.Groups)); ; g = (g + 1) % len(d.Groups) {
		group := &d.Groups[g]
		for slot, held := range &group.Hashes {
			if held == 0 || held == hash && bytes.Equal(Word(d.Arena, group.Refs[slot]), word) {
				return group, slot
			}
		}
	}
}
