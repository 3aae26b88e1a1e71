package output

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/jetcount/jetcount/client"
)

// Rows passes each word and its count to yield, and stops at its first error.
// A word is valid only during the call.
type Rows func(yield func(word []byte, count uint64) error) error

// RowsOf returns rows that are already in memory.
func RowsOf(counts []client.WordCount) Rows {
	return func(yield func([]byte, uint64) error) error {
		for _, row := range counts {
			if err := yield([]byte(row.Word), row.Count); err != nil {
				return err
			}
		}
		return nil
	}
}

// Counts prints rows as they come. To a file or a pipe, it allocates nothing per row.
func (p *Printer) Counts(snapshot client.Snapshot, rows Rows) error {
	if p.Format == Aligned || p.terminal && p.Format != JSON {
		return p.countsTable(rows)
	}
	s := &sink{out: p.out, size: sinkSize}
	var err error
	switch p.Format {
	case JSON:
		err = s.countsJSON(snapshot, rows)
	case CSV:
		s.buffer = append(s.buffer, "word,count\n"...)
		err = rows(func(word []byte, count uint64) error {
			s.buffer = append(appendCount(append(appendCSVField(s.buffer, word), ','), count), '\n')
			return s.spill()
		})
	default:
		err = rows(s.addTSV)
	}
	return cmp.Or(err, s.close())
}

func (p *Printer) countsTable(rows Rows) error {
	table := p.Table(Text("word"), Numeric("count"))
	err := rows(func(word []byte, count uint64) error {
		if table.Add(string(word), table.Number(count)); len(table.rows) < alignedRows {
			return nil
		}
		return table.Flush()
	})
	if err != nil {
		return err
	}
	return table.Flush()
}

// countsJSON writes a client.Counts. After a failure it is left open, so that it cannot pass for whole.
func (s *sink) countsJSON(snapshot client.Snapshot, rows Rows) error {
	fields, err := json.Marshal(snapshot)
	if err != nil {
		return err
	}
	s.buffer = append(s.buffer, `{"words":[`...)
	opening := `{"word":`
	err = rows(func(word []byte, count uint64) error {
		row := appendJSONString(append(s.buffer, opening...), word)
		s.buffer, opening = append(appendCount(append(row, `,"count":`...), count), '}'), `,{"word":`
		return s.spill()
	})
	if err == nil {
		s.buffer = append(appendVisibleJSON(append(s.buffer, "],"...), fields[1:]), '\n')
	}
	return err
}

func (s *sink) addTSV(word []byte, count uint64) error {
	s.buffer = append(appendCount(append(append(s.buffer, word...), '\t'), count), '\n')
	return s.spill()
}

// appendCount has a short path for one digit, which is what most words of a large vocabulary have.
func appendCount(dst []byte, count uint64) []byte {
	if count < 10 {
		return append(dst, '0'+byte(count))
	}
	return strconv.AppendUint(dst, count, 10)
}
