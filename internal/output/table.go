package output

import (
	"bytes"
	"strconv"
	"strings"
)

const (
	// alignedRows is how many rows are measured before any is printed.
	alignedRows = 10_000
	// widestColumn keeps one long word from pushing every count off the screen.
	widestColumn = 64
)

// A Column is one column of a Table.
type Column struct {
	name    string
	numeric bool
}

// Text returns a column that is aligned to the left.
func Text(name string) Column { return Column{name: name} }

// Numeric returns a column that is aligned to the right.
func Numeric(name string) Column { return Column{name: name, numeric: true} }

// A Table prints rows as aligned columns or CSV, both under a header, or as bare TSV.
type Table struct {
	printer *Printer
	columns []Column
	rows    [][]string
	widths  []int
}

// Table starts a table. The caller must Flush it.
func (p *Printer) Table(columns ...Column) *Table {
	t := &Table{printer: p, columns: columns, widths: make([]int, len(columns))}
	if p.Format == TSV {
		return t
	}
	header := make([]string, len(columns))
	for i, column := range columns {
		if header[i] = column.name; p.Format == Aligned {
			header[i] = strings.ToUpper(column.name)
		}
	}
	t.rows = append(t.rows, header)
	return t
}

// Fields starts a table of names and values, which needs no header.
func (p *Printer) Fields() *Table {
	return &Table{printer: p, columns: make([]Column, 2), widths: make([]int, 2)}
}

// Number returns n as a cell: grouped for people, plain for programs.
func (t *Table) Number(n uint64) string {
	if t.printer.Format == Aligned {
		return Number(n)
	}
	return strconv.FormatUint(n, 10)
}

// Add adds a row, and takes over cells.
func (t *Table) Add(cells ...string) {
	if t.printer.terminal || t.printer.Format == Aligned {
		for i, cell := range cells {
			cells[i] = Safe(cell)
		}
	}
	t.rows = append(t.rows, cells)
}

// Flush prints the rows added so far. Later rows keep to the same columns, or widen them.
func (t *Table) Flush() error {
	if t.printer.Format == Aligned {
		for _, row := range t.rows {
			for i, cell := range row {
				t.widths[i] = max(t.widths[i], min(Width(cell), widestColumn))
			}
		}
	}
	var text []byte
	for _, row := range t.rows {
		text = append(t.appendRow(text, row), '\n')
	}
	t.rows = t.rows[:0]
	_, err := t.printer.out.Write(text)
	return err
}

func (t *Table) appendRow(text []byte, row []string) []byte {
	switch t.printer.Format {
	case Aligned:
		for i, cell := range row {
			if t.columns[i].numeric {
				cell = spaces(t.widths[i]-Width(cell)) + cell
			}
			text = append(text, Pad(cell, t.widths[i])+"  "...)
		}
		return bytes.TrimRight(text, " ")
	case CSV:
		for _, cell := range row {
			text = append(appendCSVField(text, []byte(cell)), ',')
		}
		return bytes.TrimSuffix(text, []byte(","))
	default:
		return append(text, strings.Join(row, "\t")...)
	}
}
