package record

import (
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/jetcount/jetcount/internal/kernel"
)

// PairsSize is the size at which a writer ends a run of pairs. With the longest
// word on top it still fits a record. Larger runs cost fewer disk syncs; smaller
// ones stay in the processor's cache on their way through NATS.
const PairsSize = 512 << 10

// ErrPairs reports a run of pairs that cannot be read.
var ErrPairs = fmt.Errorf("%w: malformed pairs", ErrDamaged)

// PartitionOf returns the partition that owns word. Stored data depends on it.
func PartitionOf(word []byte, partitions int) int {
	return int(xxh3.Hash(word) >> 32 * uint64(partitions) >> 32)
}

// AppendPair appends a (word, count) pair to a run of them. It may read word's spare capacity.
func AppendPair(pairs, word []byte, count uint64) []byte {
	// Where both slices have capacity to spare, a copy of fixed size saves branching on the length.
	const wide = kernel.Padding
	if at := len(pairs); len(word) <= wide && cap(word) >= wide && cap(pairs)-at > wide {
		room := (*[1 + wide]byte)(pairs[at : at+1+wide])
		room[0], *(*[wide]byte)(room[1:]) = byte(len(word)), [wide]byte(word[:wide])
		return binary.AppendUvarint(pairs[:at+1+len(word)], count)
	}
	pairs = binary.AppendUvarint(pairs, uint64(len(word)))
	pairs = append(pairs, word...)
	return binary.AppendUvarint(pairs, count)
}

// A PairReader reads a run of pairs a block at a time.
type PairReader struct {
	Pairs  []byte // the spans point into it
	Offset int    // of the next pair
}

// Done reports whether every pair has been read.
func (r *PairReader) Done() bool { return r.Offset >= len(r.Pairs) }

// Read fills spans and counts, which have one length, and returns how many pairs it read.
func (r *PairReader) Read(spans []kernel.Span, counts []uint64) (int, error) {
	pairs, at, n := r.Pairs, r.Offset, 0
	counts = counts[:len(spans)]
	for ; n < len(spans) && at < len(pairs); n++ {
		length, size := uint64(pairs[at]), 1
		if length >= 0x80 {
			length, size = binary.Uvarint(pairs[at:])
		}
		if at += size; size <= 0 || length >= uint64(len(pairs)-at) {
			return n, ErrPairs
		}
		end := at + int(length)
		count, size := uint64(pairs[end]), 1
		if count >= 0x80 {
			if count, size = binary.Uvarint(pairs[end:]); size <= 0 {
				return n, ErrPairs
			}
		}
		spans[n], counts[n] = kernel.Span{Start: uint32(at), End: uint32(end)}, count
		at = end + size
	}
	r.Offset = at
	return n, nil
}

// A Part is some of one batch's pairs for one partition.
type Part struct {
	Lane  int
	Pairs []byte
}

func (*Part) kind() kind { return kindPart }

func (p *Part) fields(c *codec) {
	c.int(&p.Lane)
	c.rest(&p.Pairs)
}

// Begin starts a record whose last field is still empty, so that the caller can
// append that field's bytes in place and then call Finish.
func Begin(buffer []byte, r Record) []byte {
	data := Append(buffer[:0], r)
	return data[:len(data)-checksumSize]
}

// Finish completes a record that Begin started.
func Finish(data []byte) []byte { return seal(data, 0) }
