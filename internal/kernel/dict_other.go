//go:build !amd64 || purego

package kernel

// Prefetch starts to load the arena entries at refs, where the processor has assembly for it.
func Prefetch([]byte, []uint32) {}

func (d *Dict) intern(text []byte, spans []Span, hashes, refs []uint32) {
	d.internGo(text, spans, hashes, refs)
}

func (*Dict) hash(word []byte) uint32 { return hashGo(word) }
