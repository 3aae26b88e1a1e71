package partition

import (
	"github.com/jetcount/jetcount/internal/table"
	"github.com/jetcount/jetcount/internal/window"
)

// rises stands in front of the bucket that is being added to. It notes a word's
// total when that first rises, so a word costs the bucket one entry however many
// pairs bring it.
type rises struct {
	bucket *window.Bucket // nil while nothing is to be noted
	before window.Run
	noted  []uint64 // a bit for each 8 bytes of the table's entries, which are longer than that
}

// note takes words whose totals are about to rise.
func (r *rises) note(words table.Entries, refs []table.Ref) {
	r.noted = append(r.noted, make([]uint64, max(len(words)/512+1-len(r.noted), 0))...)
	for _, ref := range refs {
		if bits, bit := &r.noted[ref/512], uint64(1)<<(ref/8%64); *bits&bit == 0 {
			*bits |= bit
			r.before.Append(ref, words.Count(ref))
		}
	}
}

// settle brings the bucket up to date, and lets go of it.
func (r *rises) settle(words table.Entries) {
	for before := range window.Entries(r.before.Data) {
		r.bucket.Add(before.Ref, words.Count(before.Ref)-before.Count)
		r.noted[before.Ref/512] = 0
	}
	r.bucket, r.before = nil, window.Run{}
}

func (r *rises) memory() int { return cap(r.before.Data) + 8*cap(r.noted) }
