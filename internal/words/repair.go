package words

import (
	"unicode/utf8"

	vectorutf8 "github.com/segmentio/asm/utf8"
)

// repair replaces invalid UTF-8 with U+FFFD as Java's decoder does.
func repair(e *editor, text []byte) []byte {
	if vectorutf8.Valid(text) {
		return text
	}
	e.begin(text)
	for i := 0; i < len(text); {
		if text[i] < utf8.RuneSelf {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			size = malformedLength(text[i:])
			e.replace(i, i+size, string(utf8.RuneError))
		}
		i += size
	}
	return e.finish()
}

// malformedLength returns how many bytes of an invalid sequence make one U+FFFD:
// the longest start of a valid sequence, or one byte. Java departs from the
// Unicode standard in taking an encoded surrogate (ED A0 80) as one unit.
func malformedLength(text []byte) int {
	n := 1
	if text[0] == 0xED {
		for n < min(3, len(text)) && !utf8.RuneStart(text[n]) {
			n++
		}
		return n
	}
	for n < len(text) && !utf8.FullRune(text[:n+1]) {
		n++
	}
	return n
}
