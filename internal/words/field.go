package words

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/buger/jsonparser"
)

// maxNesting bounds the work on one line: each level reads its part again.
const maxNesting = 32

// fieldPaths are the dotted paths of --field.
type fieldPaths []string

// appendValues appends each wanted value in a JSON object as a line. If there
// are none, or the object is malformed, it returns dst as it was and false.
func (paths fieldPaths) appendValues(dst, line []byte) ([]byte, bool) {
	walk := fieldWalk{paths: paths, values: dst}
	walk.visit(line, jsonparser.Object, place{})
	if !walk.found || walk.malformed {
		return dst, false
	}
	return walk.values, true
}

// A place is where in a line's object a value lies.
type place struct {
	prefix string // the keys that lead here, each with its dot
	wanted bool   // at or below the end of a path
	depth  int
}

// enter returns the place of a key's value, and whether any path reaches it.
// A key may itself hold dots, as "log.level" does.
func (paths fieldPaths) enter(from place, key []byte) (to place, reached bool) {
	to = from
	if from.wanted {
		return to, true
	}
	for _, path := range paths {
		rest, onPath := strings.CutPrefix(path, from.prefix)
		shared := min(len(rest), len(key))
		switch {
		case !onPath || rest[:shared] != string(key[:shared]):
		case shared < len(rest):
			if rest[shared] == '.' {
				to.prefix, reached = path[:len(from.prefix)+shared+1], true
			}
		case shared == len(key) || key[shared] == '.':
			to.wanted, reached = true, true
		}
	}
	return to, reached
}

type fieldWalk struct {
	paths            fieldPaths
	values           []byte
	found, malformed bool
}

func (w *fieldWalk) visit(value []byte, kind jsonparser.ValueType, at place) {
	if at.depth++; at.depth > maxNesting {
		return
	}
	w.found = w.found || at.wanted && kind != jsonparser.Null
	var err error
	switch {
	case kind == jsonparser.Object:
		err = jsonparser.ObjectEach(value, func(key, member []byte, kind jsonparser.ValueType, _ int) error {
			if to, reached := w.paths.enter(at, key); reached {
				w.visit(member, kind, to)
			}
			return nil
		})
	case kind == jsonparser.Array:
		_, err = jsonparser.ArrayEach(value, func(element []byte, kind jsonparser.ValueType, _ int, _ error) {
			w.visit(element, kind, at)
		})
	case at.wanted && kind != jsonparser.Null:
		w.values = append(appendUnescaped(w.values, value), '\n')
	}
	w.malformed = w.malformed || err != nil
}

// appendUnescaped decodes a JSON string's escapes. Unlike the library's, it never
// gives up on a value: half a surrogate pair is U+FFFD, and an unknown escape stays.
func appendUnescaped(dst, value []byte) []byte {
	for {
		at := bytes.IndexByte(value, '\\')
		if at < 0 || at == len(value)-1 {
			return append(dst, value...)
		}
		dst, value = append(dst, value[:at]...), value[at:]
		r, size := decodeEscape(value)
		dst, value = utf8.AppendRune(dst, r), value[size:]
	}
}

const unicodeEscapeLength = len(`\u0000`)

func decodeEscape(text []byte) (r rune, size int) {
	if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	first, ok := decodeUnicodeEscape(text)
	if !ok {
		return '\\', 1
	}
	if second, ok := decodeUnicodeEscape(text[unicodeEscapeLength:]); ok {
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return pair, 2 * unicodeEscapeLength
		}
	}
	return first, unicodeEscapeLength
}

func decodeUnicodeEscape(text []byte) (rune, bool) {
	if len(text) < unicodeEscapeLength || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	_, err := hex.Decode(unit[:], text[2:unicodeEscapeLength])
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}
