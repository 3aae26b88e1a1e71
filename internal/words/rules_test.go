package words

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode"
)

func TestCompileNamesTheFlagAtFault(t *testing.T) {
	for want, rules := range map[string]Rules{
		"--words prose is not":            {Words: "prose"},
		"--delimiter and --words logs":    {Words: Logs, Delimiter: ","},
		"--delimiter is not UTF-8":        {Delimiter: "\xff"},
		"--keep-empty needs --delimiter":  {KeepEmpty: true},
		"--keep-ips applies only":         {KeepIPs: true},
		"--match '(' is not":              {Match: "("},
		"--skip '[a' is not":              {Skip: "[a"},
		`--field "a..b" is not`:           {Fields: []string{"a..b"}},
		"--counter n= needs":              {Counters: []Counter{{"n", ""}}},
		`--counter '\x1b=a' has a bad`:    {Counters: []Counter{{"\x1b", "a"}}},
		`--counter 'n=a\nb' can never`:    {Counters: []Counter{{"n", "a\nb"}}},
		"--counter n=b repeats a name: g": {Counters: []Counter{{"n", "a"}, {"n", "b"}}},
	} {
		if _, err := Compile(rules); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got error %v, want %s…", err, want)
		}
	}
}

func TestEqualGoesByMeaning(t *testing.T) {
	for _, c := range []struct {
		a, b Rules
		want bool
	}{
		{Rules{}, Rules{Words: Whitespace, StopWords: []string{}, Counters: []Counter{}}, true},
		{Rules{StopWords: []string{"a", "b", "a"}}, Rules{StopWords: []string{"b", "a"}}, true},
		{Rules{Delimiter: ",;"}, Rules{Delimiter: ";,"}, true},
		{Rules{Words: Logs}, Rules{Words: Logs, Lower: true}, true},
		{Rules{}, Rules{Lower: true}, false},
		{Rules{StopWords: []string{"a"}}, Rules{StopWords: []string{"b"}}, false},
		{Rules{Counters: []Counter{{"n", "a"}}}, Rules{Counters: []Counter{{"n", "b"}}}, false},
	} {
		if got := c.a.Equal(c.b); got != c.want {
			t.Errorf("%+v.Equal(%+v) = %t", c.a, c.b, got)
		}
	}
}

func TestRulesAsFlagsAndJSON(t *testing.T) {
	rules := Rules{
		Delimiter: "\t", KeepEmpty: true, StopWords: []string{"a", "b"}, Match: "it's\x1b",
		Fields: []string{"a.b"}, Counters: []Counter{{"n", "x y"}},
	}
	const flags = `--delimiter '\t' --keep-empty --stop-words (2 words) --match 'it'\''s\x1b' --field a.b --counter 'n=x y'`
	if got := rules.String(); got != flags {
		t.Errorf("got  %s\nwant %s", got, flags)
	}
	if got := (Rules{}).String(); got != "--words whitespace" {
		t.Errorf("the default rules are %s", got)
	}
	const stored = `{"delimiter":"\t","keep_empty":true,"stop_words":["a","b"],"match":"it's\u001b",` +
		`"fields":["a.b"],"counters":[{"name":"n","text":"x y"}]}`
	if got, err := json.Marshal(rules); string(got) != stored {
		t.Errorf("got  %s, %v\nwant %s", got, err, stored)
	}
}

func TestVersionNamesOnlyTheTablesInUse(t *testing.T) {
	cased := "1 unicode=" + unicode.Version
	for _, c := range []struct {
		rules Rules
		want  string
	}{
		{Rules{Delimiter: "é", Match: `\w`}, "1"},
		{Rules{Lower: true}, cased},
		{Rules{Words: Logs}, cased},
		{Rules{Match: "(?i)a"}, cased},
		{Rules{Skip: `\pL`}, cased},
	} {
		if got := c.rules.Version(); got != c.want {
			t.Errorf("%v has version %q, want %q", c.rules, got, c.want)
		}
	}
	if got := (Rules{Words: Text}).Version(); !strings.HasPrefix(got, cased+" fold=") || !strings.HasSuffix(got, " uax29=17.0.0") {
		t.Errorf("--words text has version %q", got)
	}
}

func TestSegmenterIsTheReleaseThatVersionNames(t *testing.T) {
	module, err := os.ReadFile("../../go.mod")
	if err != nil || !strings.Contains(string(module), "clipperhouse/uax29/v2 v2.7.0") {
		t.Errorf("uax29 has changed (%v): set segmenterUnicode to its Unicode version, then update this test", err)
	}
}

func TestParseDelimiter(t *testing.T) {
	for flag, want := range map[string]string{`\t`: "\t", `, "'`: `, "'`, `\`: `\`, `\\|`: `\|`, `\x01\u3001é`: "\x01、é"} {
		if got, err := ParseDelimiter(flag); got != want || err != nil {
			t.Errorf("ParseDelimiter(%q) = %q, %v, want %q", flag, got, err, want)
		}
	}
	for _, flag := range []string{`\s+`, `a\`, "\xff"} {
		if got, err := ParseDelimiter(flag); err == nil {
			t.Errorf("ParseDelimiter(%q) = %q, want an error", flag, got)
		}
	}
}

func TestNormalize(t *testing.T) {
	for _, c := range []struct {
		rules                Rules
		typed, want, refusal string
	}{
		{Rules{Match: "x", Skip: "e", Fields: []string{"msg"}}, "Hello,", "Hello,", ""},
		{Rules{Words: Text}, "CAFE\u0301!", "café", ""},
		{Rules{Delimiter: ",", KeepEmpty: true}, "", "", ""},
		{Rules{}, "", "", "finds no word"},
		{Rules{}, "a b", "", "is 2 words under --words whitespace"},
		{Rules{}, strings.Repeat("x", MaxWord+1), "", "at most 131072 bytes"},
		{Rules{Words: Text}, "!", "", "drops punctuation"},
		{Rules{Words: Logs}, "10.0.0.1", "", "--keep-ips"},
		{Rules{Lower: true, StopWords: []string{"THE"}}, "The", "", "--stop-words"},
	} {
		got, err := mustCompile(t, c.rules).Normalize(c.typed)
		if got != c.want || (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%v: Normalize(%.20q) = %q, %v", c.rules, c.typed, got, err)
		}
	}
	for name, want := range map[string]string{Whitespace: "E\u0301-1", Text: "é-1", Logs: "e\u0301-1"} {
		if got := mustCompile(t, Rules{Words: name}).NormalizePrefix("E\u0301-1"); got != want {
			t.Errorf("--words %s: NormalizePrefix = %+q, want %+q", name, got, want)
		}
	}
}
