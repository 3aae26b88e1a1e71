//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The 32 bytes at keep<>+32-n are n bytes of ones, then zeros.
DATA keep<>+0(SB)/8, $-1
DATA keep<>+8(SB)/8, $-1
DATA keep<>+16(SB)/8, $-1
DATA keep<>+24(SB)/8, $-1
GLOBL keep<>(SB), RODATA|NOPTR, $64

// ABSORB mixes the 32 bytes in Y1 into the state in X0, with the keys in X14 and X13.
#define ABSORB \
	VEXTRACTI128 $1, Y1, X2; \
	VPXOR        X1, X0, X0; \
	VAESENC      X13, X0, X0; \
	VAESENC      X2, X0, X0; \
	VAESENC      X14, X0, X0; \
	VAESENC      X13, X0, X0

// HOME turns the hash in r into the byte offset of its home group, of n groups.
#define HOME(r, n) \
	IMULQ n, r; \
	SHRQ  $32, r; \
	SHLQ  $6, r

// func hashAVX2(d *Dict, text []byte, spans []Span, hashes []uint32)
TEXT ·hashAVX2(SB), NOSPLIT, $0-80
	MOVQ    d+0(FP), AX
	MOVQ    Dict_Groups(AX), R8
	MOVQ    Dict_Groups+8(AX), R9
	MOVQ    text_base+8(FP), SI
	MOVQ    spans_base+32(FP), R10
	MOVQ    spans_len+40(FP), R11
	MOVQ    hashes_base+56(FP), DI
	LEAQ    keep<>+32(SB), R12
	VMOVDQU ·hashKeys+0(SB), X14
	VMOVDQU ·hashKeys+16(SB), X13
	XORL    CX, CX

word:
	MOVL    (R10)(CX*8), AX          // start
	MOVL    4(R10)(CX*8), DX
	MOVQ    AX, BX
	SUBQ    DX, BX                   // minus the bytes left
	VMOVDQA X14, X0
	CMPQ    BX, $-32
	JLT     long

last:
	VMOVDQU    (SI)(AX*1), Y1
	VPAND      (R12)(BX*1), Y1, Y1
	ABSORB
	VAESENC    X14, X0, X0
	VMOVD      X0, AX
	ORL        $1, AX
	MOVL       AX, (DI)(CX*4)
	HOME(AX, R9)
	PREFETCHT0 (R8)(AX*1)
	INCQ       CX
	CMPQ       CX, R11
	JLT        word
	VZEROUPPER
	RET

long:
	VMOVDQU (SI)(AX*1), Y1
	ABSORB
	ADDQ    $32, AX
	ADDQ    $32, BX
	CMPQ    BX, $-32
	JLT     long
	JMP     last

// func guessAVX2(d *Dict, hashes, refs []uint32)
TEXT ·guessAVX2(SB), NOSPLIT, $0-56
	MOVQ d+0(FP), AX
	MOVQ Dict_Groups(AX), R8
	MOVQ Dict_Groups+8(AX), R9
	MOVQ Dict_Arena(AX), R10
	MOVQ hashes_base+8(FP), SI
	MOVQ hashes_len+16(FP), R11
	MOVQ refs_base+32(FP), DI
	XORL CX, CX
	XORL R12, R12

word:
	MOVL         (SI)(CX*4), AX
	VPBROADCASTD (SI)(CX*4), Y0
	HOME(AX, R9)
	ADDQ         R8, AX
	VPCMPEQD     (AX), Y0, Y0
	VMOVMSKPS    Y0, BX
	TZCNTL       BX, DX
	ANDL         $7, DX
	MOVL         Group_Refs(AX)(DX*4), AX
	TESTL        BX, BX
	CMOVLEQ      R12, AX
	MOVL         AX, (DI)(CX*4)
	PREFETCHT0   (R10)(AX*1)
	PREFETCHT0   43(R10)(AX*1)          // the last byte that a comparison loads
	INCQ         CX
	CMPQ         CX, R11
	JLT          word
	VZEROUPPER
	RET

// func checkAVX2(d *Dict, text []byte, spans []Span, refs, doubts []uint32) int
TEXT ·checkAVX2(SB), NOSPLIT, $0-112
	MOVQ d+0(FP), AX
	MOVQ Dict_Arena(AX), R10
	MOVQ text_base+8(FP), SI
	MOVQ spans_base+32(FP), R12
	MOVQ spans_len+40(FP), R11
	MOVQ refs_base+56(FP), DI
	MOVQ doubts_base+80(FP), R8
	XORL CX, CX
	XORL R9, R9

word:
	MOVL      (R12)(CX*8), AX
	MOVL      4(R12)(CX*8), DX
	SUBL      AX, DX
	MOVL      (DI)(CX*4), BX
	VMOVDQU   (SI)(AX*1), Y0
	VPCMPEQB  const_EntryHeader(R10)(BX*1), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	TZCNTL    AX, AX                    // the bytes that are equal, up to 32
	CMPL      DX, 8(R10)(BX*1)          // the entry at 0 has no word's length
	CMOVLNE   keep<>(SB), DX
	MOVL      CX, (R8)(R9*4)
	CMPL      AX, DX
	ADCQ      $0, R9
	INCQ      CX
	CMPQ      CX, R11
	JLT       word
	MOVQ      R9, ret+104(FP)
	VZEROUPPER
	RET

// func resolveAVX2(d *Dict, text []byte, spans []Span, hashes, refs, doubts []uint32)
//
// CX is the word's index, SI and DX are the word and its length, BX the entry under
// test, R8 the group being probed, and R9 its untested slots that hold the hash.
TEXT ·resolveAVX2(SB), NOSPLIT, $0-128
	MOVQ  d+0(FP), R15
	MOVQ  Dict_Arena(R15), R10
	MOVQ  spans_base+32(FP), R12
	MOVQ  hashes_base+56(FP), R13
	MOVQ  doubts_base+104(FP), DI
	MOVQ  doubts_len+112(FP), R11
	LEAQ  (DI)(R11*4), R11
	VPXOR Y3, Y3, Y3
	MOVQ  DI, SI

	// A long word's entry, and a probe past a full group, reach memory that nothing has asked for yet.
ahead:
	MOVL       (SI), CX
	MOVQ       refs_base+80(FP), AX
	MOVL       (AX)(CX*4), AX
	PREFETCHT0 64(R10)(AX*1)
	PREFETCHT0 128(R10)(AX*1)
	MOVL       (R13)(CX*4), R8
	HOME(R8, Dict_Groups+8(R15))
	ADDQ       Dict_Groups(R15), R8
	LEAQ       Group__size(R8), AX
	CMPL       (Group_Refs-4)(R8), $0
	CMOVQEQ    R8, AX
	PREFETCHT0 (AX)
	ADDQ       $4, SI
	CMPQ       SI, R11
	JB         ahead

word:
	MOVL         (DI), CX
	MOVL         (R12)(CX*8), SI
	MOVL         4(R12)(CX*8), DX
	SUBL         SI, DX
	ADDQ         text_base+8(FP), SI
	MOVL         (R13)(CX*4), R8
	VPBROADCASTD (R13)(CX*4), Y2
	HOME(R8, Dict_Groups+8(R15))
	ADDQ         Dict_Groups(R15), R8

group:
	VPCMPEQD  (R8), Y2, Y0
	VMOVMSKPS Y0, R9

candidate:
	TESTL  R9, R9
	JZ     absent
	TZCNTL R9, AX
	BLSRL  R9, R9
	MOVL   Group_Refs(R8)(AX*4), BX
	CMPL   DX, 8(R10)(BX*1)
	JNE    candidate
	XORL   R14, R14                     // bytes known to be equal

compare:
	LEAQ      const_EntryHeader(BX)(R14*1), AX
	VMOVDQU   (SI)(R14*1), Y0
	VPCMPEQB  (R10)(AX*1), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	TZCNTL    AX, AX
	ADDQ      AX, R14
	CMPQ      R14, DX
	JAE       found
	CMPL      AX, $32
	JEQ       compare
	JMP       candidate

absent:
	VPCMPEQD  (R8), Y3, Y0
	VMOVMSKPS Y0, AX
	TZCNTL    AX, AX
	JCS       nextGroup

	MOVQ  Dict_Arena+8(R15), BX
	VMOVD X2, (R8)(AX*4)
	MOVL  BX, Group_Refs(R8)(AX*4)
	LEAQ  const_EntryHeader(BX)(DX*1), AX
	MOVQ  AX, Dict_Arena+8(R15)
	INCQ  Dict_Words(R15)
	LEAQ  (R10)(BX*1), AX
	MOVQ  $0, (AX)
	MOVL  DX, 8(AX)
	XORL  R14, R14

copy:
	VMOVDQU (SI)(R14*1), Y0
	VMOVDQU Y0, const_EntryHeader(AX)(R14*1)
	ADDQ    $32, R14
	CMPQ    R14, DX
	JB      copy

found:
	MOVQ refs_base+80(FP), AX
	MOVL BX, (AX)(CX*4)
	ADDQ $4, DI
	CMPQ DI, R11
	JB   word
	VZEROUPPER
	RET

nextGroup:
	ADDQ    $Group__size, R8
	MOVQ    Dict_Groups+8(R15), AX
	SHLQ    $6, AX
	ADDQ    Dict_Groups(R15), AX
	CMPQ    R8, AX
	CMOVQEQ Dict_Groups(R15), R8
	JMP     group

// func Prefetch(arena []byte, refs []uint32)
TEXT ·Prefetch(SB), NOSPLIT, $0-48
	MOVQ arena_base+0(FP), SI
	MOVQ refs_base+24(FP), DI
	MOVQ refs_len+32(FP), CX
	JMP  test

ref:
	MOVL       (DI), AX
	PREFETCHT0 (SI)(AX*1)
	PREFETCHT0 43(SI)(AX*1)
	ADDQ       $4, DI

test:
	DECQ CX
	JGE  ref
	RET

// func Increment(arena []byte, refs []uint32)
TEXT ·Increment(SB), NOSPLIT, $0-48
	MOVQ arena_base+0(FP), SI
	MOVQ refs_base+24(FP), DI
	MOVQ refs_len+32(FP), CX
	JMP  test

ref:
	MOVL (DI), AX
	INCQ (SI)(AX*1)
	ADDQ $4, DI

test:
	DECQ CX
	JGE  ref
	RET
