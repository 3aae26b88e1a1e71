// Bench measures jetcount against its peers and its targets. It runs on Linux.
//
//	go -C bench run . [flags] [FILE...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// A row is one line of the table.
type row struct {
	name   string
	work   string // what the table calls it
	method string // one sentence
	target target
	run    func(context.Context, *trial) (result, error)
}

type options struct {
	dir, jetcount string
	out, chart    string
	only          *regexp.Regexp
	runs          int
	scale         float64
	list, large   bool
}

func main() {
	log.SetFlags(0)
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.dir, "dir", filepath.Join(os.TempDir(), "jetcount-bench"), "`directory` for cached inputs, binaries and the servers' data; it should be on a real disk")
	flag.StringVar(&o.jetcount, "jetcount", "", "measure this `binary` instead of building one")
	flag.StringVar(&o.out, "out", "", "also write the table to this `file`")
	flag.StringVar(&o.chart, "chart", "", "write an SVG chart of the whole-process times to this `file`")
	flag.TextVar(o.only, "only", regexp.MustCompile(""), "run the rows whose names match this `regexp`")
	flag.IntVar(&o.runs, "runs", 3, "runs of each side of a row")
	flag.Float64Var(&o.scale, "scale", 1, "multiply input sizes and sample counts by this; the targets are meant for 1")
	flag.BoolVar(&o.list, "list", false, "print each row's name and method, and run nothing")
	flag.BoolVar(&o.large, "large", false, "add the rows at ten times the size")
	flag.Usage = func() {
		log.Print("usage: go -C bench run . [flags] [FILE...]\nWith files, it compares `jetcount count` with DuckDB on those alone.")
		flag.PrintDefaults()
	}
	flag.Parse()
	for _, path := range []*string{&o.dir, &o.jetcount, &o.out, &o.chart} {
		*path = fromShell(*path)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, flag.Args())
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

// fromShell resolves path against the shell's directory, which `go -C` leaves in PWD.
func fromShell(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(os.Getenv("PWD"), path)
}

func selectRows(o options, files []string) []row {
	rows := slices.Concat(countRows(), ingestRows(), queryRows(), vocabularyRows(), clusterRows(), ruleRows(), windowRows())
	if o.large {
		rows = append(rows, largeRows()...)
	}
	if len(files) > 0 {
		rows = nil
	}
	for _, file := range files {
		rows = append(rows, fileRow(fromShell(file)))
	}
	return slices.DeleteFunc(rows, func(r row) bool { return !o.only.MatchString(r.name) })
}

func run(ctx context.Context, o options, files []string) error {
	rows := selectRows(o, files)
	switch {
	case o.runs < 1 || o.scale <= 0:
		return errors.New("-runs and -scale must be above 0")
	case len(rows) == 0:
		return fmt.Errorf("no row matches %q; -list -large shows them all", o.only)
	case o.list:
		for _, r := range rows {
			fmt.Printf("- `%s`: %s\n", r.name, r.method)
		}
		return nil
	}
	l, err := newLab(ctx, o)
	if err != nil {
		return err
	}
	page := l.describe(ctx) + tableHead
	fmt.Print(page)
	var outcomes []outcome
	var failed []string
	for _, r := range rows {
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		latest := l.try(ctx, r)
		if latest.err != nil {
			log.Printf("%s: %v", r.name, latest.err)
			failed = append(failed, r.name)
		}
		fmt.Print(latest.markdown())
		page, outcomes = page+latest.markdown(), append(outcomes, latest)
		if err := errors.Join(save(o.out, page), save(o.chart, chart(outcomes))); err != nil {
			return err
		}
	}
	switch {
	case len(failed) == 0:
		return nil
	case len(files) > 0:
		return fmt.Errorf("%d of %d files could not be measured", len(failed), len(files))
	}
	return fmt.Errorf("some rows failed; repeat them with -only '^(%s)$'", strings.Join(failed, "|"))
}

func save(path, text string) error {
	if path == "" {
		return nil
	}
	return os.WriteFile(path, []byte(text), 0o644)
}
