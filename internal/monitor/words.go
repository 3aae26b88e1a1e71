package monitor

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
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

// collectWords asks for each word by itself, because a job refuses a word that its rules drop.
func (m *Monitor) collectWords(ctx context.Context, s series, j *job.Job, reducers *client.Client) error {
	for _, word := range m.words {
		counts, err := reducers.Get(ctx, client.Request{Word: word})
		if err != nil {
			return err
		}
		s.gauge(wordCount, float64(counts.Words[0].Count), word)
	}
	return nil
}

func (m *Monitor) warnOfDroppedWords(j *job.Job) { m.log.Debug("job", zap.String("job", j.Name)) }
