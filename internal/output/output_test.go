package output

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetcount/jetcount/client"
)

// oddCounts fill several of a sink's buffers with the characters that formats treat specially.
func oddCounts() []client.WordCount {
	alphabet, random := []rune("ab\"\\,;\t =+-@<'\x00\x1b\x7f\u009b\u202e\u2028é日😀"), rand.New(rand.NewPCG(1, 2))
	counts := make([]client.WordCount, 60_000)
	for i := range counts {
		for range random.IntN(8) {
			counts[i].Word += string(alphabet[random.IntN(len(alphabet))])
		}
		counts[i].Count = random.Uint64() >> random.IntN(64)
	}
	return counts
}

func printed(t *testing.T, format Format, counts []client.WordCount) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := NewPrinter(&out, false, format).Counts(client.Snapshot{Lines: 7}, RowsOf(counts)); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestStreamedJSONIsTheReplyObject(t *testing.T) {
	for _, counts := range [][]client.WordCount{{}, oddCounts()} {
		data := printed(t, JSON, counts)
		var reply client.Counts
		if err := json.Unmarshal(data, &reply); err != nil || reply.Words == nil || !slices.Equal(reply.Words, counts) || reply.Lines != 7 {
			t.Errorf("%.200s does not decode to what was printed: %v", data, err)
		}
		if bytes.ContainsFunc(bytes.TrimSpace(data), hidden) {
			t.Error("a control character is not escaped")
		}
	}
}

func TestCSVKeepsWordsAndDisarmsFormulas(t *testing.T) {
	counts := oddCounts()
	records, err := csv.NewReader(bytes.NewReader(printed(t, CSV, counts))).ReadAll()
	if err != nil || len(records) != len(counts)+1 {
		t.Fatalf("read %d records: %v", len(records), err)
	}
	for i, row := range counts {
		word := row.Word
		if strings.IndexAny(strings.TrimLeft(word, " "), "=+-@\t") == 0 {
			word = "'" + word
		}
		if want := []string{word, strconv.FormatUint(row.Count, 10)}; !slices.Equal(records[i+1], want) {
			t.Fatalf("got %q, want %q", records[i+1], want)
		}
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	const n = 500_000
	word := []byte("a\"wörd")
	rows := func(yield func([]byte, uint64) error) (err error) {
		for i := uint64(0); i < n && err == nil; i++ {
			err = yield(word, i)
		}
		return err
	}
	for _, format := range []Format{TSV, CSV, JSON} {
		allocations := testing.AllocsPerRun(1, func() {
			if err := NewPrinter(io.Discard, false, format).Counts(client.Snapshot{}, rows); err != nil {
				t.Error(err)
			}
		})
		if allocations > n/1000 {
			t.Errorf("%s: %v allocations for %d rows", format, allocations, n)
		}
	}
}

func TestAFailedListingLeavesNoDirectory(t *testing.T) {
	root, failure := t.TempDir(), errors.New("the reducer stopped")
	d, err := CreateDirectory(filepath.Join(root, "a", "b", "out"), 2)
	if err != nil {
		t.Fatal(err)
	}
	err = d.Write(func(yield func([]byte, uint64) error) error { return errors.Join(RowsOf(oddCounts())(yield), failure) })
	if !errors.Is(err, failure) || d.Close() != nil {
		t.Errorf("got %v", err)
	}
	if entries, _ := os.ReadDir(root); len(entries) > 0 {
		t.Errorf("left %v", entries)
	}
}

func TestTablesAlignWideCharacters(t *testing.T) {
	got := printed(t, Aligned, []client.WordCount{{Word: "日本語", Count: 4120}, {Word: "e\u0301", Count: 1}, {Word: "\x1b", Count: 20}})
	if want := "WORD    COUNT\n日本語  4,120\ne\u0301           1\n\\x1b       20\n"; string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestText(t *testing.T) {
	for _, c := range [][2]string{
		{Safe("a\x1b[0m\t\u009b\u202e\x9b"), `a\x1b[0m\t\u009b\u202e` + "\ufffd"},
		{Safe("می\u200cروم \\ '"), "می\u200cروم \\ '"},
		{Clip("日本語です", 6), "日本…"},
		{Number(math.MaxUint64), "18,446,744,073,709,551,615"},
		{Number(999), "999"},
		{Duration(90 * time.Minute), "1h30m"},
		{Duration(24 * time.Hour), "24h"},
		{Duration(10 * time.Second), "10s"},
		{Bar(1, math.MaxUint64, 4), "▏"},
		{Bar(5, 8, 4), "██▌"},
		{progressLine(1<<20, 4<<20, time.Second, 60), "██░░░░░░  25%  1.0 MiB of 4.0 MiB  1.0 MiB/s  4s left"},
		{progressLine(0, 10, time.Second, 20), "  0%  0 B of 10 B  …"},
		{progressLine(2048, -1, 2*time.Second, 60), "2.0 KiB read  1.0 KiB/s  2s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
