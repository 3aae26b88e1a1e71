//go:build !purego

package kernel

// bitPlaces lists the positions of each byte value's set bits.
var bitPlaces = func() (places [256][8]byte) {
	for value := range places {
		n := 0
		for bit := range 8 {
			if value>>bit&1 != 0 {
				places[value][n] = byte(bit)
				n++
			}
		}
	}
	return places
}()

// markBlocks fills mask from the first 64*len(mask) bytes of text.
func markBlocks(mask Mask, text []byte, set *ByteSet) {
	if vectorized {
		markAVX2(mask, text, set)
	} else {
		markGo(mask, text, set)
	}
}

// flattenRuns writes mask's runs to spans, which must have room for four more.
func flattenRuns(spans []Span, mask Mask) {
	if vectorized {
		flattenAVX2(spans, mask, &bitPlaces)
	} else {
		flattenGo(spans, mask)
	}
}

// lowerBlocks fills dst, whose length is a multiple of 32, from the start of text.
func lowerBlocks(dst, text []byte) {
	if vectorized {
		lowerAVX2(dst, text)
	} else {
		lowerGo(dst, text)
	}
}

//go:noescape
func markAVX2(mask Mask, text []byte, set *ByteSet)

//go:noescape
func flattenAVX2(spans []Span, mask Mask, places *[256][8]byte)

//go:noescape
func lowerAVX2(dst, text []byte)
