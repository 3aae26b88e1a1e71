package main

import (
	"cmp"
	"fmt"
	"strings"
)

const tableHead = `| Row | Work | jetcount, median | Against | Ratio | Target | Verdict | Peak memory |
|---|---|---|---|---|---|---|---|
`

// A result is what a row measured.
type result struct {
	ours, theirs series
	against      string // what theirs is
	// A row that compares no times gives a figure in its target's unit, and says in note what it is.
	figure float64
	note   string
}

// A target bounds a row's figure. With no bound the row is for information.
type target struct {
	unit  unit
	bound float64
	// memory, if not 0, bounds our peak memory as a multiple of theirs.
	memory float64
}

type unit string

const (
	timesSpeed unit = "× speed" // the only one where more is better
	timesTime  unit = "× time"
	seconds    unit = " s"
	extraBytes unit = " B"
)

func speedAtLeast(ratio float64) target { return target{unit: timesSpeed, bound: ratio} }
func timeAtMost(ratio float64) target   { return target{unit: timesTime, bound: ratio} }

func (t target) withMemoryAtMost(ratio float64) target {
	t.memory = ratio
	return t
}

func (t target) String() string {
	switch {
	case t.bound == 0:
		return "none"
	case t.memory != 0:
		return fmt.Sprintf("%s, ≤ %g× memory", t.withMemoryAtMost(0), t.memory)
	case t.unit == timesSpeed:
		return fmt.Sprintf("≥ %g%s", t.bound, t.unit)
	default:
		return fmt.Sprintf("≤ %g%s", t.bound, t.unit)
	}
}

// An outcome is a row that has run.
type outcome struct {
	row
	result
	err error
}

func (o outcome) value() float64 {
	switch o.target.unit {
	case timesSpeed:
		return o.theirs.cost() / o.ours.cost()
	case timesTime:
		return o.ours.cost() / o.theirs.cost()
	default:
		return o.figure
	}
}

func (o outcome) verdict() string {
	switch t := o.target; {
	case t.bound == 0:
		return ""
	case t.unit == timesSpeed && o.value() < t.bound, t.unit != timesSpeed && o.value() > t.bound:
		return "**missed**"
	case t.memory != 0 && float64(o.ours.peak) > t.memory*float64(o.theirs.peak):
		return "**missed** on memory"
	default:
		return "met"
	}
}

func (o outcome) markdown() string {
	cells := []string{o.name, o.work, "", "", "", o.target.String(), "**failed**", ""}
	if o.err == nil {
		cells[2] = join("; ", o.ours.String(), o.note)
		cells[3] = join(": ", o.against, o.theirs.String())
		cells[4] = fmt.Sprintf("%.2f%s", o.value(), o.target.unit)
		cells[6] = o.verdict()
		cells[7] = join(" against ", megabytes(o.ours.peak), megabytes(o.theirs.peak))
	}
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func join(separator, a, b string) string {
	if a == "" || b == "" {
		return cmp.Or(a, b)
	}
	return a + separator + b
}

func megabytes(n int64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f MB", float64(n)/1e6)
}
