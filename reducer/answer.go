package reducer

import (
	"slices"
	"time"

	"github.com/jetcount/jetcount/internal/partition"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// maxResult leaves room for the totals in an answer of one result.
const maxResult = record.MaxSize - 64<<10

// answer replies to the queries in a barrier, from the state at its position.
func (g *group) answer(m *stream.Message) {
	var barrier record.Barrier
	if record.Decode(m.Data, &barrier) != nil || len(g.partitions) == 0 {
		return // a barrier changes no count, and its sender writes another
	}
	now := time.Unix(0, m.Time)
	scans := slices.ContainsFunc(barrier.Queries, func(q record.Query) bool { return q.Since > 0 || q.Ask == record.AskTop })
	queries := len(barrier.Queries)
	results := make([]record.Result, len(g.partitions)*queries)
	_ = g.each(scans, func(i int, p *partition.Partition) error {
		p.Expire(now)
		for q := range barrier.Queries {
			result, view := p.Answer(&barrier.Queries[q], now)
			if view != nil {
				result.View, result.Refusal = g.views.add(g.job, p.Number, now, view)
			}
			if result.Size() > maxResult {
				result.Rows, result.Points, result.TooLarge = nil, nil, true
			}
			result.Query = q
			results[i*queries+q] = result
		}
		return nil
	})
	answer := record.Answer{Barrier: m.Position, Totals: g.partitions[0].Totals()}
	for len(results) > 0 {
		n, size := 1, results[0].Size()
		for ; n < len(results) && size+results[n].Size() <= maxResult; n++ {
			size += results[n].Size()
		}
		answer.Results, results = results[:n], results[n:]
		_ = g.JS.Conn().Publish(barrier.Reply, record.Encode(&answer)) // if it is lost, another barrier comes
	}
}
