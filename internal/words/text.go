package words

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	uax29 "github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/jetcount/jetcount/internal/kernel"
)

// A role is the part that a character plays in UAX #29, where it is a simple one.
type role uint8

const (
	other    role = iota // left to the segmenter
	joining              // a letter or digit that joins its like on both sides
	attached             // a mark that belongs to the character before it
	alone                // a letter that is a word by itself, as in Chinese
	apart                // punctuation or a symbol that joins nothing
)

// zeroWidthJoiner is the one mark that also binds the character after it.
const zeroWidthJoiner = '\u200D'

// The ASCII classes of UAX #29, after lower-casing.
var (
	asciiLetters  = kernel.NewByteSet(isLetter)
	asciiDigits   = kernel.NewByteSet(isDigit)
	withinLetters = setOf(".':")
	withinDigits  = setOf(".',;")
	// The double quote joins only Hebrew letters.
	withinOthers = setOf(`.':,;"`)
	// irregular bytes make a run of word bytes need a closer look.
	irregular = kernel.NewByteSet(func(b byte) bool { return b == '_' || b >= utf8.RuneSelf })
)

func isLetter(b byte) bool { return b-'a' < 26 }
func isDigit(b byte) bool  { return b-'0' < 10 }

var foldedCase = &alphabet{leads: multibyteLeads, describe: func(r rune) character {
	stored := fold(r)
	return character{
		stored: stored,
		// NFC breaks up runs of over 30 marks, and counts them as NFKC would.
		composes: stored != "" && !norm.NFKC.PropertiesString(stored).BoundaryBefore(),
		inert:    norm.NFC.PropertiesString(string(r)).BoundaryAfter(),
		role:     roleOf(r),
	}
}}

// fold is Unicode's full case folding, plus the changes that make words which
// look alike count alike.
func fold(r rune) string {
	switch {
	case r == 'İ':
		return "i"
	case r == '’':
		return "'"
	case r == '\u202F': // UAX #29 lets the narrow no-break space join words.
		return " "
	case r == '\u00AD', r == '\u2060', r == '\uFEFF', unicode.Is(unicode.Bidi_Control, r):
		return ""
	case unicode.Is(unicode.Cherokee, r): // Unicode folds it upwards; x/text swaps its case.
		return string(unicode.ToUpper(r))
	}
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(string(r))))
}

// roleOf asks the segmenter, whose tables are not exported.
func roleOf(r rune) role {
	whole := func(text string) bool { return uax29.FromString(text).First() == text }
	char := string(r)
	switch {
	case whole("!" + char):
		return attached
	case isWordRune(r) && whole(char+"a") && whole("a"+char):
		return joining
	case whole(char+char) || whole("a"+char) || whole("a"+char+"a") || whole("1"+char+"1") || whole("א"+char+"א"):
		return other
	case isWordRune(r):
		return alone
	}
	return apart
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// textTokenizer is --words text. Bit masks apply UAX #29 to ASCII; the segmenter
// sees only the runs of word bytes that hold something more intricate.
type textTokenizer struct{}

func (textTokenizer) breaks() *kernel.ByteSet { return whitespace }
func (textTokenizer) letters() *alphabet      { return foldedCase }
func (textTokenizer) drops() string           { return "drops punctuation and symbols" }

func (textTokenizer) split(w *workspace, block []byte) ([]byte, []kernel.Span) {
	text := foldedCase.rewrite(w, block)
	for i, set := range [...]*kernel.ByteSet{asciiLetters, asciiDigits, irregular, withinLetters, withinDigits, withinOthers} {
		w.masks[i] = set.Mark(w.masks[i], text)
	}
	letters, digits, irregulars := w.masks[0], w.masks[1], w.masks[2]
	inLetters, inDigits, inOthers := w.masks[3], w.masks[4], w.masks[5]

	inWord := inOthers // each element is read before it is overwritten
	var seenIrregular uint64
	for i := range len(inWord) - 1 {
		inWord[i] = letters[i] | digits[i] | irregulars[i] |
			inLetters[i]&follows(letters, i)&precedes(letters, i) |
			inDigits[i]&follows(digits, i)&precedes(digits, i) |
			inOthers[i]&(follows(irregulars, i)|precedes(irregulars, i))
		seenIrregular |= irregulars[i]
	}
	w.runs = inWord.Runs(w.runs)
	if seenIrregular == 0 {
		return text, w.runs
	}

	spans := w.spans[:0]
	for _, run := range w.runs {
		if irregulars.Bits(run) == 0 && run.End-run.Start <= 64 {
			spans = append(spans, run)
		} else {
			spans = appendSegments(spans, text, int(run.Start), int(run.End))
		}
	}
	w.spans = spans
	return text, spans
}

// appendSegments appends the words in text[start:end].
func appendSegments(spans []kernel.Span, text []byte, start, end int) []kernel.Span {
	for start < end {
		n, isWord := simpleSegment(text[start:end])
		if n == 0 {
			n = segmentLength(text[start:end])
			isWord = bytes.ContainsFunc(text[start:start+n], isWordRune)
		}
		if isWord {
			spans = append(spans, spanOf(start, start+n))
		}
		start += n
	}
	return spans
}

// simpleSegment measures the first segment of a run if roles alone decide it, else returns 0.
func simpleSegment(run []byte) (n int, isWord bool) {
	r, n := decode(run, 0)
	first := foldedCase.lookup(r).role
	if n == len(run) {
		return n, isWordRune(r)
	}
	if first == other || first == attached {
		return 0, false
	}
	for n < len(run) {
		r, size := decode(run, n)
		switch role := foldedCase.lookup(r).role; {
		case role == joining && first == joining, role == attached && first != apart && r != zeroWidthJoiner:
			n += size
		case role == attached:
			return 0, false
		case role == other && first == joining && (n+1 < len(run) || r == '_' || r == '\''):
			return 0, false // It may join what follows, or end a word.
		default:
			return n, first != apart
		}
	}
	return n, true
}

func segmentLength(text []byte) int {
	n, _, _ := uax29.SplitFunc(text, true) // It fails only on input that may go on.
	return n
}

// separates segments the two characters on each side of the cut, which is as
// far as UAX #29 looks unless marks or flags intervene.
func (textTokenizer) separates(text []byte, n int) bool {
	if whitespace.Has(text[n-1]) {
		return true
	}
	if !utf8.RuneStart(text[n]) || !utf8.FullRune(text[n:]) {
		return false
	}
	last, lastSize := utf8.DecodeLastRune(text[:n])
	next, nextSize := utf8.DecodeRune(text[n:])
	if foldedCase.lookup(last).role == joining && foldedCase.lookup(next).role == joining || !utf8.FullRune(text[n+nextSize:]) {
		return false
	}
	beforeLast, _ := utf8.DecodeLastRune(text[:n-lastSize])
	afterNext, _ := utf8.DecodeRune(text[n+nextSize:])

	var window []byte
	cut := 0
	for i, r := range [...]rune{beforeLast, last, next, afterNext} {
		char := foldedCase.lookup(r)
		if char.stored == "" || char.composes || char.role == attached || unicode.Is(unicode.Regional_Indicator, r) {
			return false
		}
		if i == 2 {
			cut = len(window)
		}
		window = append(window, char.stored...)
	}
	at := 0
	for at < cut {
		at += segmentLength(window[at:])
	}
	return at == cut
}
