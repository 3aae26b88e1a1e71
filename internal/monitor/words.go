package monitor

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/roster"
)

// labelWords returns each word once, as the label that it will have.
func labelWords(typed []string) []string {
	labels := make([]string, len(typed))
	for i, word := range typed {
		labels[i] = validLabel(word)
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

// countable returns the monitor's words that a job counts, and says why it does not count the others.
func (m *Monitor) countable(j *job.Job) (kept []string, dropped []error) {
	if len(m.words) == 0 {
		return nil, nil
	}
	grammar, err := j.Grammar()
	if err != nil {
		return nil, []error{err}
	}
	for _, word := range m.words {
		if _, err := grammar.Normalize(word); err != nil {
			dropped = append(dropped, err)
		} else {
			kept = append(kept, word)
		}
	}
	return kept, dropped
}

func (m *Monitor) warnOfDroppedWords(j *job.Job) {
	_, dropped := m.countable(j)
	for _, why := range dropped {
		m.log.Warn("a --metric-word has no metric in this job", zap.String("job", j.Name), zap.Error(why))
	}
}

// collectCounts adds what only reducers know, and reports whether they answered.
func (m *Monitor) collectCounts(ctx context.Context, s series, j *job.Job) bool {
	if len(m.roster.Members(roster.Reducer)) == 0 {
		return false
	}
	reducers := client.New(m.js.Conn(), client.Config{Job: j.Name, Timeout: queryPatience})
	words, _ := m.countable(j)
	if len(words) == 0 {
		state, err := reducers.Status(ctx, client.Request{})
		if err != nil || state.DistinctWords == nil {
			return false
		}
		s.gauge(distinctWords, float64(*state.DistinctWords))
		return true
	}
	counts, err := reducers.Get(ctx, client.Request{Words: words})
	if err != nil || len(counts.Words) != len(words) {
		return false
	}
	s.gauge(distinctWords, float64(counts.DistinctWords))
	for i, row := range counts.Words {
		s.counter(occurrences, row.Count, words[i])
	}
	return true
}
