// Package kernel holds all of jetcount's assembly, unsafe code and memory
// outside the Go heap. Each vector routine is chosen at run time and has a
// pure-Go twin, which other processors use and which fuzz tests compare it with.
// The purego build tag forces the twins.
package kernel

// A Span is a word's place in a text: text[Start:End].
type Span struct{ Start, End uint32 }
