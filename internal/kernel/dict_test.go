package kernel

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// dictFor returns an empty Dict for the words at spans. Its index is as small as the
// contract allows, so that probes run long and wrap around.
func dictFor(text []byte, spans []Span) *Dict {
	d := &Dict{Groups: make([]Group, len(spans)/GroupSlots+1), Arena: make([]byte, EntryHeader, (len(spans)+1)*EntryHeader+len(text)+Padding)}
	copy(d.Arena[8:], "\xff\xff\xff\xff")
	return d
}

// internWith interns the words a few at a time, and then all again at once: the assembly
// takes its short path only for a word that an earlier call added.
func internWith(intern func(*Dict, []byte, []Span, []uint32, []uint32), text []byte, spans []Span) (*Dict, []uint32) {
	d := dictFor(text, spans)
	var all []uint32
	for _, block := range append(slices.Collect(slices.Chunk(spans, 3)), spans) {
		refs := make([]uint32, len(block))
		intern(d, text, block, make([]uint32, 2*len(block)), refs)
		all = append(all, refs...)
	}
	return d, all
}

func FuzzInternAgreesWithPureGo(f *testing.F) {
	long := strings.Repeat("0123456789", 7)
	f.Add([]byte("a b a  \x00 \x00\x00 c d e f g h i j k l m n o p q r s"))
	f.Add([]byte(strings.Join([]string{long, long[:32], long[:33], long[:64], long, long[:69] + "x", long[:33]}, " ")))
	f.Add([]byte("a\x00\x00 b c a a\x00")) // the assembly gives words that differ only in final NULs one hash
	f.Fuzz(func(t *testing.T, text []byte) {
		var spans []Span
		start := uint32(0)
		for word := range bytes.SplitSeq(text, []byte(" ")) {
			spans = append(spans, Span{start, start + uint32(len(word))})
			start += uint32(len(word)) + 1
		}
		text = slices.Grow(text, Padding)
		got, gotRefs := internWith((*Dict).Intern, text, spans)
		want, wantRefs := internWith((*Dict).internGo, text, spans)
		if !slices.Equal(gotRefs, wantRefs) || !bytes.Equal(got.Arena, want.Arena) || got.Words != want.Words {
			t.Fatalf("refs %v, want %v", gotRefs, wantRefs)
		}
		for i, span := range spans {
			if ref := got.Find(text[span.Start:span.End]); ref != wantRefs[i] {
				t.Fatalf("Find gives %d for word %d, want %d", ref, i, wantRefs[i])
			}
		}
	})
}
