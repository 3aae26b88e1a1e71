package output

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// A Format is a way to print results. It is a flag's value.
type Format string

// The formats. Automatic is Aligned on a terminal, and otherwise TSV.
const (
	Automatic Format = ""
	Aligned   Format = "table"
	TSV       Format = "tsv"
	CSV       Format = "csv"
	JSON      Format = "json"
)

// Formats returns the names that Set takes.
func Formats() []string { return []string{string(TSV), string(CSV), string(JSON), string(Aligned)} }

// Set implements pflag.Value.
func (f *Format) Set(name string) error {
	if !slices.Contains(Formats(), name) {
		return errors.New("use tsv, csv, json or table")
	}
	*f = Format(name)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "FORMAT" }

// A Printer writes results in one format.
type Printer struct {
	Format   Format // never Automatic
	out      io.Writer
	terminal bool
}

// NewPrinter returns a printer to out. On a terminal, control characters are spelled out in every format.
func NewPrinter(out io.Writer, terminal bool, format Format) *Printer {
	switch {
	case format != Automatic:
	case terminal:
		format = Aligned
	default:
		format = TSV
	}
	return &Printer{Format: format, out: out, terminal: terminal}
}

// JSON prints what json.Marshal returned, as a line.
func (p *Printer) JSON(data []byte, err error) error {
	if err != nil {
		return err
	}
	_, err = p.out.Write(append(appendVisibleJSON(nil, data), '\n'))
	return err
}

// Line prints a line of prose.
func (p *Printer) Line(text string) error {
	_, err := fmt.Fprintln(p.out, Safe(text))
	return err
}

// appendVisibleJSON appends compact JSON, with the control characters that JSON allows escaped too.
func appendVisibleJSON(dst, data []byte) []byte {
	for _, r := range string(data) {
		dst = appendJSONRune(dst, r)
	}
	return dst
}

func appendJSONRune(dst []byte, r rune) []byte {
	if !hidden(r) {
		return utf8.AppendRune(dst, r)
	}
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// appendJSONString is json.Marshal of a string, without its allocations.
func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ' && c <= '~':
			dst = append(dst, c)
		default:
			r, size := utf8.DecodeRune(text[i:])
			dst = appendJSONRune(dst, r)
			i += size - 1
		}
	}
	return append(dst, '"')
}

// appendCSVField quotes text where needed, and puts an apostrophe before what a spreadsheet would run.
func appendCSVField(dst, text []byte) []byte {
	formula := false
	switch first, _ := utf8.DecodeRune(bytes.TrimLeft(text, " ")); first {
	case '=', '+', '-', '@', '\t', '\r', '\n', '＝', '＋', '－', '＠':
		formula = true
	}
	// Spreadsheets in some locales split on semicolons or tabs, which could begin a cell in mid-word.
	if !formula && !bytes.ContainsAny(text, "\",;\t\r\n") {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	if formula {
		dst = append(dst, '\'')
	}
	for _, c := range text {
		if dst = append(dst, c); c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
