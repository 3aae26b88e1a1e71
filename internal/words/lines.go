package words

import (
	"bytes"
	"iter"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/jetcount/jetcount/internal/kernel"
)

var (
	lineEnds        = setOf("\r\n")
	lineFeeds       = setOf("\n")
	carriageReturns = setOf("\r")
	whitespace      = setOf(whitespaceChars)
	nonASCII        = kernel.NewByteSet(func(b byte) bool { return b >= utf8.RuneSelf })
)

// whitespaceChars are the separators of Java's StringTokenizer.
const whitespaceChars = " \t\n\r\f"

func setOf(members string) *kernel.ByteSet {
	return kernel.NewByteSet(func(b byte) bool { return strings.IndexByte(members, b) >= 0 })
}

func isCRLF(text []byte, at int) bool {
	return text[at] == '\r' && at+1 < len(text) && text[at+1] == '\n'
}

// positions yields the places of a mask's set bits in order.
func positions(mask kernel.Mask) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range mask {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// countLineEnds counts each CR, LF and CRLF once.
func (w *workspace) countLineEnds(block []byte) uint64 {
	count := bytes.Count(block, []byte{'\n'})
	if bytes.IndexByte(block, '\r') >= 0 {
		returns, feeds := carriageReturns.Mark(w.masks[0], block), lineFeeds.Mark(w.masks[1], block)
		w.masks[0], w.masks[1] = returns, feeds
		for i := range len(returns) - 1 {
			count += bits.OnesCount64(returns[i] &^ precedes(feeds, i))
		}
	}
	return uint64(count)
}

// lines returns the lines of block without their ends, reusing spans' memory.
func (w *workspace) lines(spans []kernel.Span, block []byte) []kernel.Span {
	w.masks[0] = lineEnds.Mark(w.masks[0], block)
	spans = spans[:0]
	start := 0
	for end := range positions(w.masks[0]) {
		if end == 0 || !isCRLF(block, end-1) {
			spans = append(spans, spanOf(start, end))
		}
		start = end + 1
	}
	if start < len(block) {
		spans = append(spans, spanOf(start, len(block)))
	}
	return spans
}

// follows returns element i of the mask of the bytes that follow a marked one.
func follows(mask kernel.Mask, i int) uint64 {
	if i == 0 {
		return mask[0] << 1
	}
	return mask[i]<<1 | mask[i-1]>>63
}

// precedes returns element i of the mask of the bytes that precede a marked one.
func precedes(mask kernel.Mask, i int) uint64 {
	return mask[i]>>1 | mask[i+1]<<63
}
