package main

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"syscall"

	"github.com/jetcount/jetcount/bench/corpus"
	"github.com/jetcount/jetcount/producer"
)

// longLine is the length from which a line is broken at its next space. DuckDB refuses one of 2 MB.
const longLine = 1 << 20

func fileRow(path string) row {
	return row{"file", "`count` " + filepath.Base(path) + ", as plain text",
		"`count` and DuckDB count a copy of the named file that is unpacked, is valid UTF-8, has spaces for control characters and has no line much over 1 MiB, in alternation; the outputs must be identical.",
		speedAtLeast(2), func(ctx context.Context, t *trial) (result, error) {
			text, err := producer.Open(producer.Input{Path: path}, "")
			if err != nil {
				return result{}, err
			}
			defer text.Close()
			plain := t.path("plain.txt")
			if err := corpus.Cache(plain, func(out io.Writer) error { return copyPlain(out, text) }); err != nil {
				return result{}, err
			}
			syscall.Sync() // the copy's write-back would otherwise slow the first run
			return t.race(ctx, t.runs, plain)
		}}
}

// copyPlain rewrites text so that DuckDB's query can read it, and finds the same words in it as `count`.
func copyPlain(out io.Writer, text io.Reader) error {
	return scanLines(text, func(line []byte) error {
		line = append(bytes.Map(corpus.PlainSpace, line), '\n')
		for rest := line; len(rest) > longLine; {
			space := bytes.IndexByte(rest[longLine:], ' ')
			if space < 0 {
				break
			}
			rest = rest[longLine+space:]
			rest[0] = '\n'
		}
		_, err := out.Write(line)
		return err
	})
}
