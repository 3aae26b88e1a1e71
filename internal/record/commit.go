package record

import "time"

// A Position names a message in a stream. The time tells it from another
// message that took the same sequence after the stream lost its tail.
type Position struct {
	Sequence uint64
	Time     int64 // when it was stored, in Unix nanoseconds; 0 if unknown
}

// Minute returns the time bucket of the message at p, in minutes since 1970.
func (p Position) Minute() int64 { return p.Time / int64(time.Minute) }

func (c *codec) position(p *Position) {
	c.uint(&p.Sequence)
	number(c, &p.Time)
}

// Totals are the job counters.
type Totals struct {
	Bytes     uint64
	Lines     uint64
	Words     uint64
	Pairs     uint64
	PairBytes uint64
	Unmatched uint64   // lines left out by --match
	NoField   uint64   // lines without a --field
	TooLong   uint64   // words skipped for their length
	Dropped   uint64   // lines that a packer lost
	Gaps      uint64   // gaps accepted with job resume
	Counters  []uint64 // one for each --counter
}

func (t *Totals) fixed() [10]*uint64 {
	return [...]*uint64{&t.Bytes, &t.Lines, &t.Words, &t.Pairs, &t.PairBytes, &t.Unmatched, &t.NoField, &t.TooLong, &t.Dropped, &t.Gaps}
}

// Plus returns the sum of t and other, which shares no memory with either.
func (t Totals) Plus(other Totals) Totals {
	addends := other.fixed()
	for i, v := range t.fixed() {
		*v += *addends[i]
	}
	if n := max(len(t.Counters), len(other.Counters)); n > 0 {
		sums := make([]uint64, n)
		copy(sums, t.Counters)
		for i, v := range other.Counters {
			sums[i] += v
		}
		t.Counters = sums
	}
	return t
}

func (c *codec) totals(t *Totals) {
	for _, v := range t.fixed() {
		c.uint(v)
	}
	list(c, &t.Counters, (*codec).uint)
}

// A PartRef is where a batch stored one of its parts.
type PartRef struct {
	Partition int
	Sequence  uint64 // 0 if the commit itself carries the part
	Inline    []byte // the encoded part, in that case
}

// A Stall says why a lane cannot go on, and where it could if the loss is accepted.
type Stall struct {
	Reason string // empty while the lane runs
	Resume Position
}

// A Commit is a lane's cursor, its fence, and the only thing that makes pairs count.
type Commit struct {
	Lane      int
	ID        uint64   // random, never 0
	Previous  uint64   // the ID of the lane's commit before this one; 0 for its first
	Cursor    Position // the last input message counted
	Minute    int64    // the batch's time bucket; 0 for none
	LastID    int64    // when the newest input with a Nats-Msg-Id was stored; 0 if none was
	Totals    Totals   // of the lane since it began
	Parts     []PartRef
	MarkPages []uint64 // ledger sequences of the lane's marks, oldest first
	Marks     []Mark   // marks that have changed since the last page
	Stall     Stall
}

func (*Commit) kind() kind { return kindCommit }

func (k *Commit) fields(c *codec) {
	c.int(&k.Lane)
	c.uint(&k.ID)
	c.uint(&k.Previous)
	c.position(&k.Cursor)
	number(c, &k.Minute)
	number(c, &k.LastID)
	c.totals(&k.Totals)
	list(c, &k.Parts, func(c *codec, p *PartRef) {
		c.int(&p.Partition)
		c.uint(&p.Sequence)
		c.bytes(&p.Inline)
	})
	list(c, &k.MarkPages, (*codec).uint)
	list(c, &k.Marks, (*codec).mark)
	c.string(&k.Stall.Reason)
	c.position(&k.Stall.Resume)
}
