package kernel

import "unsafe"

// plain is the types that may live outside the Go heap: they hold no pointers.
type plain interface{ Group | uint32 | uint64 }

// AllocOf returns n zero values, n > 0, which FreeOf must release.
func AllocOf[T plain](n int) []T {
	size := int(unsafe.Sizeof(*new(T)))
	memory := Alloc(n * size)
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), cap(memory)/size)[:n]
}

// FreeOf releases what AllocOf returned.
func FreeOf[T plain](values []T) {
	Free(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), cap(values)*int(unsafe.Sizeof(*new(T)))))
}
