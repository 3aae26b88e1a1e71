package words

import (
	"bytes"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/jetcount/jetcount/internal/kernel"
)

const (
	// blockSize is how much text passes through all the stages at a time. More
	// would push a block and its spans out of the L1 cache; less would spend
	// more of the time on each stage's set-up.
	blockSize = 8 << 10
	// maxEmit is the most words handed over at once, so that dense blocks fit L1 too.
	maxEmit = 2048
	// spareCapacity lets the receiver of words load whole vectors past the last one.
	spareCapacity = 64
)

// A Tally counts what Split saw besides words.
type Tally struct {
	Lines     uint64
	Unmatched uint64   // lines that --match refused
	NoField   uint64   // lines that were not JSON or had none of the fields
	TooLong   uint64   // words over MaxWord and, where lines must be whole, lines over MaxLine
	Counters  []uint64 // in the order of Rules.Counters
}

// Reset zeroes the tally. Counters keeps its length and its memory.
func (t *Tally) Reset() {
	clear(t.Counters)
	*t = Tally{Counters: t.Counters}
}

// A Splitter splits text under one Grammar. It is for one goroutine at a time.
type Splitter struct {
	// Tally accumulates over calls of Split until it is reset.
	Tally Tally

	grammar *Grammar
	work    workspace
	filter  lineFilter
}

// A workspace is the memory that the stages reuse from block to block.
// Each stage that rewrites text has its own buffer, as its input may be another's.
type workspace struct {
	repaired, marked, uncoloured, resized, composed editor
	lowered                                         []byte

	masks       [6]kernel.Mask
	runs, spans []kernel.Span
	normalizer  norm.Iter
}

// NewSplitter returns a Splitter with a zero Tally.
func (g *Grammar) NewSplitter() *Splitter {
	return &Splitter{
		Tally:   Tally{Counters: make([]uint64, len(g.counters))},
		grammar: g,
		filter:  lineFilter{grammar: g},
	}
}

// Split passes the words of text to emit, in order and stop words included.
//
// Text holds whole lines and is not modified. Its end ends the last line,
// unless open says that the line goes on in a later call, which then tallies it.
// The spans given to emit ascend and do not overlap; they and the text they
// point into are valid only during that call.
func (s *Splitter) Split(text []byte, open bool, emit func(text []byte, spans []kernel.Span)) {
	if len(text) > 0 && !open && !lineEnds.Has(text[len(text)-1]) {
		s.Tally.Lines++
	}
	for i, counted := range s.grammar.counters {
		s.Tally.Counters[i] += uint64(bytes.Count(text, counted))
	}
	for len(text) > 0 {
		n := blockLength(text, s.grammar.blockEnds)
		s.Tally.Lines += s.work.countLineEnds(text[:n])
		block, spans := s.splitBlock(text[:n], &s.Tally)
		for part := range slices.Chunk(spans, maxEmit) {
			emit(block, part)
		}
		text = text[n:]
	}
}

// splitBlock applies every rule but the stop list, and tallies what it leaves out.
func (s *Splitter) splitBlock(block []byte, tally *Tally) ([]byte, []kernel.Span) {
	if s.grammar.WholeLines() {
		block = s.filter.apply(&s.work, block, tally)
	} else {
		block = repair(&s.work.repaired, block)
	}
	block, spans := s.grammar.tokenizer.split(&s.work, block)
	if len(block) > MaxWord {
		found := len(spans)
		spans = slices.DeleteFunc(spans, func(word kernel.Span) bool { return word.End-word.Start > MaxWord })
		tally.TooLong += uint64(found - len(spans))
	}
	return block, spans
}

// blockLength returns where text's first block ends: after one of ends, and never inside a CRLF.
func blockLength(text []byte, ends *kernel.ByteSet) int {
	for i := blockSize; i < len(text)-1; i++ {
		if ends.Has(text[i]) && !isCRLF(text, i) {
			return i + 1
		}
	}
	return len(text)
}

// withRoom returns buffer emptied, with room for n bytes and the spare capacity.
func withRoom(buffer []byte, n int) []byte {
	return slices.Grow(buffer[:0], n+spareCapacity)
}

func spanOf(start, end int) kernel.Span {
	return kernel.Span{Start: uint32(start), End: uint32(end)}
}
