//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// vectorized reports whether this processor runs the assembly routines.
var vectorized = cpu.X86.HasAVX2 && cpu.X86.HasAES && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
