package kernel

import (
	"math/bits"
	"slices"
)

// A ByteSet is a set of byte values, laid out for both Mark routines.
type ByteSet struct {
	// Byte b is bit b>>4&7 of nibbles[b>>7][b&15]. The assembly expects this field first.
	nibbles [2][16]byte
	members [256]byte
}

// NewByteSet returns the set of the bytes for which member is true.
func NewByteSet(member func(b byte) bool) *ByteSet {
	set := new(ByteSet)
	for b := range 256 {
		if member(byte(b)) {
			set.nibbles[b>>7][b&15] |= 1 << (b >> 4 & 7)
			set.members[b] = 1
		}
	}
	return set
}

// Has reports whether b is in the set.
func (s *ByteSet) Has(b byte) bool { return s.members[b] != 0 }

// A Mask has one bit for each byte of a text: bit i%64 of element i/64.
// Zeros follow the last byte's bit, including one whole element.
type Mask []uint64

// Mark returns the mask of text's bytes that are in the set, reusing mask's memory.
func (s *ByteSet) Mark(mask Mask, text []byte) Mask {
	whole := len(text) / 64
	mask = slices.Grow(mask[:0], whole+2)[:whole+2]
	markBlocks(mask[:whole], text, s)

	var tail [64]byte
	n := copy(tail[:], text[whole*64:])
	markBlocks(mask[whole:whole+1], tail[:], s)
	mask[whole] &= 1<<n - 1
	mask[whole+1] = 0
	return mask
}

// Bits returns the bits of the span's first 64 bytes, the first byte's lowest.
func (m Mask) Bits(span Span) uint64 {
	i, shift := span.Start/64, span.Start%64
	return (m[i]>>shift | m[i+1]<<1<<(63-shift)) & (1<<(span.End-span.Start) - 1)
}

// Runs returns the mask's runs of set bits in order, reusing spans' memory.
func (m Mask) Runs(spans []Span) []Span {
	count, carry := 0, uint64(0)
	for _, word := range m {
		count += bits.OnesCount64(word &^ (word<<1 | carry))
		carry = word >> 63
	}
	// The vector routine stores eight edges at a time, wanted or not.
	const overshoot = 4
	spans = slices.Grow(spans[:0], count+overshoot)[:count+overshoot]
	flattenRuns(spans, m)
	return spans[:count]
}

// LowerASCII returns a copy of text with A to Z in lower case, reusing dst's memory.
func LowerASCII(dst, text []byte) []byte {
	dst = slices.Grow(dst[:0], len(text))[:len(text)]
	whole := len(text) &^ 31
	lowerBlocks(dst[:whole], text)
	lowerGo(dst[whole:], text[whole:])
	return dst
}

func markGo(mask Mask, text []byte, set *ByteSet) {
	in := &set.members
	for i := range mask {
		block := (*[64]byte)(text[i*64:])
		var word uint64
		for j := 0; j < 64; j += 8 {
			b := (*[8]byte)(block[j:])
			word |= uint64(in[b[0]]|in[b[1]]<<1|in[b[2]]<<2|in[b[3]]<<3|
				in[b[4]]<<4|in[b[5]]<<5|in[b[6]]<<6|in[b[7]]<<7) << j
		}
		mask[i] = word
	}
}

func flattenGo(spans []Span, mask Mask) {
	var started, ended int
	var carry uint64
	for i, word := range mask {
		before := word<<1 | carry
		carry = word >> 63
		for starts := word &^ before; starts != 0; starts &= starts - 1 {
			spans[started].Start = uint32(i*64 + bits.TrailingZeros64(starts))
			started++
		}
		for ends := before &^ word; ends != 0; ends &= ends - 1 {
			spans[ended].End = uint32(i*64 + bits.TrailingZeros64(ends))
			ended++
		}
	}
}

func lowerGo(dst, text []byte) {
	for i, b := range text[:len(dst)] {
		if b-'A' < 26 {
			b += 'a' - 'A'
		}
		dst[i] = b
	}
}
