package words

import (
	"bytes"

	"github.com/jetcount/jetcount/internal/kernel"
)

const (
	maxGroup   = 4 // hex digits in one group of an address
	ipv6Groups = 8
	macGroups  = 6
)

// An address is a row of hex groups: IPv6, a MAC address or a key's fingerprint.
// Its groups would otherwise pass for words (db8, ff) or status codes.
type address struct {
	span   kernel.Span
	tokens int
	isIP   bool
}

// findAddress looks for an address that starts with tokens[0], a hex group.
func findAddress(text []byte, tokens []kernel.Span) (address, bool) {
	if joined(text, tokens, '-') {
		return findHyphenatedMAC(text, tokens)
	}
	span := tokens[0]
	elisions := 0
	if before := text[:span.Start]; bytes.HasSuffix(before, []byte("::")) &&
		(len(before) == 2 || !tokenBytes.Has(before[len(before)-3]) && before[len(before)-3] != ':') {
		span.Start -= 2
		elisions++
	}
	n, groups := 1, 1
	for {
		if isIPv4(text, tokens[n-1:]) {
			n, groups = n+3, groups+1
			span.End = tokens[n-1].End
			break
		}
		span.End = tokens[n-1].End
		elided := bytes.HasPrefix(text[span.End:], []byte("::"))
		if elided {
			span.End += 2
			elisions++
		}
		goesOn := joined(text, tokens[n-1:], ':') || elided && n < len(tokens) && tokens[n].Start == span.End
		if !goesOn || !isHexGroup(text, tokens[n]) {
			break
		}
		n, groups = n+1, groups+1
	}
	// Without a digit, add::face is more likely a name in C++ or Rust.
	if groups < macGroups && (elisions == 0 || !bytes.ContainsAny(text[span.Start:span.End], "0123456789")) {
		return address{}, false
	}
	isIP := elisions == 0 && groups == ipv6Groups || elisions == 1 && groups < ipv6Groups
	if n < len(tokens) && isDigit(text[tokens[n].Start]) {
		switch string(text[span.End:tokens[n].Start]) {
		case ":", "]:", ".", "/": // A port or a prefix length is no status code.
			n++
		}
	}
	return address{span: span, tokens: n, isIP: isIP}, true
}

func beginsAddress(text []byte, tokens []kernel.Span) bool {
	if !isHexGroup(text, tokens[0]) {
		return false
	}
	_, found := findAddress(text, tokens)
	return found
}

func findHyphenatedMAC(text []byte, tokens []kernel.Span) (address, bool) {
	for i := range macGroups {
		if tokens[i].End-tokens[i].Start != 2 || !isHexGroup(text, tokens[i]) || i < macGroups-1 && !joined(text, tokens[i:], '-') {
			return address{}, false
		}
	}
	return address{tokens: macGroups}, true
}

func isHexGroup(text []byte, token kernel.Span) bool {
	return token.End-token.Start <= maxGroup && allIn(hexDigits, text[token.Start:token.End])
}

// isIPv4 reports whether tokens start with four octets, and no fifth as in a version number.
func isIPv4(text []byte, tokens []kernel.Span) bool {
	for i := range 4 {
		if i < 3 && !joined(text, tokens[i:], '.') {
			return false
		}
		octet := text[tokens[i].Start:tokens[i].End]
		if len(octet) > 3 || !allIn(asciiDigits, octet) || len(octet) == 3 && string(octet) > "255" {
			return false
		}
	}
	return !joined(text, tokens[3:], '.') || !runsOn(text, tokens[3])
}

func allIn(set *kernel.ByteSet, text []byte) bool {
	for _, b := range text {
		if !set.Has(b) {
			return false
		}
	}
	return true
}
