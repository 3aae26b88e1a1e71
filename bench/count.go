package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/jetcount/jetcount/bench/corpus"
)

// The peers, as the table and the chart name them.
const (
	duckDB   = "DuckDB"
	goMap    = "Go map"
	sortUniq = "sort | uniq -c"
)

func countRows() []row {
	twice := speedAtLeast(2)
	return []row{
		raceRow("count-prose", corpus.Prose, "240 MB: six copies of the GCIDE dictionary", twice.withMemoryAtMost(1)),
		raceRow("count-logs", corpus.Logs, "256 MB of seeded service logs", twice.withMemoryAtMost(1)),
		raceRow("count-unique", corpus.Unique, "170 MB: 10 million words, none twice", twice.withMemoryAtMost(1)),
		raceRow("count-source", corpus.Source, "200 MB: the Go toolchain's source, repeated to fill, with tabs as spaces", twice),
		raceRow("count-scripts", corpus.Scripts, "200 MB of seeded Zipf text in Cyrillic, Greek, Arabic, Devanagari, Hangul and Han", twice),
		raceRow("count-long", corpus.Long, "200 MB of seeded URLs and paths", twice),
		{"count-tiny", "`count` three lines", "`count` and DuckDB each count three lines 100 times, in alternation, as whole processes; the outputs must be identical.",
			timeAtMost(3), countTiny},
		{"count-files", "`count` 10,000 files", "`count` reads prose.txt cut at line ends into 10,000 files of 24 KB in 100 directories, in alternation with prose.txt itself; the outputs must be identical.",
			timeAtMost(2), countFiles},
		{"count-gzip", "`count` prose.txt.gz", "`count` reads prose.txt as one gzip file, in alternation with `gzip -dc` writing to /dev/null; the counts must match the text's checksum.",
			timeAtMost(2), countGzip},
		{"count-map", "`count` prose.txt", "One run each of `count` and of a Go program with bufio.ScanWords, a map and a sort; the outputs must be identical.",
			speedAtLeast(0), countAgainstMap},
		{"count-sort", "`count` prose.txt", "One run each of `count` and of `tr | sort | uniq -c | awk` under LC_ALL=C, whose memory is that of its largest process; the outputs must be identical.",
			speedAtLeast(0), countAgainstSort},
	}
}

// count makes a step that runs `jetcount count` into the scratch file out.
func (t *trial) count(ctx context.Context, out string, args ...string) step {
	return t.process(ctx, out, append([]string{t.jetcount, "count"}, args...)...)
}

func (t *trial) race(ctx context.Context, runs int, path string) (result, error) {
	return alternate(runs, t.count(ctx, "ours", path), duckDB, t.duckDB(ctx, path).then(t.identical(ctx)))
}

// on makes a row's run function of one that needs a corpus.
func on(c corpus.Corpus, run func(context.Context, *trial, input) (result, error)) func(context.Context, *trial) (result, error) {
	return func(ctx context.Context, t *trial) (result, error) {
		in, err := t.input(c, 1)
		if err != nil {
			return result{}, err
		}
		return run(ctx, t, in)
	}
}

func raceRow(name string, c corpus.Corpus, about string, goal target) row {
	return row{name, "`count` " + c.Name,
		fmt.Sprintf("`count` and DuckDB each write the sorted counts of %s (%s) to a file, in alternation, as whole processes; the outputs must be identical.", c.Name, about),
		goal, on(c, func(ctx context.Context, t *trial, in input) (result, error) { return t.race(ctx, t.runs, in.path) })}
}

func countTiny(ctx context.Context, t *trial) (result, error) {
	path := t.path("three.txt")
	if err := save(path, "hello world\nhello jetstream\ngoodbye world\n"); err != nil {
		return result{}, err
	}
	return t.race(ctx, t.scaled(manySamples), path)
}

var countFiles = on(corpus.Prose, func(ctx context.Context, t *trial, in input) (result, error) {
	dir := in.path + ".files"
	if err := scatter(in.path, dir, t.scaled(10_000)); err != nil {
		return result{}, err
	}
	many := t.count(ctx, "ours", dir)
	if _, err := many(); err != nil { // brings the files into the page cache
		return result{}, err
	}
	return alternate(t.runs, many, "one file", t.count(ctx, "theirs", in.path).then(t.identical(ctx)))
})

// scatter cuts the file at path into n files under dir, unless they are there.
func scatter(path, dir string, n int) error {
	text, err := os.ReadFile(path)
	for i := 0; i < n && err == nil; i++ {
		share := len(text) / (n - i)
		share += bytes.IndexByte(text[share:], '\n') + 1
		err = corpus.Cache(fmt.Sprintf("%s/%03d/%05d.txt", dir, i/100, i), func(out io.Writer) error {
			_, err := out.Write(text[:share])
			return err
		})
		text = text[share:]
	}
	return err
}

var countGzip = on(corpus.Prose, func(ctx context.Context, t *trial, in input) (result, error) {
	packed := in.path + ".gz"
	err := corpus.Cache(packed, func(out io.Writer) error {
		text, err := os.ReadFile(in.path)
		if err != nil {
			return err
		}
		packer := gzip.NewWriter(out)
		_, err = packer.Write(text)
		return errors.Join(err, packer.Close())
	})
	if err != nil {
		return result{}, err
	}
	return alternate(t.runs, t.count(ctx, "ours", packed).then(t.adds("ours", in.want)),
		"gzip -dc", t.process(ctx, "theirs", "sh", "-c", `exec gzip -dc "$0" >/dev/null`, packed))
})

var countAgainstMap = on(corpus.Prose, func(ctx context.Context, t *trial, in input) (result, error) {
	return alternate(1, t.count(ctx, "ours", in.path), goMap, t.process(ctx, "theirs", t.binary("gomap"), in.path).then(t.identical(ctx)))
})

var countAgainstSort = on(corpus.Prose, func(ctx context.Context, t *trial, in input) (result, error) {
	const pipeline = `export LC_ALL=C; tr -s ' ' '\n' <"$0" | sort | uniq -c | awk 'NF == 2 { print $2 "\t" $1 }'`
	return alternate(1, t.count(ctx, "ours", in.path), sortUniq, t.process(ctx, "theirs", "sh", "-c", pipeline, in.path).then(t.identical(ctx)))
})

func largeRows() []row {
	goal := timeAtMost(1.5)
	return []row{
		largeRow("large-prose", corpus.Prose, "2.4 GB with the same vocabulary", goal.withMemoryAtMost(1.5)),
		largeRow("large-logs", corpus.Logs, "2.56 GB, whose vocabulary grows with it", goal),
		largeRow("large-unique", corpus.Unique, "100 million distinct words", goal),
	}
}

func largeRow(name string, c corpus.Corpus, about string, goal target) row {
	return row{name, "`count` ten times " + c.Name,
		fmt.Sprintf("`count` on ten times %s (%s) alternates with the normal size, compared per byte; the counts must match the text's checksum.", c.Name, about),
		goal, on(c, func(ctx context.Context, t *trial, normal input) (result, error) {
			large, err := t.input(c, 10)
			if err != nil {
				return result{}, err
			}
			r, err := alternate(t.runs, t.count(ctx, "ours", large.path).then(t.adds("ours", large.want)),
				"normal size", t.count(ctx, "theirs", normal.path).then(t.adds("theirs", normal.want)))
			r.ours, r.theirs = r.ours.per(int(large.size), "B"), r.theirs.per(int(normal.size), "B")
			return r, err
		})}
}
