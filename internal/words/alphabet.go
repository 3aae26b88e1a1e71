package words

import (
	"strings"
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
	leads: kernel.NewByteSet(func(b byte) bool { return 0xC3 <= b && b <= 0xD5 || strings.IndexByte("\xe1\xe2\xea\xef\xf0", b) >= 0 }),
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
	role     role   // for the text rule
}

// An alphabet rewrites characters. It always lower-cases ASCII; for the rest it
// caches describe's answers a page at a time, so a run pays only for its scripts.
type alphabet struct {
	leads    *kernel.ByteSet // the first bytes of the characters worth looking up
	describe func(rune) character
	pages    [(unicode.MaxRune + 1) / pageSize]atomic.Pointer[[pageSize]character]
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

// rewrite returns block in its stored form, in w's memory.
func (a *alphabet) rewrite(w *workspace, block []byte) []byte {
	text := kernel.LowerASCII(withRoom(w.lowered, len(block)), block)
	w.lowered = text
	w.resized.begin(text)
	w.masks[0] = a.leads.Mark(w.masks[0], block)
	composes := false
	for at := range positions(w.masks[0]) {
		r, size := decode(block, at)
		char := a.lookup(r)
		if char.composes {
			composes = true
			// The dot of a decomposed İ goes, as the composed one's does.
			if r == dotAbove && w.resized.byteBefore(at) == 'i' {
				w.resized.replace(at, at+size, "")
			}
		}
		switch {
		case !char.changes:
		case len(char.stored) == size:
			copy(text[at:], char.stored)
		default:
			w.resized.replace(at, at+size, char.stored)
		}
	}
	text = w.resized.finish()
	if composes {
		return compose(w, text)
	}
	return text
}

// decode reads the character at text[at], which is valid UTF-8. Most alphabets
// take two bytes a letter, which need none of utf8.DecodeRune's checks.
func decode(text []byte, at int) (r rune, size int) {
	if lead := text[at]; lead&0xE0 == 0xC0 {
		return rune(lead&0x1F)<<6 | rune(text[at+1]&0x3F), 2
	}
	return utf8.DecodeRune(text[at:])
}

// compose returns text in NFC. ASCII can take part only just before other characters.
func compose(w *workspace, text []byte) []byte {
	w.masks[0] = nonASCII.Mark(w.masks[0], text)
	w.runs = w.masks[0].Runs(w.runs)
	w.composed.begin(text)
	for _, run := range w.runs {
		start, end := max(int(run.Start)-1, 0), int(run.End)
		if norm.NFC.QuickSpan(text[start:end]) == end-start {
			continue
		}
		w.composed.replace(start, end, "")
		for w.normalizer.Init(norm.NFC, text[start:end]); !w.normalizer.Done(); {
			w.composed.edited = append(w.composed.edited, w.normalizer.Next()...)
		}
	}
	return w.composed.finish()
}
