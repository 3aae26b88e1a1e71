package table

import (
	"sync/atomic"

	"github.com/jetcount/jetcount/internal/kernel"
)

// Frozen is a table's entries at one instant. Any goroutine may read it, until it is released.
type Frozen struct {
	Entries
	Len     int
	holders *atomic.Int32
}

// Freeze costs nothing now: the table copies its entries if it changes while they are still held.
func (t *Table) Freeze() *Frozen {
	t.holders.Add(1)
	return &Frozen{Entries: t.dict.Arena, Len: t.dict.Words, holders: t.holders}
}

// Release must be called once.
func (f *Frozen) Release() {
	release(f.Entries, f.holders)
	f.Entries = nil
}

// Memory returns the bytes that releasing f would free.
func (f *Frozen) Memory() int {
	if f.holders.Load() > 1 {
		return 0
	}
	return len(f.Entries)
}

func release(arena []byte, holders *atomic.Int32) {
	if holders.Add(-1) == 0 {
		kernel.Free(arena)
	}
}

// own gives the table an arena that nothing else holds.
func (t *Table) own() {
	if t.holders.Load() == 1 {
		return
	}
	shared := t.dict.Arena
	t.dict.Arena = kernel.Alloc(cap(shared))[:len(shared)]
	copy(t.dict.Arena, shared)
	release(shared, t.holders)
	t.holders = new(atomic.Int32)
	t.holders.Store(1)
}
