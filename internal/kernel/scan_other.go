//go:build !amd64 || purego

package kernel

func markBlocks(mask Mask, text []byte, set *ByteSet) { markGo(mask, text, set) }
func flattenRuns(spans []Span, mask Mask)             { flattenGo(spans, mask) }
func lowerBlocks(dst, text []byte)                    { lowerGo(dst, text) }
