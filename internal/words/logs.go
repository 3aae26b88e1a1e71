package words

import (
	"bytes"
	"math/bits"
	"unicode"
	"unicode/utf8"

	"github.com/jetcount/jetcount/internal/kernel"
)

const (
	minLogWord = 2
	maxLogWord = 64
	// minHexWord is the length from which hex letters alone are an id, not a word.
	minHexWord = 8

	escape = 0x1B
	// maxColourCode fits a foreground and a background in 24-bit colour.
	maxColourCode = 48
)

var (
	tokenBytes    = kernel.NewByteSet(func(b byte) bool { return isLetter(b) || isDigit(b) || irregular.Has(b) })
	hexDigits     = setOf("0123456789abcdef")
	withinNumbers = setOf(".,:-/")
	colourParams  = setOf("0123456789;:?")
)

var logCase = &alphabet{leads: multibyteLeads, describe: func(r rune) character {
	if r != '_' && unicode.In(r, unicode.P, unicode.Z, unicode.Cc) || r == '\uFEFF' {
		return character{stored: " "}
	}
	return lowerCase.describe(r)
}}

// logTokenizer is --words logs.
type logTokenizer struct{ keepIPs bool }

func (logTokenizer) breaks() *kernel.ByteSet { return whitespace }
func (logTokenizer) letters() *alphabet      { return logCase }

func (l logTokenizer) drops() string {
	const noise = "drops punctuation, dates, numbers other than 100 to 599, ids, and words under 2 or over 64 bytes"
	if l.keepIPs {
		return noise
	}
	return noise + ", and addresses unless the job has --keep-ips"
}

func (l logTokenizer) split(w *workspace, block []byte) ([]byte, []kernel.Span) {
	text := logCase.rewrite(w, removeColours(&w.uncoloured, block))
	w.masks[0] = tokenBytes.Mark(w.masks[0], text)
	w.masks[1] = asciiDigits.Mark(w.masks[1], text)
	w.masks[2] = hexDigits.Mark(w.masks[2], text)
	w.runs = w.masks[0].Runs(w.runs)
	tokens, digitMask, hexMask := w.runs, w.masks[1], w.masks[2]

	spans := w.spans[:0]
	for i := 0; i < len(tokens); i++ {
		token := tokens[i]
		word := text[token.Start:token.End]
		digits := digitMask.Bits(token)
		allHex := bits.OnesCount64(hexMask.Bits(token)) == len(word)
		if allHex && len(word) <= maxGroup {
			if found, ok := findAddress(text, tokens[i:]); ok {
				if l.keepIPs && found.isIP {
					spans = append(spans, found.span)
				}
				i += found.tokens - 1
				continue
			}
		}
		var noise bool
		switch {
		case len(word) > maxLogWord:
			noise = true
		case digits&1 != 0:
			noise = !isStatus(word, digits) || runsOn(text, token)
		default:
			noise = isID(len(word), digits, allHex) || beginsUUID(text, token)
		}
		if noise {
			var n int
			spans, n = l.skipNoise(spans, text, tokens[i:])
			i += n - 1
		} else if len(word) >= minLogWord && !isDateName(word) {
			spans = append(spans, token)
		}
	}
	w.spans = spans
	return text, spans
}

// skipNoise passes over the number or id in tokens[0] and all that hangs on it,
// and returns how many tokens that is. It appends the IPv4 addresses to keep.
func (l logTokenizer) skipNoise(spans []kernel.Span, text []byte, tokens []kernel.Span) ([]kernel.Span, int) {
	for i := 0; ; i++ {
		if l.keepIPs && (i == 0 || text[tokens[i].Start-1] != '.') && isIPv4(text, tokens[i:]) {
			spans = append(spans, kernel.Span{Start: tokens[i].Start, End: tokens[i+3].End})
		}
		token := tokens[i]
		number := isDigit(text[token.Start]) || token.End-token.Start > maxLogWord
		goesOn := joined(text, tokens[i:], '-') || number && runsOn(text, token)
		if !goesOn || text[token.End] == ',' && beginsAddress(text, tokens[i+1:]) {
			return spans, i + 1
		}
	}
}

// joined reports whether separator alone stands between tokens[0] and tokens[1].
func joined(text []byte, tokens []kernel.Span, separator byte) bool {
	return len(tokens) > 1 && tokens[1].Start == tokens[0].End+1 && text[tokens[0].End] == separator
}

// runsOn reports whether a number goes on after token, as in 12:30 or 1.5.
func runsOn(text []byte, token kernel.Span) bool {
	return int(token.End)+1 < len(text) && withinNumbers.Has(text[token.End]) && isDigit(text[token.End+1])
}

func isStatus(word []byte, digits uint64) bool {
	return len(word) == 3 && digits == 0b111 && '1' <= word[0] && word[0] <= '5'
}

// isID judges a token that does not start with a digit by the mask of its digits.
func isID(length int, digits uint64, allHex bool) bool {
	if digits == 0 {
		return allHex && length >= minHexWord
	}
	digitRuns := bits.OnesCount64(digits &^ (digits << 1))
	return digitRuns > 1 || bits.OnesCount64(digits) > 3 || allHex && length >= 4
}

// beginsUUID reports whether token ends with the first group of a UUID, which
// by chance may look like a word, as in job_facade1a-….
func beginsUUID(text []byte, token kernel.Span) bool {
	const shape, firstGroup = "xxxxxxxx-xxxx-xxxx-xxxx-x", 8
	start := int(token.End) - firstGroup
	if start+len(shape) > len(text) || text[token.End] != '-' || start < int(token.Start) {
		return false
	}
	for i, b := range text[start : start+len(shape)] {
		if shape[i] == '-' && b != '-' || shape[i] == 'x' && !hexDigits.Has(b) {
			return false
		}
	}
	return true
}

func isDateName(word []byte) bool {
	if len(word) != 3 {
		return false
	}
	switch string(word) {
	case "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
		"mon", "tue", "wed", "thu", "fri", "sat", "sun", "utc", "gmt":
		return true
	}
	return false
}

// removeColours deletes terminal control sequences, leaving what a terminal would show.
func removeColours(e *editor, text []byte) []byte {
	e.begin(text)
	for at := 0; ; at++ {
		skipped := bytes.IndexByte(text[at:], escape)
		if skipped < 0 {
			return e.finish()
		}
		at += skipped
		if n := colourCodeLength(text[at:min(at+maxColourCode, len(text))]); n > 0 {
			e.replace(at, at+n, "")
		}
	}
}

// colourCodeLength measures ESC [ parameters letter, or the ESC ( B of tput's reset.
func colourCodeLength(code []byte) int {
	if bytes.HasPrefix(code, []byte("\x1b(B")) {
		return 3
	}
	if !bytes.HasPrefix(code, []byte("\x1b[")) {
		return 0
	}
	n := 2
	for n < len(code) && colourParams.Has(code[n]) {
		n++
	}
	if n < len(code) && isLetter(code[n]|0x20) {
		return n + 1
	}
	return 0
}

func (logTokenizer) separates(text []byte, n int) bool {
	if whitespace.Has(text[n-1]) {
		return true
	}
	if !utf8.RuneStart(text[n]) || text[n] == escape || bytes.IndexByte(text[max(n-maxColourCode, 0):n], escape) >= 0 {
		return false
	}
	switch last, _ := utf8.DecodeLastRune(text[:n]); {
	case last == '-', last == ']' && text[n] == ':':
		return false
	case last == ':':
		return !hexDigits.Has(text[n]|0x20) && text[n] != ':'
	case last < utf8.RuneSelf && withinNumbers.Has(byte(last)):
		return !isDigit(text[n])
	case !isTokenRune(last):
		return true
	}
	return withinOverlongToken(text, n)
}

func isTokenRune(r rune) bool { return tokenBytes.Has(logCase.lookup(r).stored[0]) }

// withinOverlongToken reports whether both sides of a cut at n are tokens too
// long to be words. That lets a line be cut in Chinese without punctuation.
func withinOverlongToken(text []byte, n int) bool {
	// The end of a colour code may account for some of the characters on the left.
	left, right := text[:n], text[n:]
	for range maxLogWord + maxColourCode + 1 {
		before, beforeSize := utf8.DecodeLastRune(left)
		after, afterSize := utf8.DecodeRune(right)
		if beforeSize == 0 || !utf8.FullRune(right) || !isTokenRune(before) || !isTokenRune(after) {
			return false
		}
		left, right = left[:len(left)-beforeSize], right[afterSize:]
	}
	return true
}
