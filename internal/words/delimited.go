package words

import (
	"bytes"
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jetcount/jetcount/internal/kernel"
)

// standIn replaces the delimiters that a byte mask cannot find: those of several
// bytes, and letters that --lower would change or create. Valid UTF-8 never holds it.
const standIn = "\xff"

// delimited splits on a set of characters: whitespace, or those of --delimiter.
type delimited struct {
	wordBytes  *kernel.ByteSet
	separators *kernel.ByteSet // the ASCII delimiters and the line ends
	replaced   [][]byte        // the delimiters that need the stand-in
	leads      *kernel.ByteSet // their first bytes
	keepEmpty  bool
	alphabet   *alphabet
}

func newDelimited(rules Rules) *delimited {
	d := &delimited{keepEmpty: rules.KeepEmpty}
	if rules.Lower {
		d.alphabet = lowerCase
	}
	var ascii, direct, leads string
	for _, r := range cmp.Or(rules.Delimiter, whitespaceChars) + "\r\n" {
		char := string(r)
		if r < utf8.RuneSelf {
			ascii += char
		}
		if r >= utf8.RuneSelf || rules.Lower && unicode.IsLetter(r) {
			d.replaced = append(d.replaced, []byte(char))
			leads += char[:1]
		} else {
			direct += char
		}
	}
	d.separators, d.leads = setOf(ascii), setOf(leads)
	d.wordBytes = kernel.NewByteSet(func(b byte) bool { return strings.IndexByte(direct+standIn, b) < 0 })
	return d
}

func (d *delimited) breaks() *kernel.ByteSet { return d.separators }
func (d *delimited) letters() *alphabet      { return d.alphabet }
func (d *delimited) drops() string           { return "finds no word in it" }

func (d *delimited) split(w *workspace, block []byte) ([]byte, []kernel.Span) {
	if len(d.replaced) > 0 {
		block = d.replaceDelimiters(w, block)
	}
	if d.alphabet != nil {
		block = d.alphabet.rewrite(w, block)
	}
	w.masks[0] = d.wordBytes.Mark(w.masks[0], block)
	w.runs = w.masks[0].Runs(w.runs)
	if !d.keepEmpty {
		return block, w.runs
	}
	w.spans = w.spans[:0]
	gap := 0
	for _, word := range w.runs {
		w.spans = append(appendEmpty(w.spans, block, gap, int(word.Start)), word)
		gap = int(word.End)
	}
	w.spans = appendEmpty(w.spans, block, gap, len(block))
	return block, w.spans
}

func (d *delimited) replaceDelimiters(w *workspace, block []byte) []byte {
	w.marked.begin(block)
	w.masks[0] = d.leads.Mark(w.masks[0], block)
	for at := range positions(w.masks[0]) {
		for _, delimiter := range d.replaced {
			if bytes.HasPrefix(block[at:], delimiter) {
				w.marked.replace(at, at+len(delimiter), standIn)
				break
			}
		}
	}
	return w.marked.finish()
}

// appendEmpty appends the empty fields in block[start:end], a gap between
// words. As in Java's split, an empty line has one, and a line's trailing ones
// are dropped.
func appendEmpty(spans []kernel.Span, block []byte, start, end int) []kernel.Span {
	field := start // where the first field that may be empty begins
	if start > 0 {
		field++
	}
	for at := start; at < end; at++ {
		if !lineEnds.Has(block[at]) {
			continue
		}
		if at == 0 || lineEnds.Has(block[at-1]) && !isCRLF(block, at-1) {
			spans = append(spans, spanOf(at, at))
		}
		field = at + 1
	}
	for ; field < end && end < len(block); field++ {
		spans = append(spans, spanOf(field, field))
	}
	return spans
}

func (d *delimited) separates(text []byte, n int) bool {
	return d.trailingDelimiter(text[:n]) > 0
}

// trailingDelimiter returns the length of the delimiter that text ends with, or 0.
func (d *delimited) trailingDelimiter(text []byte) int {
	if len(text) > 0 && d.separators.Has(text[len(text)-1]) {
		return 1
	}
	for _, delimiter := range d.replaced {
		if bytes.HasSuffix(text, delimiter) {
			return len(delimiter)
		}
	}
	return 0
}

// keepsEmptyFields reports whether a cut after a delimiter, at n, leaves the
// empty fields as they were: none may become trailing, and no empty line may appear.
func (d *delimited) keepsEmptyFields(text []byte, n int) bool {
	before := text[:n-d.trailingDelimiter(text[:n])]
	if len(before) == 0 || d.trailingDelimiter(before) > 0 || lineEnds.Has(text[n]) {
		return false
	}
	// An invalid byte is a delimiter too if U+FFFD is one.
	last, _ := utf8.DecodeLastRune(before)
	return d.trailingDelimiter([]byte(string(last))) == 0
}
