package words

import (
	"slices"

	"github.com/jetcount/jetcount/internal/kernel"
)

// A lineFilter applies the rules that need whole lines: --match, --field, then --skip.
type lineFilter struct {
	grammar           *Grammar
	lines             []kernel.Span
	fitting, selected []byte
	remaining         []byte
}

// apply returns what is left of block to split, as valid UTF-8.
func (f *lineFilter) apply(w *workspace, block []byte, tally *Tally) []byte {
	if len(block) > MaxLine {
		block = f.dropLongLines(w, block, tally)
	}
	block = repair(&w.repaired, block)
	if f.grammar.match != nil || len(f.grammar.fields) > 0 {
		block = f.selectText(w, block, tally)
	}
	if f.grammar.skip != nil {
		block = f.deleteMatches(w, block)
	}
	return block
}

func (f *lineFilter) dropLongLines(w *workspace, block []byte, tally *Tally) []byte {
	f.lines = w.lines(f.lines, block)
	f.fitting = f.fitting[:0]
	for _, line := range f.lines {
		if line.End-line.Start > MaxLine {
			tally.TooLong++
		} else {
			f.fitting = appendLine(f.fitting, block[line.Start:line.End])
		}
	}
	return f.fitting
}

// selectText returns the matching lines, or their fields' values as lines.
func (f *lineFilter) selectText(w *workspace, block []byte, tally *Tally) []byte {
	match, fields := f.grammar.match.search(block), f.grammar.fields
	f.lines = w.lines(f.lines, block)
	selected := f.selected[:0]
	for _, line := range f.lines {
		switch {
		case match.pattern != nil && !match.matches(line):
			tally.Unmatched++
		case len(fields) == 0:
			selected = appendLine(selected, block[line.Start:line.End])
		default:
			var found bool
			if selected, found = fields.appendValues(selected, block[line.Start:line.End]); !found {
				tally.NoField++
			}
		}
	}
	f.selected = slices.Grow(selected, spareCapacity)
	return f.selected
}

func (f *lineFilter) deleteMatches(w *workspace, block []byte) []byte {
	skip := f.grammar.skip.search(block)
	f.lines = w.lines(f.lines, block)
	remaining := withRoom(f.remaining, len(block)+1)
	for _, line := range f.lines {
		remaining = append(skip.appendWithout(remaining, line), '\n')
	}
	f.remaining = remaining
	return remaining
}

func appendLine(dst, line []byte) []byte { return append(append(dst, line...), '\n') }
