package words

import (
	"bytes"
	"slices"
)

// suspectLength is a length of raw text that cannot grow into a word over
// MaxWord. Repair, case folding and NFC each at most triple a character.
const suspectLength = MaxWord / 4

// Cut returns where to divide a line that is too long for one chunk, given its
// start. Split(text[:n], true) and then Split on the rest of the line give the
// words and the tally of the whole line, however it goes on. Cut returns the
// last place that it can prove safe, always before len(text), or 0 for none.
func (g *Grammar) Cut(text []byte) int {
	if g.WholeLines() {
		return 0
	}
	counted := g.insideCounters(text)
	fields, _ := g.tokenizer.(*delimited)
	for n := len(text) - 1; n > 0; n-- {
		if counted != nil && counted[n] || isCRLF(text, n-1) || !g.tokenizer.separates(text, n) {
			continue
		}
		if !g.keepEmpty || fields.keepsEmptyFields(text, n) {
			return n
		}
	}
	return 0
}

// insideCounters marks the cuts that would divide an occurrence of a counter's
// text, or what may become one when the line goes on. It is nil without counters.
func (g *Grammar) insideCounters(text []byte) []bool {
	if len(g.counters) == 0 {
		return nil
	}
	inside := make([]bool, len(text))
	for _, counted := range g.counters {
		for at := 0; at < len(text); at += len(counted) {
			if skipped := bytes.Index(text[at:], counted); skipped >= 0 {
				at += skipped
			} else {
				at = max(at, len(text)-len(counted))
				for !bytes.HasPrefix(counted, text[at:]) {
					at++
				}
			}
			for n := at + 1; n < min(at+len(counted), len(text)); n++ {
				inside[n] = true
			}
		}
	}
	return inside
}

// FindTooLong returns the offset in text of the first word that Split would
// skip as too long. Under rules that need whole lines it is the offset of the
// line, which may itself be what is too long. The Tally does not change.
func (s *Splitter) FindTooLong(text []byte) (offset int, found bool) {
	ends := s.grammar.tokenizer.breaks()
	if s.grammar.WholeLines() {
		ends = lineEnds
	}
	// A stretch of suspectLength without a break covers a whole window.
	const window = suspectLength / 2
	for at := 0; at+window <= len(text); at += window {
		if slices.ContainsFunc(text[at:at+window], ends.Has) {
			continue
		}
		start, end := at, at+window
		for start > 0 && !ends.Has(text[start-1]) {
			start--
		}
		for end < len(text) && !ends.Has(text[end]) {
			end++
		}
		if s.holdsTooLong(text[start:end]) {
			return start + s.locateTooLong(text[start:end]), true
		}
		at = end - window
	}
	return 0, false
}

func (s *Splitter) holdsTooLong(stretch []byte) bool {
	var tally Tally
	if len(stretch) > suspectLength {
		s.splitBlock(stretch, &tally)
	}
	return tally.TooLong > 0
}

// locateTooLong narrows a stretch that holds a word too long to that word's start.
func (s *Splitter) locateTooLong(stretch []byte) int {
	if s.grammar.WholeLines() {
		return 0
	}
	start := 0
	for n := 1; n < len(stretch); n++ {
		if s.grammar.tokenizer.separates(stretch, n) {
			if s.holdsTooLong(stretch[start:n]) {
				break
			}
			start = n
		}
	}
	return start
}
