package words

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/jetcount/jetcount/internal/kernel"
)

const (
	pageSize = 128
	dotAbove = '\u0307'
)

// lowerCase is --lower: Unicode's one-to-one mapping, which needs no context.
var lowerCase = &alphabet{
	// No character with a case starts with another byte; this skips most of Asia's scripts.
	leads: kernel.NewByteSet(func(b byte) bool {
		return 0xC3 <= b && b <= 0xD5 || strings.IndexByte("\xe1\xe2\xea\xef\xf0", b) >= 0
	}),
	describe: func(r rune) character {
		return character{stored: string(unicode.ToLower(r))}
	},
}

var multibyteLeads = kernel.NewByteSet(func(b byte) bool { return 0xC2 <= b && b <= 0xF4 })

// A character is what a rule knows about one code point.
type character struct {
	stored   string // what it is rewritten to; may be empty or several characters
	changes  bool   // stored is not the character itself
	composes bool   // NFC may merge or reorder stored with what precedes it
	inert    bool   // NFC never merges or reorders it with what follows
	role     role   // for the text rule
}

// An alphabet rewrites characters. It always lower-cases ASCII; for the rest it
// caches describe's answers a page at a time, so a run pays only for its scripts.
type alphabet struct {
	leads    *kernel.ByteSet // the first bytes of the characters worth looking up
	describe func(rune) character
	pages    [(unicode.MaxRune + 1) / pageSize]atomic.Pointer[[pageSize]character]

	pairs       [0x800]uint16 // stored's bytes by code point, or 0 to look it up
	pairsFilled sync.Once
}

func (a *alphabet) lookup(r rune) *character {
	page := a.pages[uint32(r)/pageSize].Load()
	if page == nil {
		page = a.fillPage(r)
	}
	return &page[uint32(r)%pageSize]
}

// fillPage may race with itself: both goroutines store the same answers.
func (a *alphabet) fillPage(member rune) *[pageSize]character {
	page := new([pageSize]character)
	for i := range page {
		r := member&^(pageSize-1) + rune(i)
		page[i] = a.describe(r)
		page[i].changes = page[i].stored != string(r)
	}
	a.pages[member/pageSize].Store(page)
	return page
}

// fillPairs tabulates the two-byte characters that stay two bytes long.
func (a *alphabet) fillPairs() {
	for r := rune(utf8.RuneSelf); int(r) < len(a.pairs); r++ {
		if char := a.lookup(r); len(char.stored) == 2 && !char.composes {
			a.pairs[r] = binary.LittleEndian.Uint16([]byte(char.stored))
		}
	}
}

// rewrite returns block in its stored form, in w's memory.
func (a *alphabet) rewrite(w *workspace, block []byte) []byte {
	text := kernel.LowerASCII(withRoom(w.lowered, len(block)), block)
	w.lowered = text
	w.masks[0] = a.leads.Mark(w.masks[0], block)
	a.rewritePairs(text, block, w.masks[0])

	w.resized.begin(text)
	composes := false
	for at := range positions(w.masks[0]) {
		r, size := decode(block, at)
		char := a.lookup(r)
		composes = composes || char.composes
		switch {
		case r == dotAbove && char.composes && w.resized.byteBefore(at) == 'i':
			// The dot of a decomposed İ goes, as the composed one's does.
			w.resized.replace(at, at+size, "")
		case !char.changes:
		case len(char.stored) == size:
			copy(text[at:], char.stored)
		default:
			w.resized.replace(at, at+size, char.stored)
		}
	}
	text = w.resized.finish()
	if composes {
		return a.compose(w, text)
	}
	return text
}

// rewritePairs writes the characters that are in the pairs table to text, and
// takes them out of leads. That is nearly all of Latin, Greek and Cyrillic text.
func (a *alphabet) rewritePairs(text, block []byte, leads kernel.Mask) {
	for i, word := range leads {
		if word == 0 {
			continue
		}
		a.pairsFilled.Do(a.fillPairs)
		var left uint64
		for ; word != 0; word &= word - 1 {
			at := i*64 + bits.TrailingZeros64(word)
			raw := binary.LittleEndian.Uint16(block[at : at+2])
			if pair := a.pairs[raw&0x1F<<6|raw>>8&0x3F]; raw&0x20 == 0 && pair != 0 {
				binary.LittleEndian.PutUint16(text[at:at+2], pair)
			} else {
				left |= word & -word
			}
		}
		leads[i] = left
	}
}

// decode reads the character at text[at]. The text is known to be valid, so the
// common lengths need none of utf8.DecodeRune's checks.
func decode(text []byte, at int) (r rune, size int) {
	switch lead := rune(text[at]); {
	case lead < utf8.RuneSelf:
		return lead, 1
	case lead < 0xE0:
		return lead&0x1F<<6 | rune(text[at+1]&0x3F), 2
	case lead < 0xF0:
		return lead&0x0F<<12 | rune(text[at+1]&0x3F)<<6 | rune(text[at+2]&0x3F), 3
	}
	return utf8.DecodeRune(text[at:])
}

// compose returns text in NFC. ASCII can take part only just before other characters.
func (a *alphabet) compose(w *workspace, text []byte) []byte {
	w.masks[0] = nonASCII.Mark(w.masks[0], text)
	w.runs = w.masks[0].Runs(w.runs)
	w.composed.begin(text)
	for _, run := range w.runs {
		start, end := max(int(run.Start)-1, 0), int(run.End)
		if a.isComposed(text[start:end]) {
			continue
		}
		w.composed.replace(start, end, "")
		for w.normalizer.Init(norm.NFC, text[start:end]); !w.normalizer.Done(); {
			w.composed.edited = append(w.composed.edited, w.normalizer.Next()...)
		}
	}
	return w.composed.finish()
}

// isComposed is a quick test that may say no wrongly. Indic scripts are full of
// marks, but nearly all follow a letter that nothing merges with.
func (a *alphabet) isComposed(run []byte) bool {
	afterInert := true
	for at := 0; at < len(run); {
		r, size := decode(run, at)
		char := a.lookup(r)
		if char.composes && !afterInert {
			return norm.NFC.QuickSpan(run) == len(run)
		}
		afterInert, at = char.inert, at+size
	}
	return true
}
