//go:build !linux

package kernel

// Alloc returns size zero bytes. Free must release them.
func Alloc(size int) []byte { return make([]byte, size) }

// Grow replaces memory from Alloc by the same bytes with at least the given capacity.
func Grow(memory []byte, capacity int) []byte { return append(Alloc(capacity)[:0], memory...) }

// Free leaves memory to the garbage collector.
func Free([]byte) {}
