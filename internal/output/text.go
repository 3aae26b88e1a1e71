// Package output writes results for people and programs: aligned tables, TSV, CSV,
// JSON, Hadoop's part files and a progress line. Words are untrusted: nothing
// here lets one steer a terminal or run in a spreadsheet.
package output

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
	"github.com/dustin/go-humanize"
)

// hidden reports whether a terminal would obey r, or show nothing for it.
func hidden(r rune) bool {
	if r < '\u061c' {
		return unicode.IsControl(r)
	}
	return r == '\u200b' || r == '\u2028' || r == '\u2029' || r == '\ufeff' || unicode.Is(unicode.Bidi_Control, r)
}

// Safe spells out control characters as Go would, such as \x1b.
func Safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, hidden) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if hidden(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Width returns how many columns of a terminal safe text takes.
func Width(text string) int { return displaywidth.String(text) }

// Clip shortens safe text to at most width columns.
func Clip(text string, width int) string {
	if width < 1 {
		return ""
	}
	return displaywidth.TruncateString(text, width, "…")
}

// Pad adds spaces after safe text until it takes width columns.
func Pad(text string, width int) string { return text + spaces(width-Width(text)) }

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// Number groups thousands: 4,120.
func Number(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural returns "1 line" or "4,120 lines".
func Plural(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Bytes returns a size such as "1.5 MiB".
func Bytes[Size int64 | uint64](n Size) string { return humanize.IBytes(uint64(max(n, 0))) }

// Duration leaves out the units that are zero: 1h30m, 5m, 24h.
func Duration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Period describes a stretch of time on the local clock.
func Period(from, to time.Time) string {
	from, to = from.Local(), to.Local()
	layout := time.TimeOnly
	if from.Format(time.DateOnly) != to.Format(time.DateOnly) {
		layout = time.DateTime
	}
	return fmt.Sprintf("%s to %s (%s)", from.Format(layout), to.Format(layout), Duration(to.Sub(from).Round(time.Second)))
}

// Bar draws part of whole in up to width columns. Any part above 0 is visible.
func Bar(part, whole uint64, width int) string {
	if part == 0 || whole == 0 || width < 1 {
		return ""
	}
	eighths := max(1, int(math.Round(float64(min(part, whole))/float64(whole)*float64(width*8))))
	return strings.Repeat("█", eighths/8) + [8]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
