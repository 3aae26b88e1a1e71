package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jetcount/jetcount/internal/words"
	"github.com/jetcount/jetcount/producer"
)

// ruleFlags are a job's word rules.
type ruleFlags struct {
	rules     words.Rules
	delimiter string
	stopWords string
	counters  []string
	names     []string // of these flags
}

func (f *ruleFlags) register(command *cobra.Command) {
	flags := pflag.NewFlagSet("word rules", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&f.rules.Words, "words", "", "the `RULE` for words: whitespace (Hadoop's, the default), text or logs")
	flags.StringVar(&f.delimiter, "delimiter", "", "split each line on these `CHARS` only, such as '\\t'")
	flags.BoolVar(&f.rules.KeepEmpty, "keep-empty", false, "with --delimiter: count empty fields, as Java's split does")
	flags.BoolVar(&f.rules.KeepIPs, "keep-ips", false, "with --words logs: keep IP addresses")
	flags.BoolVar(&f.rules.Lower, "lower", false, "lower-case the words")
	flags.StringVar(&f.stopWords, "stop-words", "", "drop the words in this `FILE`, one a line")
	flags.StringVar(&f.rules.Match, "match", "", "count only lines that match `REGEX`")
	flags.StringVar(&f.rules.Skip, "skip", "", "delete matches of `REGEX` from a line before splitting it")
	flags.StringArrayVar(&f.rules.Fields, "field", nil, "count only this dotted `PATH` of JSON lines; repeatable")
	flags.StringArrayVar(&f.counters, "counter", nil, "`NAME=TEXT` keeps a job counter of TEXT in the raw lines; repeatable")
	flags.VisitAll(func(flag *pflag.Flag) { f.names = append(f.names, flag.Name) })
	command.Flags().AddFlagSet(flags)
	suggest(command, "words", words.Whitespace, words.Text, words.Logs)
}

// load returns rules that compile.
func (f *ruleFlags) load() (rules words.Rules, err error) {
	rules = f.rules
	if f.delimiter != "" {
		if rules.Delimiter, err = words.ParseDelimiter(f.delimiter); err != nil {
			return rules, usageError(err.Error())
		}
	}
	for _, counter := range f.counters {
		name, text, paired := strings.Cut(counter, "=")
		if !paired {
			return rules, usageError(fmt.Sprintf("--counter %q: use NAME=TEXT, such as errors=ERROR", counter))
		}
		rules.Counters = append(rules.Counters, words.Counter{Name: name, Text: text})
	}
	if f.stopWords != "" {
		if rules.StopWords, err = readStopWords(f.stopWords); err != nil {
			return rules, fmt.Errorf("--stop-words: %w", err)
		}
	}
	if _, err := words.Compile(rules); err != nil {
		return rules, usageError(err.Error())
	}
	return rules, nil
}

func readStopWords(path string) ([]string, error) {
	file, err := producer.Open(producer.Input{Path: path, Size: -1}, "")
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(file)
	if err == nil && (bytes.ContainsRune(text, utf8.RuneError) || bytes.Contains(text, []byte{0})) {
		return nil, fmt.Errorf("%s is not UTF-8, so its words would not match; save it as UTF-8", path)
	}
	return words.ParseStopWords(text), err
}

// canLeaveOut reports whether the rules may leave whole lines uncounted.
func (f *ruleFlags) canLeaveOut() bool { return f.rules.Match != "" || len(f.rules.Fields) > 0 }
