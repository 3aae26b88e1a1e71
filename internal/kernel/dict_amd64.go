//go:build !purego

package kernel

import "math/rand/v2"

// hashKeys are two random AES round keys.
var hashKeys = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()} //nolint:unused // the assembly reads it

// hashAVX2 hashes each word and prefetches its home group.
//
//go:noescape
func hashAVX2(d *Dict, text []byte, spans []Span, hashes []uint32)

// guessAVX2 finds each hash's likely entry, or 0, and prefetches it.
//
//go:noescape
func guessAVX2(d *Dict, hashes, refs []uint32)

// checkAVX2 lists in doubts the words whose guess it cannot confirm, and returns how many
// those are. It does not branch, since no processor can predict which words are new.
//
//go:noescape
func checkAVX2(d *Dict, text []byte, spans []Span, refs, doubts []uint32) int

// resolveAVX2 probes for the words in doubts, and inserts those that are new.
//
//go:noescape
func resolveAVX2(d *Dict, text []byte, spans []Span, hashes, refs, doubts []uint32)

// Increment adds 1 to the count of the entry at each of refs.
//
//go:noescape
func Increment(arena []byte, refs []uint32)

// Prefetch starts to load the arena entries at refs.
//
//go:noescape
func Prefetch(arena []byte, refs []uint32)

// Each pass covers the whole block before the next begins, so that no word waits for memory alone.
func (d *Dict) intern(text []byte, spans []Span, scratch, refs []uint32) {
	hashes, doubts := scratch[:len(spans)], scratch[len(spans):]
	if !vectorized {
		d.internGo(text, spans, hashes, refs)
		return
	}
	hashAVX2(d, text, spans, hashes)
	guessAVX2(d, hashes, refs)
	if n := checkAVX2(d, text, spans, refs, doubts); n > 0 {
		resolveAVX2(d, text, spans, hashes, refs, doubts[:n])
	}
}

func (d *Dict) hash(word []byte) uint32 {
	if !vectorized {
		return hashGo(word)
	}
	var hash [1]uint32
	padded := append(make([]byte, 0, 2*Padding), word...)
	hashAVX2(d, append(padded, make([]byte, Padding)...), []Span{{0, uint32(len(word))}}, hash[:])
	return hash[0]
}
