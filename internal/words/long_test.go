package words

import (
	"strings"
	"testing"
)

func TestCutFindsTheLastPlace(t *testing.T) {
	chinese := strings.Repeat("文", 400)
	for _, c := range []struct {
		rules      Rules
		text, want string
	}{
		{Rules{}, "a b cd", "a b "},
		{Rules{}, "a b ", "a "},
		{Rules{}, "abcd", ""},
		{Rules{Match: "a"}, "a b c", ""},
		{Rules{Delimiter: "、"}, "a、b、c", "a、b、"},
		{Rules{Delimiter: ",", KeepEmpty: true}, "a,b,,,c", "a,b,"},
		{Rules{Counters: []Counter{{"n", "b c d"}}}, "a b c", "a "},
		{Rules{Counters: []Counter{{"n", "a a"}}}, "a a a a", "a a "},
		{Rules{Words: Text}, chinese, strings.Repeat("文", 398)},
		{Rules{Words: Text}, "one,two,three", "one,two,"},
		{Rules{Words: Text}, "1,000,000", ""},
		{Rules{Words: Logs}, "one,two,10,20", "one,"},
		{Rules{Words: Logs}, "一二。三四", "一二。"},
		{Rules{Words: Logs}, chinese, strings.Repeat("文", 287)},
	} {
		if got := c.text[:mustCompile(t, c.rules).Cut([]byte(c.text))]; got != c.want {
			t.Errorf("%v cut %q after %q, want %q", c.rules, c.text, got, c.want)
		}
	}
}

func TestTooLong(t *testing.T) {
	longest := strings.Repeat("x", MaxWord)
	ordinary := strings.Repeat("ab\n", 20_000)
	for _, c := range []struct {
		name         string
		rules        Rules
		before, from string // from starts with what is too long, if anything
	}{
		{"at the limit", Rules{}, ordinary + longest + " " + longest, ""},
		{"past the limit", Rules{}, ordinary + longest + " ", longest + "x a"},
		{"grown by repair", Rules{}, "a ", strings.Repeat("\xff", MaxWord/3+1)},
		{"grown by lower-casing", Rules{Lower: true}, "a ", strings.Repeat("Ⱥ", MaxWord/3+1)},
		{"multi-byte delimiter", Rules{Delimiter: "、"}, longest + "、a、", longest + " 、b"},
		{"text", Rules{Words: Text}, "a " + strings.Repeat("文", 50_000) + "!", longest + "x!a"},
		{"logs drop it anyway", Rules{Words: Logs}, longest + longest, ""},
		{"joined by skip", Rules{Skip: " "}, "a\n", "b " + longest + "\nc"},
		{"line at the limit", Rules{Match: "a"}, strings.Repeat("abc ", MaxLine/4) + "\r\na", ""},
		{"line past the limit", Rules{Match: "a"}, "a\n", strings.Repeat("abc ", MaxLine/4) + "a\na"},
	} {
		g, text := mustCompile(t, c.rules), c.before+c.from
		offset, found := g.NewSplitter().FindTooLong([]byte(text))
		if found != (c.from != "") || found && offset != len(c.before) {
			t.Errorf("%s: FindTooLong = %d, %t; the good part ends at %d", c.name, offset, found, len(c.before))
		}
		out := split(t, g, text+"\nand last")
		if out.TooLong != uint64(min(len(c.from), 1)) || !strings.HasSuffix(out.words[len(out.words)-1], "last") {
			t.Errorf("%s: Split tallied %d too long, or lost the words after", c.name, out.TooLong)
		}
	}
}
