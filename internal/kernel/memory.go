package kernel

import "unsafe"

// plain is the types that may live outside the Go heap: they hold no pointers.
type plain interface{ Group | uint32 | uint64 }

// AllocOf returns n zero values, n > 0, which FreeOf must release.
func AllocOf[T plain](n int) []T { return valuesIn[T](Alloc(n * sizeOf[T]()))[:n] }

// GrowOf replaces values from AllocOf by the same followed by zeros, n in all.
// Nothing may have been written past their length.
func GrowOf[T plain](values []T, n int) []T {
	return valuesIn[T](Grow(memoryOf(values), n*sizeOf[T]()))[:n]
}

// FreeOf releases what AllocOf or GrowOf returned.
func FreeOf[T plain](values []T) { Free(memoryOf(values)) }

func sizeOf[T plain]() int { return int(unsafe.Sizeof(*new(T))) }

func valuesIn[T plain](memory []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), cap(memory)/sizeOf[T]())
}

func memoryOf[T plain](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), cap(values)*sizeOf[T]())[:len(values)*sizeOf[T]()]
}
