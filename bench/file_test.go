package main

import (
	"strings"
	"testing"
)

func TestPlainCopyHasOnlyWhatDuckDBReads(t *testing.T) {
	long := strings.Repeat("x", longLine)
	for text, want := range map[string]string{
		"":                         "",
		"a b\n\nc":                 "a b\n\nc\n",
		"a\tb\fc\rd\r\ne\x01f\n":   "a b c d\ne f\n",
		"caf\xe9 é\n":              "caf\uFFFD é\n",
		long + "y " + long + " z ": long + "y\n" + long + "\nz \n",
	} {
		var got strings.Builder
		if err := copyPlain(&got, strings.NewReader(text)); err != nil || got.String() != want {
			t.Errorf("the copy of %.40q is %.40q (%v), want %.40q", text, got.String(), err, want)
		}
	}
}
