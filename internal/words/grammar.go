package words

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/jetcount/jetcount/internal/kernel"
)

// A tokenizer is one way to find words: the rule that --words or --delimiter picks.
type tokenizer interface {
	// split returns the words of a block of valid UTF-8, as spans of the returned text.
	split(w *workspace, block []byte) ([]byte, []kernel.Span)
	// separates reports whether the words of text[:n] and text[n:] are those of
	// text, whatever follows it. Text is raw, and 0 < n < len(text).
	separates(text []byte, n int) bool
	// breaks returns ASCII bytes after which a block may always end.
	breaks() *kernel.ByteSet
	// letters returns how the rule rewrites characters, or nil if it keeps them.
	letters() *alphabet
	// drops completes a message on why some text holds no word.
	drops() string
}

// A Grammar is compiled Rules. It is immutable and safe for concurrent use.
type Grammar struct {
	tokenizer   tokenizer
	name        string // the flags that chose the tokenizer, for messages
	keepEmpty   bool
	blockEnds   *kernel.ByteSet
	match, skip *pattern
	fields      fieldPaths
	counters    [][]byte
	stop        *stopList
	splitters   sync.Pool // for the methods that split one word or line
}

// Compile checks the rules. Its errors name the flag at fault.
func Compile(rules Rules) (*Grammar, error) {
	if err := rules.check(); err != nil {
		return nil, err
	}
	g := &Grammar{
		name:      Rules{Words: rules.Words, Delimiter: rules.Delimiter}.String(),
		keepEmpty: rules.KeepEmpty,
		fields:    slices.Clone(rules.Fields),
	}
	var err error
	if g.match, err = compilePattern("--match", rules.Match); err != nil {
		return nil, err
	}
	if g.skip, err = compilePattern("--skip", rules.Skip); err != nil {
		return nil, err
	}
	switch rules.Words {
	case Text:
		g.tokenizer = textTokenizer{}
	case Logs:
		g.tokenizer = logTokenizer{keepIPs: rules.KeepIPs}
	default:
		g.tokenizer = newDelimited(rules)
	}
	g.blockEnds = g.tokenizer.breaks()
	if g.WholeLines() || g.keepEmpty {
		g.blockEnds = lineEnds
	}
	for _, counter := range rules.Counters {
		g.counters = append(g.counters, []byte(counter.Text))
	}
	g.stop = g.newStopList(rules.StopWords)
	return g, nil
}

// WholeLines reports whether the rules must see each line in one piece.
func (g *Grammar) WholeLines() bool {
	return g.match != nil || g.skip != nil || len(g.fields) > 0
}

func (r Rules) check() error {
	switch {
	case !slices.Contains([]string{"", Whitespace, Text, Logs}, r.Words):
		return fmt.Errorf("--words %s is not a word rule: use whitespace, text or logs", quote(r.Words))
	case r.Delimiter != "" && (r.Words == Text || r.Words == Logs):
		return fmt.Errorf("--delimiter and --words %s both say how to split a line: drop one", r.Words)
	case !utf8.ValidString(r.Delimiter):
		return errors.New(`--delimiter is not UTF-8: write the character as \uNNNN`)
	case r.KeepEmpty && r.Delimiter == "":
		return errors.New("--keep-empty needs --delimiter: add one, such as --delimiter ' '")
	case r.KeepIPs && r.Words != Logs:
		return errors.New("--keep-ips applies only to --words logs: add that, or drop --keep-ips")
	}
	for _, field := range r.Fields {
		if !utf8.ValidString(field) || slices.Contains(strings.Split(field, "."), "") {
			return fmt.Errorf("--field %q is not a path: join key names with dots, such as error.message", field)
		}
	}
	return checkCounters(r.Counters)
}

func checkCounters(counters []Counter) error {
	unfit := func(r rune) bool { return r == '=' || r == utf8.RuneError || !unicode.IsPrint(r) }
	named := make(map[string]bool)
	for _, c := range counters {
		flag := "--counter " + quote(c.Name+"="+c.Text)
		switch {
		case c.Name == "" || c.Text == "":
			return fmt.Errorf("%s needs a name and a text: write NAME=TEXT, such as errors=ERROR", flag)
		case strings.ContainsFunc(c.Name, unfit):
			return fmt.Errorf("%s has a bad name: use printable characters other than =", flag)
		case !utf8.ValidString(c.Text) || strings.ContainsAny(c.Text, "\r\n"):
			return fmt.Errorf("%s can never match: give UTF-8 text from within one line", flag)
		case named[c.Name]:
			return fmt.Errorf("%s repeats a name: give each counter its own", flag)
		}
		named[c.Name] = true
	}
	return nil
}
