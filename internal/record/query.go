package record

import "time"

// An Ask is what a query wants from each partition.
type Ask int

// The asks.
const (
	AskTotals   Ask = iota // only the snapshot's totals
	AskGet                 // a row for each of Words that the partition has seen
	AskTop                 // its N most frequent words
	AskView                // a frozen, sorted view of at most N words; of all if N is 0
	AskTrending            // its N strongest increases and decreases
	AskHistory             // Words[0], minute by minute
	askEnd
)

// A Query is a request, with its words already in their stored form.
type Query struct {
	Ask      Ask
	Words    []string
	N        int
	Prefix   string
	Exclude  []string
	MinCount uint64
	ByCount  bool
	Since    time.Duration // 0 for all time
	Baseline time.Duration
}

// A Barrier carries queries through the ledger. Its position is their snapshot.
type Barrier struct {
	Reply   string
	Queries []Query
}

func (*Barrier) kind() kind { return kindBarrier }

func (b *Barrier) fields(c *codec) {
	c.string(&b.Reply)
	list(c, &b.Queries, func(c *codec, q *Query) {
		number(c, &q.Ask)
		list(c, &q.Words, (*codec).string)
		c.int(&q.N)
		c.string(&q.Prefix)
		list(c, &q.Exclude, (*codec).string)
		c.uint(&q.MinCount)
		c.bool(&q.ByCount)
		number(c, &q.Since)
		number(c, &q.Baseline)
		c.check(q.Ask < askEnd && (q.Ask != AskHistory || len(q.Words) == 1))
	})
}

// A Row is a word and its count. Before is its count in a trend's baseline.
type Row struct {
	Word   string
	Count  uint64
	Before uint64
}

// A Point is a word's count in one minute.
type Point struct {
	Minute int64
	Count  uint64
}

// A Result is one partition's answer to one query.
type Result struct {
	Query       int
	Partition   int
	Distinct    uint64
	WindowLines uint64 // of the whole job
	WindowWords uint64 // of this partition
	Rows        []Row
	Points      []Point
	View        ViewRef
	TooLarge    bool   // the rows would not fit a message: ask for a view
	Refusal     string // why there is no answer
}

// An Answer holds results for the barrier at a position.
type Answer struct {
	Barrier Position
	Totals  Totals
	Results []Result
}

func (*Answer) kind() kind { return kindAnswer }

func (a *Answer) fields(c *codec) {
	c.position(&a.Barrier)
	c.totals(&a.Totals)
	list(c, &a.Results, (*codec).result)
}

func (c *codec) result(r *Result) {
	c.int(&r.Query)
	c.int(&r.Partition)
	c.uint(&r.Distinct)
	c.uint(&r.WindowLines)
	c.uint(&r.WindowWords)
	list(c, &r.Rows, func(c *codec, row *Row) {
		c.string(&row.Word)
		c.uint(&row.Count)
		c.uint(&row.Before)
	})
	list(c, &r.Points, func(c *codec, p *Point) {
		number(c, &p.Minute)
		c.uint(&p.Count)
	})
	c.viewRef(&r.View)
	c.bool(&r.TooLarge)
	c.string(&r.Refusal)
}

// Size returns an upper bound of r's encoded size.
func (r *Result) Size() int {
	size := 128 + len(r.Refusal) + 20*len(r.Points)
	for _, row := range r.Rows {
		size += len(row.Word) + 24
	}
	return size
}

// WordBytes returns about how many bytes q's words take when encoded.
func (q *Query) WordBytes() int {
	size := len(q.Prefix)
	for _, words := range [][]string{q.Words, q.Exclude} {
		for _, word := range words {
			size += len(word) + 3
		}
	}
	return size
}
