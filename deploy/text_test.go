package deploy

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/natstest"
)

// A tally is the counts that a job should have.
type tally map[string]int

// text returns lines that each bring one word of their own, and adds them to the tally.
func (counts tally) text(name string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "common word%d %s-%d\n", i%100, name, i)
	}
	for word := range strings.FieldsSeq(text.String()) {
		counts[word]++
	}
	return text.String()
}

// file is text, in a file.
func (counts tally) file(t *testing.T, name string, lines int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	natstest.Check(t, os.WriteFile(path, []byte(counts.text(name, lines)), 0o600))
	return path
}

// check compares the tally with the output of export.
func (counts tally) check(t *testing.T, export string) {
	t.Helper()
	rows := slices.Collect(strings.Lines(export))
	if len(rows) != len(counts) {
		t.Fatalf("the export has %d words, want %d", len(rows), len(counts))
	}
	for i, word := range slices.Sorted(maps.Keys(counts)) {
		if want := fmt.Sprintf("%s\t%d\n", word, counts[word]); rows[i] != want {
			t.Fatalf("the export has %q, want %q", rows[i], want)
		}
	}
}
