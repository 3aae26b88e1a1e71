//go:build !amd64 || purego

package kernel

import "encoding/binary"

// Prefetch starts to load the arena entries at refs, where the processor has assembly for it.
func Prefetch([]byte, []uint32) {}

// Increment adds 1 to the count of the entry at each of refs.
func Increment(arena []byte, refs []uint32) {
	for _, ref := range refs {
		count := arena[ref : ref+8 : ref+8]
		binary.LittleEndian.PutUint64(count, binary.LittleEndian.Uint64(count)+1)
	}
}

func (d *Dict) intern(text []byte, spans []Span, scratch, refs []uint32) {
	d.internGo(text, spans, scratch, refs)
}

func (*Dict) hash(word []byte) uint32 { return hashGo(word) }
