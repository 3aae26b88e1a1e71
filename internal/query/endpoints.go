package query

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/status"
	"github.com/jetcount/jetcount/internal/window"
	"github.com/jetcount/jetcount/internal/words"
)

const (
	defaultN        = 10
	maxTrends       = 1000
	trendWindow     = client.Duration(5 * time.Minute)
	trendBaseline   = client.Duration(30 * time.Minute)
	historyWindow   = client.Duration(time.Hour)
	distinctTimeout = time.Second
)

// jobQueries is the endpoints of one job.
type jobQueries struct {
	live       *job.Live
	job        *job.Job
	ledger     *ledger.Ledger
	roster     *roster.Roster
	barriers   *barriers
	calendar   window.Calendar
	grammar    *words.Grammar
	grammarErr error
}

func newJobQueries(js jetstream.JetStream, members *roster.Roster, live *job.Live) *jobQueries {
	j := live.Now()
	q := &jobQueries{live: live, job: j, ledger: ledger.Open(js, j), roster: members, calendar: j.Calendar()}
	q.barriers = newBarriers(q.ledger, newOwners(j, members))
	q.grammar, q.grammarErr = j.Grammar()
	return q
}

// An answer is a query and what the partitions made of it.
type answer struct {
	client.Snapshot
	query   record.Query
	results []*record.Result
}

// errTooLarge means that a partition's rows do not fit a message.
var errTooLarge = failure(client.CodeTooLarge, "the answer is too large for one message; ask for less")

// ask compiles a request, waits if it says so, and gets one snapshot.
func (q *jobQueries) ask(ctx context.Context, ask record.Ask, request *client.Request) (*answer, error) {
	query, err := q.compile(ask, request)
	if err != nil {
		return nil, err
	}
	if request.Wait {
		if err := q.catchUp(ctx, request); err != nil {
			return nil, err
		}
	}
	s, err := q.barriers.ask(ctx, query)
	if err != nil {
		return nil, err
	}
	a := &answer{query: query, results: s.results, Snapshot: client.Snapshot{
		Snapshot: s.at.Sequence, Time: time.Unix(0, s.at.Time).UTC(), Lines: s.totals.Lines, TotalWords: s.totals.Words,
		Bytes: s.totals.Bytes, Pairs: s.totals.Pairs, Counters: status.Counters(q.job, s.totals),
	}}
	if query.Since > 0 {
		a.Window = &client.Window{Period: client.Period(q.calendar.Window(a.Time, query.Since)), Lines: s.results[0].WindowLines}
	}
	for _, result := range s.results {
		a.DistinctWords += result.Distinct
		if a.Window != nil {
			a.Window.TotalWords += result.WindowWords
		}
		if result.TooLarge {
			err = errTooLarge
		} else if result.Refusal != "" {
			err = errors.New(result.Refusal)
		}
	}
	return a, err
}

func (a *answer) rows() (rows []record.Row) {
	for _, result := range a.results {
		rows = append(rows, result.Rows...)
	}
	return rows
}

func (q *jobQueries) wait(ctx context.Context, request *client.Request) ([]byte, error) {
	if err := q.catchUp(ctx, request); err != nil {
		return nil, err
	}
	a, err := q.ask(ctx, record.AskTotals, &client.Request{})
	if err != nil {
		return nil, err
	}
	return json.Marshal(a.Snapshot)
}

func (q *jobQueries) get(ctx context.Context, request *client.Request) ([]byte, error) {
	a, err := q.ask(ctx, record.AskGet, request)
	if err != nil {
		return nil, err
	}
	seen := map[string]uint64{}
	for _, row := range a.rows() {
		seen[row.Word] = row.Count
	}
	reply := client.Counts{Words: make([]client.WordCount, len(a.query.Words)), Snapshot: a.Snapshot}
	for i, word := range a.query.Words {
		reply.Words[i] = client.WordCount{Word: word, Count: seen[word]}
	}
	return json.Marshal(reply)
}

func (q *jobQueries) history(ctx context.Context, request *client.Request) ([]byte, error) {
	request.Since = cmp.Or(request.Since, historyWindow)
	a, err := q.ask(ctx, record.AskHistory, request)
	if err != nil {
		return nil, err
	}
	reply := client.History{Word: a.query.Words[0], Snapshot: a.Snapshot}
	first := window.Minute(a.Window.From)
	for minute := first; minute <= window.Minute(a.Window.To); minute++ {
		reply.Points = append(reply.Points, client.Point{Time: window.Start(minute)})
	}
	for _, result := range a.results {
		for _, row := range result.Rows {
			reply.Total = row.Count
		}
		for _, point := range result.Points {
			reply.Points[min(int(point.Minute-first), len(reply.Points)-1)].Count += point.Count
		}
	}
	return json.Marshal(reply)
}

func (q *jobQueries) trending(ctx context.Context, request *client.Request) ([]byte, error) {
	request.Since, request.Baseline = cmp.Or(request.Since, trendWindow), cmp.Or(request.Baseline, trendBaseline)
	request.N = min(cmp.Or(request.N, defaultN), maxTrends)
	a, err := q.ask(ctx, record.AskTrending, request)
	if err != nil {
		return nil, err
	}
	reply := client.Trends{Increases: []client.Trend{}, Decreases: []client.Trend{}, Snapshot: a.Snapshot}
	period := window.Period(a.Window.Period)
	baseline, usable := q.calendar.Baseline(period, a.query.Baseline)
	if !usable {
		reply.Note = "no baseline yet: the job has kept too little from before this window to compare with; wait, or use a shorter window"
		return json.Marshal(reply)
	}
	reply.Baseline = (*client.Period)(&baseline)
	comparison := window.Compare(period, baseline, a.query.MinCount)
	increases, decreases := comparison.Strongest(a.rows(), a.query.N)
	for _, rows := range increases {
		reply.Increases = append(reply.Increases, trend(comparison, rows))
	}
	for _, rows := range decreases {
		reply.Decreases = append(reply.Decreases, trend(comparison, rows))
	}
	return json.Marshal(reply)
}

func trend(comparison window.Comparison, rows []record.Row) client.Trend {
	count, before := rows[0].Count, rows[0].Before
	score := comparison.Score(count, before)
	t := client.Trend{Count: count, Was: math.Round(comparison.Was(before)*100) / 100, Score: math.Round(math.Abs(score)*100) / 100}
	switch {
	case before == 0:
		t.Label = client.TrendNew
	case count == 0:
		t.Label = client.TrendGone
	case score > 0:
		t.Label = client.TrendRising
	default:
		t.Label = client.TrendFalling
	}
	for _, row := range rows {
		t.Words = append(t.Words, row.Word)
	}
	return t
}

func (q *jobQueries) status(ctx context.Context, request *client.Request) ([]byte, error) {
	if request.Wait {
		if err := q.catchUp(ctx, request); err != nil {
			return nil, err
		}
	}
	// Status must come above all when partitions do not answer.
	askCtx, cancel := context.WithTimeout(ctx, distinctTimeout)
	defer cancel()
	a, askErr := q.ask(askCtx, record.AskTotals, &client.Request{})
	s, err := status.Read(ctx, q.ledger.JS, q.live.Now(), q.roster)
	if err != nil {
		return nil, err
	}
	if askErr == nil {
		s.DistinctWords = &a.DistinctWords
		for number, result := range a.results {
			s.Partitions[number].DistinctWords = result.Distinct
		}
	} else if !slices.ContainsFunc(s.Problems, func(p client.Problem) bool { return p.Kind == client.ProblemNoReducer }) {
		s.Healthy, s.Problems = false, append(s.Problems, client.Problem{Kind: client.ProblemNoReducer, Description: askErr.Error()})
	}
	return json.Marshal(s)
}
