// Package window keeps recent counts in one-minute buckets, and says what has changed between them.
package window

import (
	"cmp"
	"slices"
)

// shortTail is a number of unsorted entries too small to be worth sorting again and again.
const shortTail = 4096

// Buckets is a partition's recent minutes.
type Buckets struct {
	list   []*Bucket // oldest first
	open   *Bucket   // the last one returned by At
	closed int       // the memory of the others
}

func (w *Buckets) search(minute int64) (int, bool) {
	return slices.BinarySearchFunc(w.list, minute, func(b *Bucket, minute int64) int { return cmp.Compare(b.Minute, minute) })
}

// At returns the bucket of a minute, to add to until the next call. The
// partition's number of distinct words bounds how far the bucket can grow.
func (w *Buckets) At(minute int64, distinct int) *Bucket {
	if left := w.open; left != nil {
		// Lanes that lag by different amounts go back and forth between buckets, so a small tail may stay.
		if left.tailLen > 2*distinct+shortTail || left.Minute != minute && len(left.tail.Data) > len(left.sorted)/4 {
			left.compact()
		}
		w.closed += left.memory()
	}
	i, found := w.search(minute)
	if found {
		w.closed -= w.list[i].memory()
	} else {
		w.list = slices.Insert(w.list, i, &Bucket{Minute: minute})
	}
	w.open = w.list[i]
	return w.open
}

// Expire drops the buckets before a minute.
func (w *Buckets) Expire(before int64) {
	for len(w.list) > 0 && w.list[0].Minute < before {
		if w.list[0] == w.open {
			w.open = nil
		} else {
			w.closed -= w.list[0].memory()
		}
		w.list[0], w.list = nil, w.list[1:]
	}
}

// Memory returns the bytes in use.
func (w *Buckets) Memory() int {
	if w.open == nil {
		return w.closed
	}
	return w.closed + w.open.memory()
}

// Freeze returns the buckets as they are now. Any goroutine may read them.
func (w *Buckets) Freeze() []Bucket {
	frozen := make([]Bucket, len(w.list))
	for i, b := range w.list {
		frozen[i] = *b
	}
	return frozen
}

// A Range is consecutive buckets.
type Range []*Bucket

// Between returns the buckets from one minute up to, but without, another.
func (w *Buckets) Between(from, to int64) Range {
	i, _ := w.search(from)
	j, _ := w.search(to)
	return w.list[i:max(i, j)]
}

// Count returns one word's count.
func (r Range) Count(ref uint32) (count uint64) {
	for _, b := range r {
		count += b.Count(ref)
	}
	return count
}

// Sum returns each word's count, in the order of refs.
func (r Range) Sum() []Entry {
	var sum []Entry
	combined := 0
	for _, b := range r {
		if sum = slices.AppendSeq(sum, b.All()); len(sum) > 4*combined+16*shortTail {
			sum = combine(sum)
			combined = len(sum)
		}
	}
	return combine(sum)
}
