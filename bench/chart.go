package main

import (
	"fmt"
	"html"
	"strings"
	"time"
)

// The chart has no background: its colours read on white and on near-black alike.
const (
	textColour, ourColour, peerColour = "#757e89", "#1f9bd1", "#959da7"

	chartWidth, margin   = 760, 12
	barStart, longestBar = 300, 370
	barHeight, barPitch  = 14, 18
)

// chart draws the rows that race another program. DuckDB's share one scale, and the slower peers' another.
func chart(outcomes []outcome) string {
	var duck, slower []outcome
	for _, o := range outcomes {
		switch {
		case o.err != nil:
		case o.against == duckDB && o.target.unit == timesSpeed:
			duck = append(duck, o)
		case o.against == goMap, o.against == sortUniq:
			slower = append(slower, o)
		}
	}
	var c canvas
	c.panel("Against DuckDB: median wall time, shorter is better", duck)
	c.panel("For scale: one run each, on a longer axis", slower)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="system-ui, sans-serif" font-size="13" fill="%[3]s">
<title>Wall time of jetcount and its peers</title>
%[4]s</svg>
`, chartWidth, c.y, textColour, c.String())
}

type canvas struct {
	strings.Builder
	y int // the top of what is drawn next
}

func (c *canvas) panel(title string, outcomes []outcome) {
	if len(outcomes) == 0 {
		return
	}
	var longest time.Duration
	for _, o := range outcomes {
		longest = max(longest, o.ours.median(), o.theirs.median())
	}
	c.y += margin
	c.text(margin, `font-size="15" font-weight="600"`, title)
	c.y += barPitch + margin
	for _, o := range outcomes {
		c.text(margin, `font-weight="600"`, strings.ReplaceAll(o.work, "`", ""))
		c.bar("jetcount", ourColour, o.ours, longest)
		c.text(margin, `fill="`+ourColour+`"`, fmt.Sprintf("%.2f× the speed", o.value()))
		c.bar(o.against, peerColour, o.theirs, longest)
		c.y += margin
	}
}

func (c *canvas) bar(name, colour string, s series, longest time.Duration) {
	width := max(int(longestBar*s.median()/longest), 1)
	c.text(barStart-8, `text-anchor="end"`, name)
	fmt.Fprintf(c, `<rect x="%d" y="%d" width="%d" height="%d" rx="2" fill="%s"/>`+"\n", barStart, c.y, width, barHeight, colour)
	c.text(barStart+width+8, `text-anchor="start"`, s.show(s.median()))
	c.y += barPitch
}

func (c *canvas) text(x int, attributes, text string) {
	fmt.Fprintf(c, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, c.y+barHeight-2, attributes, html.EscapeString(text))
}
