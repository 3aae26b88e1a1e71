package table

import (
	"sync/atomic"

	"github.com/jetcount/jetcount/internal/kernel"
)

// holders counts a table and the frozen copies that share its arena.
type holders struct {
	atomic.Int32
	tableLeft atomic.Bool
}

func newHolders() *holders {
	h := new(holders)
	h.Store(1)
	return h
}

func (h *holders) release(arena []byte) {
	if h.Add(-1) == 0 {
		kernel.Free(arena)
	}
}

// Frozen is a table's entries at one instant. Any goroutine may read it, until it is released.
type Frozen struct {
	Entries
	Len     int
	holders *holders
}

// Freeze costs nothing now: the table copies its entries if it changes while they are still held.
func (t *Table) Freeze() *Frozen {
	t.holders.Add(1)
	return &Frozen{Entries: t.dict.Arena, Len: t.dict.Words, holders: t.holders}
}

// Release must be called once.
func (f *Frozen) Release() {
	f.holders.release(f.Entries)
	f.Entries = nil
}

// Memory returns f's share of the bytes that only frozen copies hold.
func (f *Frozen) Memory() int {
	if !f.holders.tableLeft.Load() {
		return 0
	}
	return len(f.Entries) / int(max(f.holders.Load(), 1))
}

// leaveArena ends the table's hold on its arena.
func (t *Table) leaveArena() {
	t.holders.release(t.dict.Arena)
	t.holders.tableLeft.Store(true)
}

// own gives the table an arena that nothing else holds.
func (t *Table) own() {
	if t.holders.Load() == 1 {
		return
	}
	own := kernel.Alloc(cap(t.dict.Arena))[:len(t.dict.Arena)]
	copy(own, t.dict.Arena)
	t.leaveArena()
	t.dict.Arena, t.holders = own, newHolders()
}
