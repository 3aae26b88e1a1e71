package words

import "strings"

// A stopList holds stop words in their stored form.
type stopList struct {
	words map[string]struct{}
	// lengths has, for each first byte, a bit for each stop word's length modulo
	// 64. It answers for most other words without hashing them.
	lengths [256]uint64
}

// ParseStopWords returns the entries of a stop-word file: one a line, without
// a byte-order mark, surrounding whitespace or blank lines.
func ParseStopWords(file []byte) []string {
	var entries []string
	text := string(repair(new(editor), file))
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if entry := strings.Trim(strings.TrimPrefix(line, "\uFEFF"), whitespaceChars); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// newStopList stops every word that the rules find in entries.
func (g *Grammar) newStopList(entries []string) *stopList {
	if len(entries) == 0 {
		return nil
	}
	list := &stopList{words: make(map[string]struct{}, len(entries))}
	for _, entry := range entries {
		for _, word := range g.tokenize(strings.TrimPrefix(entry, "\uFEFF")) {
			if word != "" {
				list.words[word] = struct{}{}
				list.lengths[word[0]] |= 1 << (len(word) % 64)
			}
		}
	}
	return list
}

// Stopped reports whether word, as Split emitted it, is on the stop list.
func (g *Grammar) Stopped(word []byte) bool {
	return g.stop != nil && g.stop.has(word)
}

func (l *stopList) has(word []byte) bool {
	if len(word) == 0 || l.lengths[word[0]]>>(len(word)%64)&1 == 0 {
		return false
	}
	_, stopped := l.words[string(word)]
	return stopped
}
