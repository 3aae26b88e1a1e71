package words

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/kernel"
)

// An outcome is everything that splitting some text gave.
type outcome struct {
	Tally
	words []string
}

func (o outcome) equal(other outcome) bool {
	return slices.Equal(o.words, other.words) && slices.Equal(o.Counters, other.Counters) &&
		o.Lines == other.Lines && o.Unmatched == other.Unmatched && o.NoField == other.NoField && o.TooLong == other.TooLong
}

func mustCompile(tb testing.TB, rules Rules) *Grammar {
	tb.Helper()
	g, err := Compile(rules)
	if err != nil {
		tb.Fatal(err)
	}
	return g
}

// split gives the parts to one Splitter, all but the last as open, and checks Split's contract.
func split(t *testing.T, g *Grammar, parts ...string) outcome {
	t.Helper()
	var out outcome
	s := g.NewSplitter()
	for i, part := range parts {
		input := []byte(part)
		s.Split(input, i < len(parts)-1, func(text []byte, spans []kernel.Span) {
			var end uint32
			for _, span := range spans {
				if span.Start < end || len(spans) > maxEmit {
					t.Fatalf("span %v of %d starts before %d, or there are too many", span, len(spans), end)
				}
				end = span.End
				out.words = append(out.words, string(text[span.Start:span.End]))
			}
		})
		if !bytes.Equal(input, []byte(part)) {
			t.Fatalf("Split changed its input %q", part)
		}
	}
	out.Tally = s.Tally
	return out
}

var variedRules = []Rules{
	{},
	{Lower: true, Counters: []Counter{{"overlapping", "a a"}, {"short", "é"}}},
	{Delimiter: " ", KeepEmpty: true},
	{Delimiter: ",\t"},
	{Delimiter: "、é,\uFFFD", KeepEmpty: true},
	{Delimiter: "Ai ", Lower: true, KeepEmpty: true},
	{Words: Text},
	{Words: Text, Counters: []Counter{{"long", "a, a"}}},
	{Words: Logs},
	{Words: Logs, KeepIPs: true},
	{Match: "a"},
	{Match: "ab|é|(1)", Skip: "a a"},
	{Match: `^a.*(b|10)+$`, Skip: `\d+\.|a`},
	{Match: `(?i)K`, Skip: `^.`, Delimiter: " ", KeepEmpty: true},
	{Match: "a\n|\uFFFD", Skip: "é|éa", Words: Text},
	{Skip: "a", Delimiter: " ", KeepEmpty: true},
}

// fragments are the pieces of random text: the edges of every rule.
var fragments = strings.Split(" | | |\t|\f|\v|\x00|a|a|a |b|A|Z|i|I|K|ff|face|deadbeef|0|1|10|200|404|600|1.2.3.4|"+
	".|.|,|,|:|::|;|'|\"|-|-|/|_|!|=|[|]|::1|m|\x1b|\x1b[31m|\x1b(B|Dec|-1a2b-3c4d-5e6f-7|"+
	"é|É|e\u0301|\u0301|\u0307|\u0323|\u0338|İ|\u212A|Ⱥ|ß|Σ|ς|я|Я|א|’|“|\u00A0|\u202F|\u00AD|\u200D|\uFEFF|\uFF9E|"+
	"中|の|カ|、|한|\u1112|\u1161|ก|\u0E31|क|\u093E|\u094D|\u093C|न|।|ℹ|‿|·|٣|😀|🇩|𐐀|\uFFFD|"+
	"\xff|\x80|\xc3|\xe2\x82|\xed\xa0\x80|\xf0\x9f\x98|"+strings.Repeat("x", 70)+"|"+strings.Repeat("文", 120), "|")

// randomText draws on a few of the fragments, so that rare neighbours meet often.
func randomText(random *rand.Rand, count int, always ...string) string {
	chosen := slices.Clone(always)
	for range 2 + random.IntN(12) {
		chosen = append(chosen, fragments[random.IntN(len(fragments))])
	}
	var text strings.Builder
	for range count {
		text.WriteString(chosen[random.IntN(len(chosen))])
	}
	return text.String()
}

func checkAgainstNaive(t *testing.T, rules Rules, text string) {
	t.Helper()
	if rules.Words == Logs && hexAddress.MatchString(naiveLogCase(text)) {
		return
	}
	if got, want := split(t, mustCompile(t, rules), text), naiveSplit(rules, text); !got.equal(want) {
		t.Fatalf("%v on %+q:\n got %+v %+q\nwant %+v %+q", rules, text, got.Tally, got.words, want.Tally, want.words)
	}
}

func TestSplitAgreesWithNaiveRules(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, rules := range variedRules {
		for range 400 {
			checkAgainstNaive(t, rules, randomText(random, random.IntN(40)))
			checkAgainstNaive(t, rules, randomText(random, random.IntN(40), "\r", "\n"))
		}
		for range 3 {
			checkAgainstNaive(t, rules, randomText(random, 2*blockSize, "\r", "\n", "a", " ", ",", "."))
		}
	}
}

func FuzzSplit(f *testing.F) {
	for i := range variedRules {
		f.Add(uint8(i), randomText(rand.New(rand.NewPCG(2, uint64(i))), 30, "\n"))
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		checkAgainstNaive(t, variedRules[int(which)%len(variedRules)], text)
	})
}

func checkCut(t *testing.T, rules Rules, start, rest string) {
	t.Helper()
	g := mustCompile(t, rules)
	n := g.Cut([]byte(start))
	if n == 0 {
		return
	}
	if got, want := split(t, g, start[:n], start[n:]+rest), split(t, g, start+rest); !got.equal(want) {
		t.Fatalf("%v cut %+q | %+q, then %+q:\n got %+v %+q\nwant %+v %+q",
			rules, start[:n], start[n:], rest, got.Tally, got.words, want.Tally, want.words)
	}
}

func TestCutChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, rules := range variedRules {
		for range 1500 {
			line := randomText(random, random.IntN(30))
			known := random.IntN(len(line) + 1)
			checkCut(t, rules, line[:known], line[known:]+"\n"[:random.IntN(2)])
		}
	}
}

func FuzzCut(f *testing.F) {
	for i := range variedRules {
		random := rand.New(rand.NewPCG(4, uint64(i)))
		f.Add(uint8(i), randomText(random, 20), randomText(random, 5))
	}
	f.Fuzz(func(t *testing.T, which uint8, start, rest string) {
		checkCut(t, variedRules[int(which)%len(variedRules)], start, rest)
	})
}

func TestStoredWordsCanBeTypedBack(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, rules := range []Rules{{}, {Lower: true}, {Words: Text}, {Words: Logs, KeepIPs: true}} {
		g := mustCompile(t, rules)
		for range 2000 {
			line := randomText(random, 12)
			for _, word := range g.Words([]byte(line)) {
				if got, err := g.Normalize(word); got != word {
					t.Fatalf("%v on %+q: Normalize(%+q) = %+q, %v", rules, line, word, got, err)
				}
			}
		}
	}
}
