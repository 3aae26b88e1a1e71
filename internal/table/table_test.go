package table

import (
	"bytes"
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/kernel"
)

// join lays words end to end with no spare capacity, so that a read past the text would show.
func join(words []string) ([]byte, []kernel.Span) {
	var (
		text  []byte
		spans []kernel.Span
	)
	for _, word := range words {
		spans = append(spans, kernel.Span{Start: uint32(len(text)), End: uint32(len(text) + len(word))})
		text = append(text, word...)
	}
	return slices.Clip(text), spans
}

func contents(e Entries) map[string]uint64 {
	counts := map[string]uint64{}
	for ref, word := range e.All() {
		counts[string(word)] += e.Count(ref)
	}
	return counts
}

// checkAgainstMap compares counting, finding and both sorts with their naive twins.
func checkAgainstMap(t *testing.T, words []string) {
	t.Helper()
	table, want := New(0), map[string]uint64{}
	defer table.Release()
	table.CountWords(join(words))
	for _, word := range words {
		want[word]++
	}
	e := table.Entries()
	if table.Len() != len(want) || !maps.Equal(contents(e), want) {
		t.Fatalf("counted %d distinct words, want %d with other counts", table.Len(), len(want))
	}
	var refs []Ref
	for word, count := range want {
		ref := table.Find([]byte(word))
		if refs = append(refs, ref); e.Count(ref) != count {
			t.Fatalf("Find(%q) has count %d, want %d", word, e.Count(ref), count)
		}
		if _, seen := want[word+"\x00"]; !seen && table.Find([]byte(word+"\x00")) != 0 {
			t.Fatalf("found %q", word+"\x00")
		}
	}
	for _, byCount := range []bool{false, true} {
		e.Sort(refs, byCount)
		if !slices.IsSortedFunc(refs, func(a, b Ref) int {
			if byCount && e.Count(a) != e.Count(b) {
				return cmp.Compare(e.Count(b), e.Count(a))
			}
			return bytes.Compare(e.Word(a), e.Word(b))
		}) || len(slices.Compact(slices.Clone(refs))) != len(want) {
			t.Fatalf("wrong order, byCount %v", byCount)
		}
	}
}

func randomWords(r *rand.Rand, n int) []string {
	alphabet := []string{"ab", "\x00\x01\xff", "0123456789abcdef", "abcdefghijklmnopqrstuvwxyzé单"}[r.IntN(4)]
	stem := strings.Repeat("p", []int{0, 0, 6, 7, 30, 300}[r.IntN(6)])
	words := make([]string, n)
	for i := range words {
		word := []byte(stem[:r.IntN(2)*len(stem)])
		for range r.IntN(1 + r.IntN(70)) {
			word = append(word, alphabet[r.IntN(len(alphabet))])
		}
		if words[i] = string(word); r.IntN(3) == 0 {
			words[i] = words[r.IntN(i+1)]
		}
	}
	return words
}

func TestTableAgreesWithMap(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		checkAgainstMap(t, randomWords(r, r.IntN(1<<r.IntN(14))))
	}
	checkAgainstMap(t, randomWords(rand.New(rand.NewPCG(1, 1)), 400_000))
}

func FuzzTableAgreesWithMap(f *testing.F) {
	f.Add("a b  a a\x00 " + strings.Repeat("x", 33) + " " + strings.Repeat("x", 32))
	f.Fuzz(func(t *testing.T, text string) { checkAgainstMap(t, strings.Split(text, " ")) })
}

func TestFrozenOutlivesChangesAndTheTable(t *testing.T) {
	table := New(0)
	table.CountWords(join(randomWords(rand.New(rand.NewPCG(2, 0)), 50_000)))
	want, frozen := contents(table.Entries()), table.Freeze()
	defer frozen.Release()
	table.CountWords(join(slices.Collect(maps.Keys(want))))
	table.Reset()
	table.Release()
	if !maps.Equal(contents(frozen.Entries), want) {
		t.Fatal("the frozen entries changed")
	}
}

func TestFrozenCopiesAccountForAnArenaThatTheTableLeft(t *testing.T) {
	table := New(0)
	defer table.Release()
	table.CountWords(join([]string{"even"}))
	size, first, second := len(table.Entries()), table.Freeze(), table.Freeze()
	defer second.Release()
	want := func(bytes int) {
		t.Helper()
		if got := first.Memory() + second.Memory(); got != bytes {
			t.Errorf("the copies hold %d bytes, want %d", got, bytes)
		}
	}
	want(0)
	table.CountWords(join([]string{"more"}))
	want(size)
	first.Release()
	want(size)
}

func TestCountsPass32Bits(t *testing.T) {
	table := New(0)
	defer table.Release()
	text, spans := join([]string{"w"})
	table.Add(table.Intern(text, spans)[0], 1<<32-1)
	table.CountWords(text, spans)
	if got := table.Entries().Count(table.Find(text)); got != 1<<32 {
		t.Fatalf("count %d, want 2^32", got)
	}
}

func TestCountingAllocatesNothing(t *testing.T) {
	table := New(0)
	defer table.Release()
	text, spans := join(randomWords(rand.New(rand.NewPCG(3, 0)), 5000))
	table.CountWords(text, spans)
	if allocations := testing.AllocsPerRun(5, func() { table.CountWords(text, spans) }); allocations != 0 {
		t.Fatalf("%v allocations", allocations)
	}
}
