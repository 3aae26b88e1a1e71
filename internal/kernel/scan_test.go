package kernel

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestScanRoutinesAgreeWithTheirTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	randomBytes := func(n int) []byte {
		data := make([]byte, n)
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		return data
	}
	for length := range 600 {
		checkScan(t, randomBytes(length), randomBytes(random.IntN(1<<random.IntN(12))))
	}
}

func FuzzScan(f *testing.F) {
	f.Add([]byte("@AZ[`az{ \x00\x7f\x80\xc1\xff"), []byte(" \xff"))
	f.Add(bytes.Repeat([]byte("a"), 128), []byte("a"))
	f.Add(bytes.Repeat([]byte("a "), 96), []byte("a"))
	f.Fuzz(checkScan)
}

func checkScan(t *testing.T, text, members []byte) {
	set := NewByteSet(func(b byte) bool { return slices.Contains(members, b) })
	wantMask := make(Mask, len(text)/64+2)
	var wantRuns []Span
	wantLower := slices.Clone(text)
	for i, b := range text {
		if 'A' <= b && b <= 'Z' {
			wantLower[i] += 'a' - 'A'
		}
		if !set.Has(b) {
			continue
		}
		wantMask[i/64] |= 1 << (i % 64)
		if i == 0 || !set.Has(text[i-1]) {
			wantRuns = append(wantRuns, Span{Start: uint32(i)})
		}
		wantRuns[len(wantRuns)-1].End = uint32(i + 1)
	}

	stale := slices.Repeat(Mask{1<<64 - 1}, len(wantMask))
	twinMask := make(Mask, len(text)/64)
	markGo(twinMask, text, set)
	if got := set.Mark(stale, text); !slices.Equal(got, wantMask) || !slices.Equal(twinMask, wantMask[:len(twinMask)]) {
		t.Fatalf("Mark = %x, its twin = %x, want %x", got, twinMask, wantMask)
	}

	// The canary lies just past the capacity that Runs asks for.
	canary := Span{Start: 7, End: 7}
	room := append(make([]Span, len(wantRuns)+4), canary)
	twinRuns := make([]Span, len(wantRuns))
	flattenGo(twinRuns, wantMask)
	if got := wantMask.Runs(room[: 0 : len(room)-1]); !slices.Equal(got, wantRuns) || !slices.Equal(twinRuns, wantRuns) {
		t.Fatalf("Runs = %v, its twin = %v, want %v", got, twinRuns, wantRuns)
	}
	if room[len(room)-1] != canary {
		t.Fatal("Runs wrote past its slice")
	}
	for _, run := range wantRuns {
		if got, want := wantMask.Bits(run), uint64(1)<<(run.End-run.Start)-1; got != want {
			t.Fatalf("Bits(%v) = %x, want %x", run, got, want)
		}
	}

	twinLower := make([]byte, len(text))
	lowerGo(twinLower, text)
	if got := LowerASCII(nil, text); !bytes.Equal(got, wantLower) || !bytes.Equal(twinLower, wantLower) {
		t.Fatalf("LowerASCII = %q, its twin = %q, want %q", got, twinLower, wantLower)
	}
}
