package record

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/kernel"
)

var (
	sampleMark   = Mark{Source: SourceID{1, 2}, Offset: 300, File: File{1, 2, 3, 4, 5}, Minute: 6}
	sampleTotals = Totals{1, 2, 3, 4, 5, 6, 7, 8, 9, 1 << 40, []uint64{11}}
	samplePairs  = AppendPair(AppendPair(nil, []byte("hello"), 3), nil, 1<<33)
)

// stored pairs each stored kind with its bytes in format 1, which every later release must still open.
var stored = []struct {
	record Record
	hex    string
}{
	{&Settings{JSON: []byte(`{}`)}, "01017b7d79d479e8"},
	{&Chunk{Backfill: true, Dropped: 2, Segments: []Segment{{sampleMark, 3, true}}, Body: []byte("a b")}, "01020100020101020000000000000000000000000000ac0201020304050603010061206276c03b58"},
	{&Part{Lane: 1, Pairs: samplePairs}, "0103010568656c6c6f03008080808020743d6f0e"},
	{&Commit{1, 2, 3, Position{4, 5}, 6, 7, sampleTotals, []PartRef{{8, 9, nil}, {1, 0, []byte("part")}}, []uint64{10}, []Mark{sampleMark}, Stall{"gap", Position{11, 12}}}, "010401020304050607010203040506070809808080808020010b0208090001000470617274010a0101020000000000000000000000000000ac02010203040506036761700b0c1bcd933f"},
	{&Marks{[]Mark{sampleMark}}, "01050101020000000000000000000000000000ac020102030405067c9a14ce"},
	{&Cut{}, "01064d0862c4"},
	{&Checkpoint{1, 2, 3, 4, []LaneState{{5, 6, sampleTotals}}, 7, 8, []uint64{9}}, "010701020304010506010203040506070809808080808020010b07080109b13c7a5b"},
	{&State{[]BucketPiece{{1, 2, []byte{0x18, 3}}}, samplePairs}, "01080101020218030568656c6c6f03008080808020d8df877c"},
	{&Barrier{"inbox", []Query{{AskTop, []string{"a"}, 1, "p", []string{"x"}, 2, true, 3, 4}}}, "010905696e626f78010201016101017001017802010304f371de3f"},
}

func samples() []Record {
	records := []Record{
		&Answer{Position{1, 2}, sampleTotals, []Result{{1, 2, 3, 4, 5, []Row{{"w", 6, 7}}, []Point{{8, 9}}, ViewRef{10, 11, 12}, true, "no"}}},
		&PageRequest{ViewRef{1, 2, 3}, 4, true},
		&Page{true, 2, true, samplePairs},
		&Cursor{[]ViewRef{{1, 2, 3}}, true, 4, "{}"},
		&Intake{"error", "{}", []LaneMark{{1, sampleMark}}, true},
	}
	for _, s := range stored {
		records = append(records, s.record)
	}
	return records
}

func blank(r Record) Record { return reflect.New(reflect.TypeOf(r).Elem()).Interface().(Record) }

func TestStoredFormatsDoNotChange(t *testing.T) {
	for _, s := range stored {
		if got := hex.EncodeToString(Encode(s.record)); got != s.hex {
			t.Errorf("%T is %s", s.record, got)
		}
	}
	for word, want := range map[string]int{"": 45, "hello": 149, strings.Repeat("long", 100): 129} {
		if got := PartitionOf([]byte(word), 256); got != want {
			t.Errorf("%.10q is in partition %d", word, got)
		}
	}
}

func TestRecordsRoundTripAndShowAnyDamage(t *testing.T) {
	for _, want := range samples() {
		data, got := Encode(want), blank(want)
		if err := Decode(data, got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
		for bit := range 8 * len(data) {
			damaged := bytes.Clone(data)
			damaged[bit/8] ^= 1 << (bit % 8)
			if !errors.Is(Decode(damaged, blank(want)), ErrDamaged) || !errors.Is(Decode(data[:bit/8], blank(want)), ErrDamaged) {
				t.Fatalf("%T: damage at bit %d passed", want, bit)
			}
		}
	}
}

func TestOtherVersionsAndKindsAreRefused(t *testing.T) {
	if err := Decode(Finish([]byte{Version + 1, byte(kindCut)}), &Cut{}); !errors.Is(err, ErrVersion) {
		t.Errorf("a newer version: %v", err)
	}
	if err := Decode(Encode(&Cut{}), &Settings{}); !errors.Is(err, ErrDamaged) {
		t.Errorf("another kind: %v", err)
	}
}

func TestCompressedChunkKeepsItsText(t *testing.T) {
	want := bytes.Repeat([]byte("a line\n"), 1000)
	chunk := Chunk{Segments: []Segment{{End: Mark{Offset: 7000}, Length: 7000}}, Body: want}
	chunk.Compress(nil)
	if got, err := chunk.Text(nil); err != nil || !chunk.Compressed || !bytes.Equal(got, want) {
		t.Fatalf("%d bytes, %v", len(got), err)
	}
	chunk.Segments[0].Length--
	if _, err := chunk.Text(nil); !errors.Is(err, ErrDamaged) {
		t.Fatalf("text longer than its segments: %v", err)
	}
}

// The checksum is added here, so that the fuzzer reaches the fields.
func FuzzDecode(f *testing.F) {
	for _, r := range samples() {
		f.Add(Begin(nil, r))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = Finish(bytes.Clone(data))
		for _, sample := range samples() {
			first, second := blank(sample), blank(sample)
			if Decode(data, first) != nil {
				continue
			}
			if err := Decode(Encode(first), second); err != nil || !reflect.DeepEqual(first, second) {
				t.Fatalf("%+v came back as %+v, %v", first, second, err)
			}
			if chunk, ok := first.(*Chunk); ok {
				if text, err := chunk.Text(nil); err == nil && len(text) > MaxChunkText {
					t.Fatalf("%d bytes of text", len(text))
				}
			}
		}
	})
}

func FuzzPairReader(f *testing.F) {
	f.Add(samplePairs)
	f.Add(AppendPair(nil, make([]byte, 200), 200))
	readAll := func(pairs []byte) (again []byte, err error) {
		var (
			spans  [2]kernel.Span
			counts [2]uint64
		)
		for r := (PairReader{Pairs: pairs}); !r.Done() && err == nil; {
			var n int
			n, err = r.Read(spans[:], counts[:])
			for i, span := range spans[:n] {
				again = AppendPair(again, pairs[span.Start:span.End], counts[i])
			}
		}
		return again, err
	}
	f.Fuzz(func(t *testing.T, pairs []byte) {
		canonical, _ := readAll(pairs)
		if again, err := readAll(canonical); err != nil || !bytes.Equal(again, canonical) {
			t.Fatalf("%x came back as %x, %v", canonical, again, err)
		}
	})
}
