//go:build !purego

package kernel

import (
	"bytes"
	"slices"
	"testing"
)

// A fuzzer cannot find two words with one hash under a random key, so this test forges them.
func TestWordsWithOneHashStayApart(t *testing.T) {
	if !vectorized {
		t.Skip("this processor does not run the assembly")
	}
	for length := 1; length <= 3*Padding+1; length++ {
		for differing := range length {
			text := slices.Grow(bytes.Repeat([]byte("a"), 2*length), Padding)
			text[length+differing] = 'b'
			spans := []Span{{0, uint32(length)}, {uint32(length), uint32(2 * length)}}
			d := dictFor(text, spans)
			scratch, refs := make([]uint32, 2), make([]uint32, 2)

			d.Intern(text, spans[:1], scratch, refs[:1])
			d.Groups[0].Hashes[0] = d.hash(text[length:])
			d.Intern(text, spans[1:], scratch, refs[1:])
			if refs[0] == refs[1] {
				t.Fatalf("words of %d bytes that differ at %d share an entry", length, differing)
			}
		}
	}
}
