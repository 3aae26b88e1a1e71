package words

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jetcount/jetcount/internal/kernel"
)

// ErrNeverCounted means that the rules drop a word that a user typed.
var ErrNeverCounted = errors.New("is never counted")

// Words returns the words that a job would count in line, in order.
func (g *Grammar) Words(line []byte) []string {
	if len(line) == 0 {
		line = []byte{'\n'} // To Split, no text is no line at all.
	}
	s := g.borrow()
	defer g.splitters.Put(s)
	var words []string
	s.Split(line, false, func(text []byte, spans []kernel.Span) {
		for _, span := range spans {
			if word := text[span.Start:span.End]; !g.Stopped(word) {
				words = append(words, string(word))
			}
		}
	})
	return words
}

// Normalize returns the stored form of a word that a user typed. The error says
// why no such word can be counted. --match, --skip and --field do not apply.
func (g *Grammar) Normalize(typed string) (string, error) {
	if typed == "" && g.keepEmpty {
		return "", nil
	}
	words := g.tokenize(typed)
	switch {
	case len(words) == 0:
		return "", fmt.Errorf("%s %w: %s %s", excerpt(typed), ErrNeverCounted, g.name, g.tokenizer.drops())
	case len(words) > 1:
		return "", fmt.Errorf("%s is %d words under %s: ask for each, such as %s and %s",
			excerpt(typed), len(words), g.name, excerpt(words[0]), excerpt(words[1]))
	case len(words[0]) > MaxWord:
		return "", fmt.Errorf("%s %w: a word has at most %d bytes", excerpt(typed), ErrNeverCounted, MaxWord)
	case g.Stopped([]byte(words[0])):
		return "", fmt.Errorf("%s %w: it is in the job's --stop-words", excerpt(typed), ErrNeverCounted)
	}
	return words[0], nil
}

// NormalizePrefix gives the start of a word the case and composition of stored words.
func (g *Grammar) NormalizePrefix(typed string) string {
	letters := g.tokenizer.letters()
	if letters == nil {
		return typed
	}
	s := g.borrow()
	defer g.splitters.Put(s)
	return string(letters.rewrite(&s.work, repair(&s.work.repaired, []byte(typed))))
}

// tokenize splits text with no regard to line rules, stop words or length.
func (g *Grammar) tokenize(typed string) []string {
	s := g.borrow()
	defer g.splitters.Put(s)
	text, spans := g.tokenizer.split(&s.work, repair(&s.work.repaired, []byte(typed)))
	words := make([]string, len(spans))
	for i, span := range spans {
		words[i] = string(text[span.Start:span.End])
	}
	return words
}

func (g *Grammar) borrow() *Splitter {
	if s, ok := g.splitters.Get().(*Splitter); ok {
		return s
	}
	return g.NewSplitter()
}

// excerpt quotes the start of a word for a message.
func excerpt(word string) string {
	const shown = 60
	if len(word) > shown {
		word = strings.ToValidUTF8(word[:shown], "") + "…"
	}
	return fmt.Sprintf("%q", word)
}
