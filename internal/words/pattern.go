package words

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/jetcount/jetcount/internal/kernel"
)

// maxLiterals bounds the searches of a block: past it the regexp alone is cheaper.
const maxLiterals = 16

// A pattern is the regular expression of --match or --skip.
type pattern struct {
	regexp *regexp.Regexp
	// Every match holds one of literals, if there are any.
	literals [][]byte
	// exact says that every one of literals is a match.
	exact bool
}

func compilePattern(flag, source string) (*pattern, error) {
	if source == "" {
		return nil, nil //nolint:nilnil // An absent flag has no pattern.
	}
	compiled, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf(`%s %s is not a regular expression (%q): use RE2 syntax, and \ before a symbol meant literally`,
			flag, quote(source), err.Error())
	}
	p := &pattern{regexp: compiled}
	if tree, err := syntax.Parse(source, syntax.Perl); err == nil {
		p.literals, p.exact = requiredLiterals(tree)
	}
	return p, nil
}

// requiredLiterals returns texts of which every match holds one, or nil.
func requiredLiterals(tree *syntax.Regexp) (literals [][]byte, exact bool) {
	switch tree.Op {
	case syntax.OpLiteral:
		// A surrogate has no encoding, and must not turn into U+FFFD here.
		text := string(tree.Rune)
		if tree.Flags&syntax.FoldCase == 0 && slices.Equal([]rune(text), tree.Rune) {
			return [][]byte{[]byte(text)}, true
		}
	case syntax.OpCapture:
		return requiredLiterals(tree.Sub[0])
	case syntax.OpPlus:
		literals, _ = requiredLiterals(tree.Sub[0])
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if candidate, _ := requiredLiterals(part); shortest(candidate) > shortest(literals) {
				literals = candidate
			}
		}
	case syntax.OpAlternate:
		exact = true
		for _, branch := range tree.Sub {
			more, moreExact := requiredLiterals(branch)
			if more == nil || len(literals)+len(more) > maxLiterals {
				return nil, false
			}
			literals, exact = append(literals, more...), exact && moreExact
		}
	}
	return literals, exact
}

func shortest(literals [][]byte) int {
	if literals == nil {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b []byte) int { return len(a) - len(b) }))
}

// unicodeSyntax finds \p classes and the i flag. It may find too much, which is harmless.
var unicodeSyntax = regexp.MustCompile(`\\[pP]|\(\?[a-zA-Z]*i`)

func usesUnicodeTables(source string) bool { return unicodeSyntax.MatchString(source) }

// A search applies a pattern to the lines of one block, in order. It looks for
// the literals across lines, so a line without one costs only a comparison.
type search struct {
	*pattern
	block []byte
	next  [maxLiterals]int // where each literal next occurs; stale if before the current line
}

func (p *pattern) search(block []byte) search {
	s := search{pattern: p, block: block}
	for i := range s.next {
		s.next[i] = -1
	}
	return s
}

// find returns where literal i first occurs from start on, or the block's length.
func (s *search) find(i, start int) int {
	if s.next[i] < start {
		s.next[i] = len(s.block)
		if skipped := bytes.Index(s.block[start:], s.literals[i]); skipped >= 0 {
			s.next[i] = start + skipped
		}
	}
	return s.next[i]
}

func (s *search) mayMatch(line kernel.Span) bool {
	for i, literal := range s.literals {
		if s.find(i, int(line.Start))+len(literal) <= int(line.End) {
			return true
		}
	}
	return s.literals == nil
}

func (s *search) matches(line kernel.Span) bool {
	return s.mayMatch(line) && (s.exact || s.regexp.Match(s.block[line.Start:line.End]))
}

// appendWithout appends the line less its matches.
func (s *search) appendWithout(dst []byte, line kernel.Span) []byte {
	start, end := int(line.Start), int(line.End)
	switch {
	case !s.mayMatch(line):
	case s.exact && len(s.literals) == 1:
		for size := len(s.literals[0]); s.find(0, start)+size <= end; start = s.next[0] + size {
			dst = append(dst, s.block[start:s.next[0]]...)
		}
	default:
		return append(dst, s.regexp.ReplaceAllLiteral(s.block[start:end], nil)...)
	}
	return append(dst, s.block[start:end]...)
}
