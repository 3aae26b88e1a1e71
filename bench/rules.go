package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/jetcount/jetcount/bench/corpus"
)

// stopWords stands for the path of stopList among a rule's flags.
const stopWords = "FILE"

const stopList = "a an and any are as at be but by for from had has have he his in into is it its not of on one or see that the their they this to was were which who with"

// A probe predicts a word's count under a rule from the default rule's counts:
// it is how often the pattern occurs in their words. An empty pattern predicts 0.
type probe struct{ word, pattern string }

func ruleRows() []row {
	return []row{
		ruleRow("rule-lower", corpus.Prose, "--lower", 1.3, probe{"the", `^[Tt][Hh][Ee]$`}, probe{"The", ""}),
		ruleRow("rule-stop-words", corpus.Prose, "--stop-words "+stopWords, 2, probe{"water", `^water$`}, probe{"the", ""}),
		ruleRow("rule-logs", corpus.Logs, "--words logs", 2, probe{"error", `^ERROR$`}, probe{"404", `^(status=|session:)?404$`}, probe{"30s", ""}),
		ruleRow("rule-field", corpus.JSON, "--field msg", 2, probe{"upstream", `"upstream$`}, probe{"database", `^database"}$`}, probe{"INFO", ""}),
		ruleRow("rule-text", corpus.Prose, "--words text", 2, probe{"whereby", `[Ww]hereby`}, probe{"[1913", ""}),
		ruleRow("rule-text-scripts", corpus.Scripts, "--words text", 5, probe{corpus.CommonWord, `(?i)^` + corpus.CommonWord + `[,.]?$`}, probe{corpus.CommonWord + ",", ""}),
		ruleRow("rule-match", corpus.Logs, "--match INFO", 2, probe{"INFO", `^INFO$`}, probe{"ERROR", ""}),
		ruleRow("rule-skip", corpus.Logs, "--skip status=", 2, probe{"INFO", `^INFO$`}, probe{"status=404", ""}),
	}
}

func ruleRow(name string, c corpus.Corpus, flags string, limit float64, probes ...probe) row {
	return row{name, fmt.Sprintf("`count %s` %s", flags, c.Name),
		fmt.Sprintf("`count %s` alternates with the default rule on %s; the default's counts must match the text's checksum, and they predict the rule's counts of a few words.", flags, c.Name),
		timeAtMost(limit), on(c, func(ctx context.Context, t *trial, in input) (result, error) {
			args := []string{in.path}
			for arg := range strings.FieldsSeq(flags) {
				if arg == stopWords {
					arg = t.path("stop.txt")
					if err := save(arg, strings.ReplaceAll(stopList, " ", "\n")); err != nil {
						return result{}, err
					}
				}
				args = append(args, arg)
			}
			r, err := alternate(t.runs, t.count(ctx, "ours", args...), "default rule", t.count(ctx, "theirs", in.path).then(t.adds("theirs", in.want)))
			for i := 0; i < len(probes) && err == nil; i++ {
				err = probes[i].check(t.path("ours"), t.path("theirs"))
			}
			return r, err
		})}
}

func (p probe) check(ruled, plain string) error {
	var got, want uint64
	if p.pattern != "" {
		pattern := regexp.MustCompile(p.pattern)
		err := eachCount(plain, func(word []byte, count uint64) { want += count * uint64(len(pattern.FindAll(word, -1))) })
		if err != nil {
			return err
		}
	}
	err := eachCount(ruled, func(word []byte, count uint64) {
		if string(word) == p.word {
			got = count
		}
	})
	if err == nil && got != want {
		return fmt.Errorf("wrong counts: %q has %d and should have %d", p.word, got, want)
	}
	return err
}
