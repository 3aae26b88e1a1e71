package record

// A Cut asks every partition for a checkpoint. The ledger is only ever trimmed
// up to a cut, so a reader that a trim overtook meets one before anything else.
type Cut struct{}

func (*Cut) kind() kind    { return kindCut }
func (*Cut) fields(*codec) {}

// A LaneState is the last commit of a lane that a partition has applied.
type LaneState struct {
	Lane   int
	Commit uint64 // its ID
	Totals Totals
}

// A Checkpoint lists the state records that together hold one partition.
type Checkpoint struct {
	Partition  int
	Cut        uint64 // the ledger before this cut is no longer needed
	Position   uint64 // the state includes every commit up to this sequence
	ReplayFrom uint64 // the oldest part that was still waiting for its commit, or Position+1
	Lanes      []LaneState
	Words      int      // distinct
	Bytes      uint64   // of the state records
	States     []uint64 // their ledger sequences, in order
}

func (*Checkpoint) kind() kind { return kindCheckpoint }

func (k *Checkpoint) fields(c *codec) {
	c.int(&k.Partition)
	c.uint(&k.Cut)
	c.uint(&k.Position)
	c.uint(&k.ReplayFrom)
	list(c, &k.Lanes, func(c *codec, l *LaneState) {
		c.int(&l.Lane)
		c.uint(&l.Commit)
		c.totals(&l.Totals)
	})
	c.int(&k.Words)
	c.uint(&k.Bytes)
	list(c, &k.States, (*codec).uint)
	c.check(k.ReplayFrom > 0 && uint64(k.Words) <= k.Bytes)
}

// A State is a piece of a checkpoint. All its words come before any of its buckets.
type State struct {
	Buckets []BucketPiece
	Pairs   []byte // words with their totals, in the order first seen
}

// A BucketPiece adds to the bucket of one minute.
type BucketPiece struct {
	Minute  int64
	Lines   uint64
	Entries []byte
}

func (*State) kind() kind { return kindState }

func (s *State) fields(c *codec) {
	list(c, &s.Buckets, func(c *codec, b *BucketPiece) {
		number(c, &b.Minute)
		c.uint(&b.Lines)
		c.bytes(&b.Entries)
	})
	c.rest(&s.Pairs)
}
