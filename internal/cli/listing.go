package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/output"
)

// queryFlags are a request, and how to print its answer. Each command registers those that apply to it.
type queryFlags struct {
	request   client.Request
	format    output.Format
	directory string
	parts     int
}

func registerFormat(command *cobra.Command, format *output.Format) {
	command.Flags().Var(format, "format", "tsv, csv, json or table (default table on a terminal, else tsv)")
	suggest(command, "format", output.Formats()...)
}

func (f *queryFlags) registerWait(command *cobra.Command) {
	command.Flags().BoolVar(&f.request.Wait, "wait", false, "first count everything that was already sent")
}

func (f *queryFlags) registerSince(command *cobra.Command, unlessTold string) {
	command.Flags().Var((*duration)(&f.request.Since), "since", "only recent input, in whole minutes (default "+unlessTold+")")
	suggest(command, "since", "1m", "5m", "15m", "1h", "24h")
}

// registerQuery adds the flags that every query has.
func (f *queryFlags) registerQuery(command *cobra.Command, since string) {
	f.registerWait(command)
	f.registerSince(command, since)
	registerFormat(command, &f.format)
}

func (f *queryFlags) registerFilters(command *cobra.Command, top string) {
	flags := command.Flags()
	flags.VarP((*positive)(&f.request.N), "top", "n", top)
	flags.StringVar(&f.request.Prefix, "prefix", "", "only words that begin with `TEXT`")
	flags.StringArrayVar(&f.request.Exclude, "exclude", nil, "leave this `WORD` out; repeatable")
	flags.Var((*whole)(&f.request.MinCount), "min-count", "only words counted at least `N` times")
}

func (f *queryFlags) registerListing(command *cobra.Command, top string) {
	f.registerFilters(command, top)
	flags := command.Flags()
	flags.StringVar(&f.request.Sort, "sort", "", "`ORDER` of the rows: word, or count (the default for the most frequent)")
	suggest(command, "sort", client.ByWord, client.ByCount)
	flags.StringVarP(&f.directory, "output", "o", "", "write Hadoop's part files to this new `DIRECTORY`")
	flags.Var((*positive)(&f.parts), "output-files", "with -o: split the words over this many files, as Hadoop's HashPartitioner does")
}

// A deliverFunc prints a listing, or writes it to the output directory.
type deliverFunc func(client.Snapshot, output.Rows) error

// list checks the flags and claims the output directory, and only then calls fetch.
func (f *queryFlags) list(ctx context.Context, fetch func(deliverFunc) error) error {
	switch sort := f.request.Sort; {
	case sort != "" && sort != client.ByWord && sort != client.ByCount:
		return usageError("--sort is word or count")
	case f.directory == "" && f.parts > 0:
		return usageError("--output-files needs -o")
	case f.parts > output.MaxParts:
		return usageError(fmt.Sprintf("--output-files is at most %d", output.MaxParts))
	case f.directory == "":
		return fetch(func(snapshot client.Snapshot, rows output.Rows) error {
			return untilInterrupted(ctx, func() error { return printer(f.format).Counts(snapshot, rows) })
		})
	case strings.Contains(f.directory, "://"):
		return usageError("-o writes to this machine only; give it a local directory, and copy that, as with `hdfs dfs -put`")
	case f.format != output.Automatic && f.format != output.TSV:
		return usageError("-o writes tab-separated files; for another --format, redirect stdout instead")
	}
	directory, err := output.CreateDirectory(f.directory, max(f.parts, 1))
	if err != nil {
		return err
	}
	err = fetch(func(_ client.Snapshot, rows output.Rows) error { return adviseOnFullDisk(directory.Write(rows)) })
	return cmp.Or(err, directory.Close())
}
