package words

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

var fieldRules = Rules{Fields: []string{"msg", "error.text"}}

func TestFields(t *testing.T) {
	g := mustCompile(t, fieldRules)
	const missing = "(no field)"
	for line, want := range map[string]string{
		`{"msg":"a b","other":"c"}`:                        "a b",
		` { "error" : {"text":"a"}, "msg":"b" } `:          "a b",
		`{"error.text":"flat"}`:                            "flat",
		`{"error":[{"text":"a"},{"text":"b"}]}`:            "a b",
		`{"msg":["a",1.5,true,null,{"k":"v"}]}`:            "a 1.5 true v",
		`{"m\u0073g":"a\nb\t\u00e9\ud83d\ude00 \"q\" \\"}`: `a b é😀 "q" \`,
		`{"msg":"half\ud83d pair \q"}`:                     `half� pair \q`,
		`{"msg":""}`:                                       "",
		`{"msg":null}`:                                     missing,
		`{"other":{"msg":"nested"},"text":"a"}`:            missing,
		`{"error":"text"}`:                                 missing,
		`{"msg":"a","cut":"of`:                             missing,
		`panic: {"msg":"a"}`:                               missing,
		`["msg"]`:                                          missing,
		"\n":                                               missing,
	} {
		out := split(t, g, line)
		got := strings.Join(out.words, " ")
		if out.NoField == 1 {
			got += missing
		}
		if got != want || out.Lines != 1 {
			t.Errorf("%s gave %q in %d lines, want %q", line, got, out.Lines, want)
		}
	}
}

// naiveValues reads one value with encoding/json and returns the wanted leaves in it.
func naiveValues(decoder *json.Decoder, path string) (leaves []string) {
	token, _ := decoder.Token()
	switch token {
	case json.Delim('{'), json.Delim('['):
		for decoder.More() {
			inner := path
			if token == json.Delim('{') {
				key, _ := decoder.Token()
				inner += key.(string) + "."
			}
			leaves = append(leaves, naiveValues(decoder, inner)...)
		}
		_, _ = decoder.Token()
	case nil:
	default:
		if slices.ContainsFunc(fieldRules.Fields, func(field string) bool { return strings.HasPrefix(path, field+".") }) {
			text, isString := token.(string)
			if !isString {
				literal, _ := json.Marshal(token)
				text = string(literal)
			}
			leaves = append(leaves, text)
		}
	}
	return leaves
}

func checkFields(t *testing.T, line string) {
	got := split(t, mustCompile(t, fieldRules), line)
	// Beyond plain JSON lines it is enough not to fail. Keys with half a surrogate pair are refused.
	if !json.Valid([]byte(line)) || !utf8.ValidString(line) || line[0] != '{' || strings.ContainsAny(line, "\r\n") ||
		strings.Count(line, "[")+strings.Count(line, "{") >= maxNesting || strings.Contains(strings.ToLower(line), `\ud`) {
		return
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	want := naiveSplit(Rules{}, strings.Join(naiveValues(decoder, ""), "\n"))
	if !slices.Equal(got.words, want.words) {
		t.Fatalf("%s gave %q, want %q", line, got.words, want.words)
	}
}

func randomJSON(random *rand.Rand, depth int) json.RawMessage {
	var encoded []byte
	switch kind := random.IntN(5); {
	case depth == 0 || depth < 3 && kind < 2:
		object := make(map[string]json.RawMessage)
		for range random.IntN(5) {
			object[[]string{"msg", "error", "text", "error.text", "msg.x", "m", "<\">"}[random.IntN(7)]] = randomJSON(random, depth+1)
		}
		encoded, _ = json.Marshal(object)
	case depth < 3 && kind == 2:
		encoded, _ = json.Marshal([]json.RawMessage{randomJSON(random, depth+1), randomJSON(random, depth+1)})
	case kind == 3:
		encoded = []byte([]string{"null", "true", "-1.5e3", "[]"}[random.IntN(4)])
	default:
		encoded, _ = json.Marshal(randomText(random, 6, `\`, `"`, "\n", "}", "]"))
	}
	return encoded
}

func TestFieldsAgreeWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for range 2000 {
		line := string(randomJSON(random, 0))
		checkFields(t, line)
		checkFields(t, line[:random.IntN(len(line))])
	}
}

func FuzzFields(f *testing.F) {
	f.Add(`{"error":[{"text":"a\n\u00e9"}],"msg":{"a":[1,true,null]}}`)
	f.Fuzz(checkFields)
}
