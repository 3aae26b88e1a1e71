// Package words turns lines of text into words under a job's rules.
//
// Compile checks Rules and returns a Grammar, which goroutines share. Each
// goroutine takes its own Splitter from it. docs/words.md describes the rules.
package words

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	// MaxWord is the longest word counted, in bytes as stored. Longer words are skipped and tallied.
	MaxWord = 128 << 10
	// MaxLine is the longest line, in bytes, for rules that need whole lines.
	// Longer lines are skipped and tallied.
	MaxLine = 1_000_000
)

// The values of Rules.Words.
const (
	Whitespace = "whitespace"
	Text       = "text"
	Logs       = "logs"
)

const (
	// ruleVersion must change whenever the same rules would give different words.
	ruleVersion = "1"
	// segmenterUnicode is the Unicode version of the uax29 module, which does not export it.
	segmenterUnicode = "17.0.0"
)

// A Counter counts the occurrences of Text in the raw lines, without overlaps.
type Counter struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Rules say what a job counts as a word. The zero value is Hadoop's rule.
type Rules struct {
	// Words is Whitespace, Text or Logs. Empty means Whitespace.
	Words string `json:"words,omitempty"`
	// Delimiter holds the characters to split on, with escapes already decoded.
	Delimiter string    `json:"delimiter,omitempty"`
	KeepEmpty bool      `json:"keep_empty,omitempty"`
	Lower     bool      `json:"lower,omitempty"`
	KeepIPs   bool      `json:"keep_ips,omitempty"`
	StopWords []string  `json:"stop_words,omitempty"`
	Match     string    `json:"match,omitempty"`
	Skip      string    `json:"skip,omitempty"`
	Fields    []string  `json:"fields,omitempty"`
	Counters  []Counter `json:"counters,omitempty"`
}

// Equal reports whether two sets of rules mean the same. The order of
// delimiters, stop words, fields and counters does not matter.
func (r Rules) Equal(other Rules) bool {
	return reflect.DeepEqual(r.canonical(), other.canonical())
}

func (r Rules) canonical() Rules {
	r.Words = cmp.Or(r.Words, Whitespace)
	r.Lower = r.Lower || r.Words != Whitespace
	r.Delimiter = string(sortedSet([]rune(r.Delimiter)))
	r.StopWords = sortedSet(r.StopWords)
	r.Fields = sortedSet(r.Fields)
	r.Counters = slices.SortedFunc(slices.Values(r.Counters), func(a, b Counter) int {
		return cmp.Compare(a.Name, b.Name)
	})
	return r
}

func sortedSet[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// String spells the rules as flags, on one line that is safe to show on a terminal.
func (r Rules) String() string {
	var flags []string
	add := func(given bool, flag string) {
		if given {
			flags = append(flags, flag)
		}
	}
	name := cmp.Or(r.Words, Whitespace)
	add(r.Delimiter == "" || name != Whitespace, "--words "+quote(name))
	add(r.Delimiter != "", "--delimiter "+quote(strings.ReplaceAll(r.Delimiter, `\`, `\\`)))
	add(r.KeepEmpty, "--keep-empty")
	add(r.Lower, "--lower")
	add(r.KeepIPs, "--keep-ips")
	add(len(r.StopWords) == 1, "--stop-words (1 word)")
	add(len(r.StopWords) > 1, fmt.Sprintf("--stop-words (%d words)", len(r.StopWords)))
	add(r.Match != "", "--match "+quote(r.Match))
	add(r.Skip != "", "--skip "+quote(r.Skip))
	for _, field := range r.Fields {
		flags = append(flags, "--field "+quote(field))
	}
	for _, counter := range r.Counters {
		flags = append(flags, "--counter "+quote(counter.Name+"="+counter.Text))
	}
	return strings.Join(flags, " ")
}

// quote writes a flag's value for a shell, with escapes for what does not print.
func quote(value string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-=/", r)
	}
	if !strings.ContainsFunc(value, special) {
		return value
	}
	var quoted strings.Builder
	for _, r := range value {
		switch {
		case r == '\'':
			quoted.WriteString(`'\''`)
		case unicode.IsPrint(r):
			quoted.WriteRune(r)
		default:
			quoted.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return "'" + quoted.String() + "'"
}

// Version identifies how this build applies the rules. Builds that agree on it
// give the same words. It names only the Unicode tables that these rules use.
func (r Rules) Version() string {
	version := ruleVersion
	if r.canonical().Lower || usesUnicodeTables(r.Match) || usesUnicodeTables(r.Skip) {
		version += " unicode=" + unicode.Version
	}
	if r.Words == Text {
		version += " fold=" + cases.UnicodeVersion + " nfc=" + norm.Version + " uax29=" + segmenterUnicode
	}
	return version
}

// ParseDelimiter decodes the value of --delimiter, where \t, \xNN, \uNNNN and
// Go's other escapes stand for characters. A backslash alone is itself.
func ParseDelimiter(flag string) (string, error) {
	if flag == `\` {
		return flag, nil
	}
	if !utf8.ValidString(flag) {
		return "", fmt.Errorf(`--delimiter %q is not UTF-8: write the character as \uNNNN`, flag)
	}
	var delimiter []rune
	for rest := flag; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil {
			return "", fmt.Errorf(`--delimiter %s has an unknown escape: it takes plain characters, not a pattern; `+
				`use \t, \xNN or \uNNNN, and \\ for a backslash`, quote(flag))
		}
		delimiter, rest = append(delimiter, r), tail
	}
	return string(delimiter), nil
}
