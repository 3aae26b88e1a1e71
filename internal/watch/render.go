package watch

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/output"
)

// A style is the parameter of an SGR escape sequence.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	reverse style = "7"
	red     style = "31"
	yellow  style = "33"
	blue    style = "34"
	cyan    style = "36"
)

const (
	// staleAfter is how long an answer may take before the counts are marked as old.
	staleAfter = 3 * time.Second
	chartWidth = 20
	// Below these widths the rows lose their trend, and then their rate.
	widthForTrends = 70
	widthForRates  = 50
	rateWidth      = 11
	trendWidth     = 10
)

// A span is safe text in one style.
type span struct {
	style style
	text  string
}

func trendSpan(label string) span {
	switch label {
	case client.TrendNew, client.TrendRising:
		return span{yellow, "▲ " + label}
	case client.TrendFalling, client.TrendGone:
		return span{blue, "▼ " + label}
	}
	return span{}
}

// render returns exactly height lines, none wider than width.
func (v *view) render(width, height int, now time.Time) []string {
	top := [][]span{v.titleLine(), v.totalsLine(width, v.stale(now)), nil}
	bottom := [][]span{v.newsLine(now), {{bold, "←→ 1-" + fmt.Sprint(len(v.windows))}, {dim, " window   "}, {bold, "q"}, {dim, " quit"}}}
	room := height - len(top) - len(bottom)
	if room < 3 {
		top, bottom, room = top[:1], nil, height-1
	}
	rows := make([][]span, room)
	copy(rows, v.rows(width, room, v.stale(now)))
	lines := make([]string, 0, height)
	for _, spans := range slices.Concat(top, rows, bottom) {
		lines = append(lines, v.paint(spans, width))
	}
	return lines
}

func (v *view) paint(spans []span, width int) string {
	var line strings.Builder
	for _, s := range spans {
		text := output.Clip(s.text, width)
		if width -= output.Width(text); v.color && s.style != plain && text != "" {
			text = "\x1b[" + string(s.style) + "m" + text + "\x1b[0m"
		}
		line.WriteString(text)
	}
	return line.String()
}

func (v *view) stale(now time.Time) bool {
	return v.failure != nil || v.latest.counts != nil && now.Sub(v.answered) > staleAfter
}

func (v *view) titleLine() []span {
	spans := []span{{bold, "jetcount"}, {plain, " " + output.Safe(v.config.Title) + "  "}}
	for i, window := range v.windows {
		name := "all"
		if window != 0 {
			name = output.Duration(time.Duration(window))
		}
		switch {
		case i != v.chosen:
			spans = append(spans, span{dim, " " + name + " "})
		case v.color:
			spans = append(spans, span{reverse, " " + name + " "})
		default:
			spans = append(spans, span{plain, "[" + name + "]"})
		}
	}
	if counts := v.latest.counts; counts != nil && counts.Window != nil {
		spans = append(spans, span{dim, "  since " + counts.Window.From.Local().Format(time.TimeOnly)})
	}
	return spans
}

func (v *view) totalsLine(width int, stale bool) []span {
	counts := v.latest.counts
	if counts == nil {
		return nil
	}
	totals := output.Plural(counts.Lines, "line") + "  " + output.Plural(counts.TotalWords, "word") + "  " + output.Number(counts.DistinctWords) + " distinct"
	if counts.Window != nil {
		totals = output.Plural(counts.Window.Lines, "line") + "  " + output.Plural(counts.Window.TotalWords, "word")
	}
	rates := v.lineRates()
	if len(rates) == 0 || stale {
		return []span{{plain, totals}}
	}
	rate := " " + rateText(rates[len(rates)-1]) + " lines/s"
	room := width - output.Width(totals+rate) - 2
	if room < 0 {
		return []span{{bold, rate[1:]}, {plain, "  " + totals}}
	}
	chart := sparkline(rates[max(0, len(rates)-min(room, chartWidth)):])
	return []span{{plain, output.Pad(totals, width-output.Width(chart+rate))}, {cyan, chart}, {bold, rate}}
}

func rateText(rate float64) string {
	if rate > 0 && rate < 9.95 {
		return fmt.Sprintf("%.1f", rate)
	}
	return output.Number(uint64(math.Round(rate)))
}

func sparkline(values []float64) string {
	levels := []rune("▁▂▃▄▅▆▇█")
	peak := slices.Max(append([]float64{math.SmallestNonzeroFloat64}, values...))
	chart := make([]rune, len(values))
	for i, value := range values {
		chart[i] = levels[int(math.Ceil(value/peak*float64(len(levels)-1)))]
	}
	return string(chart)
}

func (v *view) rows(width, height int, stale bool) [][]span {
	counts := v.latest.counts
	switch {
	case counts == nil && refused(v.failure):
		return [][]span{{{red, output.Safe(v.failure.Error())}}}
	case counts == nil:
		return [][]span{{{dim, "waiting for an answer…"}}}
	case counts.Lines == 0:
		return [][]span{{{dim, "Nothing is counted yet. " + v.config.Hint}}}
	case len(counts.Words) == 0:
		return [][]span{{{dim, "No words here."}}}
	}
	shown, peak := counts.Words[:min(height, len(counts.Words))], counts.Words[0].Count
	wordWidth, countWidth := 0, len(output.Number(peak))
	for _, row := range shown {
		wordWidth = min(max(wordWidth, output.Width(output.Safe(row.Word))), width/3)
	}
	labels, barStyle := v.trendLabels(), cyan
	showTrends, showRates := width >= widthForTrends && len(labels) > 0, width >= widthForRates
	barWidth := width - wordWidth - countWidth - 4
	if showRates {
		barWidth -= rateWidth + 1
	}
	if showTrends {
		barWidth -= trendWidth + 1
	}
	if stale {
		barStyle = dim
	}
	rows := make([][]span, len(shown))
	for i, row := range shown {
		rate := ""
		if perSecond := v.wordRate(row.Word); showRates && perSecond > 0 && !stale {
			rate = "+" + rateText(perSecond) + "/s"
		}
		rows[i] = []span{
			{plain, output.Pad(output.Clip(output.Safe(row.Word), wordWidth), wordWidth)},
			{bold, fmt.Sprintf("  %*s  ", countWidth, output.Number(row.Count))},
			{barStyle, output.Pad(output.Bar(row.Count, peak, barWidth), barWidth)},
		}
		if showRates {
			rows[i] = append(rows[i], span{dim, fmt.Sprintf(" %*s", rateWidth, rate)})
		}
		if showTrends {
			rows[i] = append(rows[i], span{plain, "  "}, trendSpan(labels[row.Word]))
		}
	}
	return rows
}

func (v *view) trends() []client.Trend {
	if v.latest.trends == nil {
		return nil
	}
	return slices.Concat(v.latest.trends.Increases, v.latest.trends.Decreases)
}

func (v *view) trendLabels() map[string]string {
	labels := map[string]string{}
	for _, trend := range v.trends() {
		for _, word := range trend.Words {
			labels[word] = trend.Label
		}
	}
	return labels
}

// newsLine shows a failure, or else the strongest trends, or else a notice.
func (v *view) newsLine(now time.Time) []span {
	if v.latest.counts == nil && refused(v.failure) {
		return nil // it is in place of the rows
	}
	if v.stale(now) {
		text := "no answer"
		if !v.answered.IsZero() {
			text += " for " + output.Duration(now.Sub(v.answered).Round(time.Second))
		}
		if v.failure != nil {
			text += ": " + output.Safe(v.failure.Error())
		}
		return []span{{red, text}}
	}
	var spans []span
	for _, trend := range v.trends() {
		words := output.Clip(output.Safe(strings.Join(trend.Words, " ")), 30)
		spans = append(spans, trendSpan(trend.Label), span{plain, fmt.Sprintf(" %s %s, was %s   ", words, output.Number(trend.Count), rateText(trend.Was))})
	}
	if spans == nil && v.config.Notice != nil {
		return []span{{yellow, output.Safe(v.config.Notice())}}
	}
	return spans
}
