package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/internal/output"
	"github.com/jetcount/jetcount/internal/words"
	"github.com/jetcount/jetcount/producer"
)

func (a *app) wordsCommand() *cobra.Command {
	var (
		flags    ruleFlags
		encoding string
		format   output.Format
	)
	command := &cobra.Command{
		Use:   "words [PATH...]",
		Short: "Show how word rules split each line",
		Long: `Show how word rules split each line. In a pipe, each line becomes its words with tabs between.

` + pathsHelp,
		Example: `  head app.log | jetcount words --words logs
  jetcount words --field message --words text events.jsonl`,
		RunE: func(command *cobra.Command, paths []string) error {
			rules, err := flags.load()
			if err != nil {
				return err
			}
			grammar, err := words.Compile(rules)
			if err != nil {
				return err
			}
			inputs, err := a.resolve(paths)
			if err != nil {
				return err
			}
			show := wordsPrinter(printer(format))
			return untilInterrupted(command.Context(), func() error {
				for _, input := range inputs {
					if err := eachLine(input, encoding, func(line []byte) error { return show(string(line), grammar.Words(line)) }); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	flags.register(command)
	registerEncoding(command.Flags(), &encoding)
	registerFormat(command, &format)
	return command
}

func wordsPrinter(p *output.Printer) func(line string, split []string) error {
	switch p.Format {
	case output.JSON:
		return func(line string, split []string) error {
			return p.JSON(json.Marshal(struct {
				Line  string   `json:"line"`
				Words []string `json:"words"`
			}{line, append([]string{}, split...)}))
		}
	case output.Aligned:
		return func(line string, split []string) error {
			for i, word := range split {
				if word == "" || strings.ContainsAny(word, " \t") {
					split[i] = strconv.Quote(word)
				}
			}
			return cmp.Or(p.Line(line), p.Line("  → "+cmp.Or(strings.Join(split, "  "), "(no words)")))
		}
	}
	table := p.Fields()
	return func(_ string, split []string) error {
		table.Add(split...)
		return table.Flush()
	}
}

func eachLine(input producer.Input, encoding string, yield func(line []byte) error) error {
	text, err := producer.Open(input, encoding)
	if err != nil {
		return err
	}
	defer func() { _ = text.Close() }()
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, math.MaxInt)
	lines.Split(scanLines)
	for lines.Scan() {
		if err := yield(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

// scanLines is bufio.ScanLines, except that a CR alone also ends a line.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}
