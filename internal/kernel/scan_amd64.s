//go:build !purego

#include "textflag.h"

// SPLAT fills a vector register with copies of a 64-bit pattern.
#define SPLAT(pattern, x, y) \
	MOVQ         pattern, AX \
	VMOVQ        AX, x       \
	VPBROADCASTQ x, y

// MARK32 tests 32 bytes against the set. A byte's low nibble picks a row and its
// high nibble a bit of that row. VPSHUFB yields zero for an index with the top
// bit set, so each table answers only for its own half of the byte values.
#define MARK32(offset, result) \
	VMOVDQU   offset(SI), Y0 \
	VPXOR     Y0, Y11, Y1    \
	VPSRLW    $4, Y0, Y2     \
	VPSHUFB   Y0, Y8, Y0     \
	VPSHUFB   Y1, Y9, Y1     \
	VPAND     Y2, Y12, Y2    \
	VPOR      Y0, Y1, Y0     \
	VPSHUFB   Y2, Y10, Y2    \
	VPAND     Y0, Y2, Y0     \
	VPCMPEQB  Y0, Y2, Y0     \
	VPMOVMSKB Y0, result

// func markAVX2(mask Mask, text []byte, set *ByteSet)
TEXT ·markAVX2(SB), NOSPLIT, $0-56
	MOVQ  mask_base+0(FP), DI
	MOVQ  mask_len+8(FP), CX
	MOVQ  text_base+24(FP), SI
	MOVQ  set+48(FP), DX
	TESTQ CX, CX
	JZ    done

	VBROADCASTI128 (DX), Y8
	VBROADCASTI128 16(DX), Y9
	SPLAT($0x8040201008040201, X10, Y10)
	SPLAT($0x8080808080808080, X11, Y11)
	SPLAT($0x0f0f0f0f0f0f0f0f, X12, Y12)

block:
	MARK32(0, AX)
	MARK32(32, BX)
	MOVL AX, (DI)
	MOVL BX, 4(DI)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  block
	VZEROUPPER

done:
	RET

// FLATTEN8 stores the positions of the edges in AX's low byte. It always stores
// eight and advances past the real ones, so no branch depends on the text.
#define FLATTEN8 \
	MOVBLZX   AL, BX          \
	SHRQ      $8, AX          \
	VPMOVZXBD (DX)(BX*8), Y0  \
	POPCNTL   BX, BX          \
	VPADDD    Y0, Y1, Y0      \
	VPADDD    Y1, Y2, Y1      \
	VMOVDQU   Y0, (DI)        \
	LEAQ      (DI)(BX*4), DI

// An edge is a bit that differs from the one before it. Edges alternate between
// the start and the end of a run, which is how a []Span lies in memory.
//
// func flattenAVX2(spans []Span, mask Mask, places *[256][8]byte)
TEXT ·flattenAVX2(SB), NOSPLIT, $0-56
	MOVQ  spans_base+0(FP), DI
	MOVQ  mask_base+24(FP), SI
	MOVQ  mask_len+32(FP), CX
	MOVQ  places+48(FP), DX
	TESTQ CX, CX
	JZ    done

	VPXOR Y1, Y1, Y1 // the position of AX's lowest bit
	SPLAT($0x0000000800000008, X2, Y2)
	XORL  R8, R8     // the previous element's top bit

element:
	MOVQ (SI), R9
	LEAQ (R8)(R9*2), AX
	XORQ R9, AX
	SHRQ $63, R9
	MOVQ R9, R8
	FLATTEN8
	FLATTEN8
	FLATTEN8
	FLATTEN8
	FLATTEN8
	FLATTEN8
	FLATTEN8
	FLATTEN8
	ADDQ $8, SI
	DECQ CX
	JNZ  element
	VZEROUPPER

done:
	RET

// func lowerAVX2(dst, text []byte)
TEXT ·lowerAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ text_base+24(FP), SI
	SHRQ $5, CX
	JZ   done

	// Adding 0x3f moves A to Z onto the 26 lowest signed values, those below 0x9a.
	SPLAT($0x3f3f3f3f3f3f3f3f, X8, Y8)
	SPLAT($0x9a9a9a9a9a9a9a9a, X9, Y9)
	SPLAT($0x2020202020202020, X10, Y10)

block:
	VMOVDQU  (SI), Y0
	VPADDB   Y0, Y8, Y1
	VPCMPGTB Y1, Y9, Y1
	VPAND    Y1, Y10, Y1
	VPOR     Y0, Y1, Y0
	VMOVDQU  Y0, (DI)
	ADDQ     $32, SI
	ADDQ     $32, DI
	DECQ     CX
	JNZ      block
	VZEROUPPER

done:
	RET
