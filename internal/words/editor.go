package words

import "slices"

// An editor replaces parts of a text from left to right. It copies the text
// only once there is something to replace.
type editor struct {
	source, edited []byte
	copied         int // source[:copied] is accounted for in edited
}

func (e *editor) begin(source []byte) {
	e.source, e.edited, e.copied = source, e.edited[:0], 0
}

// replace puts replacement in the place of source[start:end], which is not empty.
func (e *editor) replace(start, end int, replacement string) {
	e.edited = append(append(e.edited, e.source[e.copied:start]...), replacement...)
	e.copied = end
}

// byteBefore returns what precedes source[at] in the edited text, or 0.
func (e *editor) byteBefore(at int) byte {
	switch {
	case at > e.copied:
		return e.source[at-1]
	case len(e.edited) > 0:
		return e.edited[len(e.edited)-1]
	}
	return 0
}

// finish returns the edited text, which is valid until the next begin.
func (e *editor) finish() []byte {
	source := e.source
	e.source = nil
	if e.copied == 0 {
		return source
	}
	e.edited = slices.Grow(append(e.edited, source[e.copied:]...), spareCapacity)
	return e.edited
}
