package partition

import (
	"fmt"
	"iter"
	"slices"

	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/table"
	"github.com/jetcount/jetcount/internal/window"
)

// A Snapshot is a partition at one instant, to be stored while the partition goes on.
type Snapshot struct {
	// Checkpoint lacks only the sequences and size of the states.
	Checkpoint record.Checkpoint
	totals     *table.Frozen
	buckets    []window.Bucket
}

// Snapshot freezes the partition, which has been fed the ledger up to position,
// for a checkpoint that lets the ledger be trimmed up to cut. It returns nil
// while a part from before the cut still waits for its commit.
func (p *Partition) Snapshot(cut, position uint64) *Snapshot {
	replayFrom := position + 1
	if len(p.held) > 0 {
		replayFrom = p.held[0].sequence
	}
	if replayFrom <= cut || position < p.position {
		return nil
	}
	p.settle()
	return &Snapshot{
		Checkpoint: record.Checkpoint{
			Partition: p.Number, Cut: cut, Position: position, ReplayFrom: replayFrom, Lanes: slices.Clone(p.lanes), Words: p.totals.Len(),
		},
		totals: p.totals.Freeze(), buckets: p.buckets.Freeze(),
	}
}

// Release frees the snapshot's memory.
func (s *Snapshot) Release() { s.totals.Release() }

// States yields the snapshot as encoded state records, each valid until the next.
func (s *Snapshot) States() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		data := record.Begin(nil, &record.State{})
		empty := len(data)
		for ref, word := range s.totals.All() {
			if data = record.AppendPair(data, word, s.totals.Count(ref)); len(data) >= record.PairsSize {
				if !yield(record.Finish(data)) {
					return
				}
				data = data[:empty]
			}
		}
		if len(data) > empty && !yield(record.Finish(data)) {
			return
		}
		s.bucketStates(yield)
	}
}

// bucketStates packs the buckets into few records, since a quiet day has 1,440 small ones.
func (s *Snapshot) bucketStates(yield func([]byte) bool) {
	var state record.State
	size := 0
	flush := func() bool {
		data := record.Encode(&state)
		state.Buckets, size = nil, 0
		return yield(data)
	}
	for _, bucket := range s.buckets {
		piece, run := record.BucketPiece{Minute: bucket.Minute, Lines: bucket.Lines}, window.Run{}
		end := func() {
			piece.Entries = run.Data
			state.Buckets, size = append(state.Buckets, piece), size+len(run.Data)+24
			piece.Lines, run = 0, window.Run{}
		}
		for entry := range bucket.All() {
			if run.Append(entry.Ref, entry.Count); size+len(run.Data) >= record.PairsSize {
				if end(); !flush() {
					return
				}
			}
		}
		if end(); size >= record.PairsSize && !flush() {
			return
		}
	}
	if size > 0 {
		flush()
	}
}

// Load adds the next of a checkpoint's state records. Words that are added in
// their first order get their first refs again, which the buckets rely on.
func (p *Partition) Load(data []byte) error {
	var state record.State
	if err := record.Decode(data, &state); err != nil {
		return err
	}
	if len(state.Buckets) > 0 && p.knownRefs == nil {
		p.knownRefs = make([]uint64, len(p.totals.Entries())/64+1)
		for ref := range p.totals.Entries().All() {
			p.knownRefs[ref/64] |= 1 << (ref % 64)
		}
	}
	for _, piece := range state.Buckets {
		bucket := p.buckets.At(piece.Minute, p.totals.Len())
		bucket.Lines += piece.Lines
		for entry := range window.Entries(piece.Entries) {
			if int(entry.Ref/64) >= len(p.knownRefs) || p.knownRefs[entry.Ref/64]>>(entry.Ref%64)&1 == 0 {
				return fmt.Errorf("%w: a bucket counts no known word", record.ErrDamaged)
			}
			bucket.Add(entry.Ref, entry.Count)
		}
	}
	return p.add(state.Pairs)
}
