package window

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
)

// signpostEvery is how many sorted entries lie between signposts: more make a
// lookup slower, fewer cost memory.
const signpostEvery = 64

// An Entry is a count of the word at a ref of the partition's table.
type Entry struct {
	Ref   uint32
	Count uint64
}

// A Run is encoded entries: for each, the signed distance from the ref before, and the count.
type Run struct {
	Data     []byte
	previous uint32
}

// Append adds an entry.
func (r *Run) Append(ref uint32, count uint64) {
	r.Data = binary.AppendUvarint(binary.AppendVarint(r.Data, int64(ref)-int64(r.previous)), count)
	r.previous = ref
}

// entries yields what is encoded in data after the ref previous. If data is
// malformed, the last entry has ref 0.
func entries(data []byte, previous uint32) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for len(data) > 0 {
			distance, n := binary.Varint(data)
			count, m := binary.Uvarint(data[max(n, 0):])
			if n <= 0 || m <= 0 {
				yield(Entry{})
				return
			}
			data, previous = data[n+m:], previous+uint32(distance)
			if !yield(Entry{previous, count}) {
				return
			}
		}
	}
}

// Entries decodes a run's Data. If that is malformed, the last entry has ref 0.
func Entries(data []byte) iter.Seq[Entry] { return entries(data, 0) }

// A signpost is a place in the sorted entries, and the ref before it.
type signpost struct {
	offset   int
	previous uint32
}

// A Bucket is what one minute added to a partition. Its bytes are only ever
// appended to or replaced, so a copy of the struct is a snapshot.
type Bucket struct {
	Minute int64
	Lines  uint64 // of the whole job
	Words  uint64 // of this partition

	sorted    []byte // one entry a word
	signposts []signpost
	tail      Run // added since, in any order
	tailLen   int
}

// Add counts a word.
func (b *Bucket) Add(ref uint32, count uint64) {
	b.tail.Append(ref, count)
	b.tailLen++
	b.Words += count
}

// All yields the entries. A ref may come more than once.
func (b *Bucket) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, data := range [][]byte{b.sorted, b.tail.Data} {
			for entry := range Entries(data) {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// Count returns one word's count.
func (b *Bucket) Count(ref uint32) (count uint64) {
	if i := sort.Search(len(b.signposts), func(i int) bool { return b.signposts[i].previous >= ref }) - 1; i >= 0 {
		for entry := range entries(b.sorted[b.signposts[i].offset:], b.signposts[i].previous) {
			if entry.Ref == ref {
				count = entry.Count
			}
			if entry.Ref >= ref {
				break
			}
		}
	}
	for entry := range Entries(b.tail.Data) {
		if entry.Ref == ref {
			count += entry.Count
		}
	}
	return count
}

func (b *Bucket) memory() int { return 128 + cap(b.sorted) + cap(b.tail.Data) + 16*cap(b.signposts) }

// compact merges the tail into the sorted entries.
func (b *Bucket) compact() {
	var run Run
	b.signposts = nil
	for i, entry := range combine(slices.AppendSeq(make([]Entry, 0, b.tailLen), b.All())) {
		if i%signpostEvery == 0 {
			b.signposts = append(b.signposts, signpost{len(run.Data), run.previous})
		}
		run.Append(entry.Ref, entry.Count)
	}
	b.sorted, b.tail, b.tailLen = slices.Clone(run.Data), Run{}, 0
}

// combine returns one entry a ref, in the order of refs. It may reuse list.
func combine(list []Entry) []Entry {
	list = sortByRef(list)
	combined := list[:0]
	for _, entry := range list {
		if last := len(combined) - 1; last >= 0 && combined[last].Ref == entry.Ref {
			combined[last].Count += entry.Count
		} else {
			combined = append(combined, entry)
		}
	}
	return combined
}

// sortByRef is a radix sort, least significant byte first.
func sortByRef(list []Entry) []Entry {
	var used uint32
	sorted := true
	for i, entry := range list {
		used |= entry.Ref
		sorted = sorted && (i == 0 || list[i-1].Ref <= entry.Ref)
	}
	if sorted {
		return list
	}
	spare := make([]Entry, len(list))
	for shift := 0; used>>shift != 0; shift += 8 {
		var starts [257]int
		for _, entry := range list {
			starts[int(uint8(entry.Ref>>shift))+1]++
		}
		for digit := range 256 {
			starts[digit+1] += starts[digit]
		}
		for _, entry := range list {
			at := &starts[uint8(entry.Ref>>shift)]
			spare[*at] = entry
			*at++
		}
		list, spare = spare, list
	}
	return list
}
