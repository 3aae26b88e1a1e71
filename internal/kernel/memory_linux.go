package kernel

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	// mapFrom is the size from which memory comes straight from the system. There
	// it can grow without a copy, use huge pages, and go back the moment it is
	// freed, and the garbage collector does not reserve as much again beside it.
	mapFrom = 256 << 10
	// hugePage saves most page faults and TLB misses, and wastes up to its size per mapping.
	hugePage = 2 << 20
	// hugeFrom is the size from which that trade pays.
	hugeFrom = 4 * hugePage
)

func mappedSize(size int) int {
	unit := mapFrom
	if size >= hugeFrom/2 {
		unit = hugePage
	}
	return (size + unit - 1) / unit * unit
}

// mapped finishes a mapping. Like the Go runtime, it does not outlive a refusal of memory.
func mapped(memory []byte, err error) []byte {
	if err != nil {
		panic(fmt.Sprintf("out of memory: %v", err))
	}
	if len(memory) >= hugeFrom {
		_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only advice
	}
	return memory
}

// Alloc returns size zero bytes, perhaps with more capacity. Free must release them.
func Alloc(size int) []byte {
	if size < mapFrom {
		return make([]byte, size)
	}
	return mapped(unix.Mmap(-1, 0, mappedSize(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE))[:size]
}

// Grow replaces memory from Alloc by the same bytes with at least the given capacity.
func Grow(memory []byte, capacity int) []byte {
	if cap(memory) < mapFrom {
		return append(Alloc(capacity)[:0], memory...)
	}
	return mapped(unix.Mremap(memory[:cap(memory)], mappedSize(capacity), unix.MREMAP_MAYMOVE))[:len(memory)]
}

// Free releases memory from Alloc or Grow. Nothing may refer to it afterwards.
func Free(memory []byte) {
	if cap(memory) < mapFrom {
		return
	}
	if err := unix.Munmap(memory[:cap(memory)]); err != nil {
		panic(fmt.Sprintf("freed memory that was not mapped: %v", err))
	}
}
