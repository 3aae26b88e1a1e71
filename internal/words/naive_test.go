package words

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	uax29 "github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"
)

// The naive twins state each rule a line at a time, with strings and regular expressions.

var lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

// naiveSplit knows every rule but --field and the length limits.
func naiveSplit(rules Rules, text string) outcome {
	var out outcome
	for _, counter := range rules.Counters {
		out.Counters = append(out.Counters, uint64(strings.Count(text, counter.Text)))
	}
	lines := lineEnd.Split(naiveRepair(text), -1)
	if lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	match, skip := regexp.MustCompile(rules.Match), regexp.MustCompile(rules.Skip)
	for _, line := range lines {
		out.Lines++
		if !match.MatchString(line) {
			out.Unmatched++
			continue
		}
		line = skip.ReplaceAllString(line, "")
		switch rules.Words {
		case Text:
			out.words = append(out.words, naiveText(line)...)
		case Logs:
			out.words = append(out.words, naiveLogs(line, rules.KeepIPs)...)
		default:
			out.words = append(out.words, naiveDelimited(line, rules)...)
		}
	}
	return out
}

// malformed runs over bytes written as the code points of the same number.
var malformed = regexp.MustCompile(`^(?:\xED[\x80-\xBF]{1,2}|\xE0[\xA0-\xBF]|[\xE1-\xEF][\x80-\xBF]|` +
	`(?:\xF0[\x90-\xBF]|[\xF1-\xF3][\x80-\xBF]|\xF4[\x80-\x8F])[\x80-\xBF]?|.)`)

func naiveRepair(text string) string {
	var repaired []rune
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			var widened []rune
			for _, b := range []byte(text[:min(3, len(text))]) {
				widened = append(widened, rune(b))
			}
			size = utf8.RuneCountInString(malformed.FindString(string(widened)))
		}
		repaired, text = append(repaired, r), text[size:]
	}
	return string(repaired)
}

func naiveDelimited(line string, rules Rules) []string {
	delimiters := rules.Delimiter
	if delimiters == "" {
		delimiters = " \t\f"
	}
	fields := []string{""}
	for _, r := range line {
		switch {
		case strings.ContainsRune(delimiters, r):
			fields = append(fields, "")
		case rules.Lower:
			fields[len(fields)-1] += strings.ToLower(string(r))
		default:
			fields[len(fields)-1] += string(r)
		}
	}
	if !rules.KeepEmpty {
		return slices.DeleteFunc(fields, func(field string) bool { return field == "" })
	}
	for line != "" && len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

var (
	dottedI = regexp.MustCompile(`i\x{307}+`)
	// A mark does not attach to ASCII that is never part of a word.
	neverInText = regexp.MustCompile(`[^a-z0-9_.':,;"\x{80}-\x{10FFFF}]`)
)

func naiveText(line string) []string {
	var folded strings.Builder
	for _, r := range line {
		folded.WriteString(fold(r))
	}
	var words []string
	for _, piece := range neverInText.Split(norm.NFC.String(dottedI.ReplaceAllString(folded.String(), "i")), -1) {
		for segments := uax29.FromString(piece); segments.Next(); {
			if strings.ContainsFunc(segments.Value(), isWordRune) {
				words = append(words, segments.Value())
			}
		}
	}
	return words
}

const (
	tokenChar = `[\w\x{80}-\x{10FFFF}]`
	tokenEnd  = `(?:[^\w\x{80}-\x{10FFFF}]|$)`
)

var (
	colourCode   = regexp.MustCompile(`\x1b\[[0-9;:?]{0,45}[a-zA-Z]|\x1b\(B`)
	logToken     = regexp.MustCompile(tokenChar + `+`)
	hyphenTail   = regexp.MustCompile(`^-` + tokenChar)
	numberTail   = regexp.MustCompile(`^[.,:/-]\d`)
	statusCode   = regexp.MustCompile(`^[1-5]\d\d$`)
	idToken      = regexp.MustCompile(`\d\D+\d|\d{4}|^[a-f]{8,}$`)
	hexToken     = regexp.MustCompile(`^[0-9a-f]{4,}$`)
	uuidHead     = regexp.MustCompile(`[0-9a-f]{8}$`)
	uuidTail     = regexp.MustCompile(`^(-[0-9a-f]{4}){3}-[0-9a-f]`)
	dateName     = regexp.MustCompile(`^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun|utc|gmt)$`)
	dottedQuad   = regexp.MustCompile(`^(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})` + tokenEnd)
	fifthNumber  = regexp.MustCompile(`^\.\d`)
	leadingZeros = regexp.MustCompile(`\b0+(\d)`)
	hexAddress   = regexp.MustCompile(`::|([0-9a-f]:.*){4}|(-[0-9a-f]{2}){5}`)
)

// naiveLogs leaves out IPv6 and MAC addresses, which have a test of their own.
func naiveLogs(line string, keepIPs bool) []string {
	line = naiveLogCase(line)
	var words []string
	attached := false // the token hangs on one that was dropped
	for _, at := range logToken.FindAllStringIndex(line, -1) {
		token, rest := line[at[0]:at[1]], line[at[1]:]
		number := '0' <= token[0] && token[0] <= '9'
		if ip := naiveIPv4(line[at[0]:]); keepIPs && ip != "" && (!attached || line[at[0]-1] != '.') {
			words = append(words, ip)
		}
		dropped := attached || len(token) > 64
		if number {
			dropped = dropped || !statusCode.MatchString(token) || numberTail.MatchString(rest)
		} else {
			dropped = dropped || idToken.MatchString(token) || uuidHead.MatchString(token) && uuidTail.MatchString(rest) ||
				hexToken.MatchString(token) && strings.ContainsAny(token, "0123456789")
		}
		if !dropped && len(token) >= 2 && !dateName.MatchString(token) {
			words = append(words, token)
		}
		attached = dropped && (hyphenTail.MatchString(rest) || (number || len(token) > 64) && numberTail.MatchString(rest))
	}
	return words
}

func naiveLogCase(line string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSpace(r) || unicode.IsControl(r) || r == '\uFEFF') {
			return ' '
		}
		return unicode.ToLower(r)
	}, colourCode.ReplaceAllString(line, ""))
}

func naiveIPv4(text string) string {
	quad := dottedQuad.FindStringSubmatch(text)
	if quad == nil {
		return ""
	}
	ip := strings.Join(quad[1:], ".")
	if _, err := netip.ParseAddr(leadingZeros.ReplaceAllString(ip, "$1")); err != nil || fifthNumber.MatchString(text[len(ip):]) {
		return ""
	}
	return ip
}
