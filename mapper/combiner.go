package mapper

import (
	"runtime"
	"sync"

	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/table"
	"github.com/jetcount/jetcount/internal/words"
)

// shufflerWords is how many of a batch's words it takes for another core to
// encode them. Each makes parts of its own, and each part costs a disk sync.
const shufflerWords = 32 << 10

// A text is whole lines, but for the last if it is open.
type text struct {
	bytes []byte
	open  bool
}

// A piece is the work that one core takes at a time.
type piece struct {
	texts  []text
	buffer []byte // to recycle afterwards; may be nil
}

// A part is an encoded record.Part.
type part struct {
	partition int
	data      []byte
}

var buffers sync.Pool

// getBuffer returns an empty buffer with at least the given capacity.
func getBuffer(capacity int) []byte {
	if buffer, ok := buffers.Get().(*[]byte); ok && cap(*buffer) >= capacity {
		return (*buffer)[:0]
	}
	return make([]byte, 0, capacity)
}

func putBuffer(buffer []byte) {
	if cap(buffer) > 0 {
		buffers.Put(&buffer)
	}
}

// A counter is what one core counts with.
type counter struct {
	splitter *words.Splitter
	table    *table.Table
}

// A combiner counts a batch's text on every core, each in a table of its own.
// Its methods are for one goroutine.
type combiner struct {
	grammar    *words.Grammar
	lane       int
	partitions int
	idle       chan *counter
	largest    int // the memory of the largest table seen in this batch
}

func newCombiner(grammar *words.Grammar, lane, partitions int) *combiner {
	c := &combiner{grammar: grammar, lane: lane, partitions: partitions, idle: make(chan *counter, runtime.GOMAXPROCS(0))}
	for range cap(c.idle) {
		c.idle <- &counter{grammar.NewSplitter(), table.New(0)}
	}
	return c
}

// count starts to count a piece, once a core is free.
func (c *combiner) count(p piece) {
	counter := <-c.idle
	c.largest = max(c.largest, counter.table.Memory())
	go func() {
		for _, text := range p.texts {
			counter.splitter.Split(text.bytes, text.open, counter.table.CountWords)
		}
		putBuffer(p.buffer)
		c.idle <- counter
	}()
}

// full reports whether the tables have used up a budget of memory.
func (c *combiner) full(budget int) bool { return c.largest*cap(c.idle) >= budget }

// collect waits for every counter, and returns them.
func (c *combiner) collect() []*counter {
	counters := make([]*counter, cap(c.idle))
	for i := range counters {
		counters[i] = <-c.idle
	}
	return counters
}

func (c *combiner) release() {
	for _, counter := range c.collect() {
		counter.table.Release()
	}
}

// drain returns everything counted since the last call.
func (c *combiner) drain() (parts []part, totals record.Totals) {
	counters, distinct := c.collect(), 0
	for _, counter := range counters {
		distinct += counter.table.Len()
	}
	shufflers := make([]shuffler, min(1+distinct/shufflerWords, len(counters)))
	share := func(i int) []*counter {
		return counters[i*len(counters)/len(shufflers) : (i+1)*len(counters)/len(shufflers)]
	}
	var shuffling sync.WaitGroup
	for i := 1; i < len(shufflers); i++ {
		shuffling.Go(func() { shufflers[i] = c.shuffle(share(i)) })
	}
	shufflers[0] = c.shuffle(share(0))
	shuffling.Wait()
	for _, s := range shufflers {
		parts, totals = append(parts, s.parts...), totals.Plus(s.totals)
	}
	for _, counter := range counters {
		c.idle <- counter
	}
	c.largest = 0
	return parts, totals
}

// A shuffler sorts pairs into parts by partition.
type shuffler struct {
	open   [][]byte // by partition; nil until it has a pair
	parts  []part
	totals record.Totals
}

// shuffle empties counters into parts.
func (c *combiner) shuffle(counters []*counter) shuffler {
	s := shuffler{open: make([][]byte, c.partitions)}
	for _, counter := range counters {
		entries := counter.table.Entries()
		partSize := min(len(entries)/c.partitions, record.PairsSize) + 4<<10
		for ref, word := range entries.All() {
			if c.grammar.Stopped(word) {
				continue
			}
			partition, count := record.PartitionOf(word, c.partitions), entries.Count(ref)
			data := s.open[partition]
			if data == nil {
				data = record.Begin(getBuffer(partSize), &record.Part{Lane: c.lane})
			}
			if s.open[partition] = record.AppendPair(data, word, count); len(s.open[partition]) >= record.PairsSize {
				s.finish(partition)
			}
			s.totals.Pairs++
			s.totals.Words += count
		}
		tally := &counter.splitter.Tally
		s.totals = s.totals.Plus(record.Totals{Lines: tally.Lines, Unmatched: tally.Unmatched, NoField: tally.NoField, TooLong: tally.TooLong, Counters: tally.Counters})
		tally.Reset()
		counter.table.Reset()
	}
	for partition, data := range s.open {
		if data != nil {
			s.finish(partition)
		}
	}
	return s
}

func (s *shuffler) finish(partition int) {
	data := record.Finish(s.open[partition])
	s.parts, s.open[partition] = append(s.parts, part{partition, data}), nil
	s.totals.PairBytes += uint64(len(data))
}
