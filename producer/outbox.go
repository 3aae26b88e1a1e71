package producer

import (
	"context"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/jetcount/jetcount/internal/record"
)

const (
	// chunkText is the text in a full chunk. More spreads the cost of a synced
	// write; less stays in the processor's cache, and reaches a mapper sooner.
	chunkText = 960 << 10
	// oneShotText is the same where nothing is synced.
	oneShotText = 256 << 10
	// segmentSize is at least what a segment takes in an encoded chunk.
	segmentSize = 96
	// chunkFrame is at least what a chunk takes beside its segments and its text.
	chunkFrame = 64
)

// A parcel is a chunk on its way, with the buffers that it is built in.
type parcel struct {
	chunk            record.Chunk // but for Body
	text             []byte
	scratch, encoded []byte
	ready            sync.WaitGroup // encoded is filled
}

var parcels = sync.Pool{New: func() any { return new(parcel) }}

func newParcel() *parcel {
	p, _ := parcels.Get().(*parcel)
	p.chunk, p.text = record.Chunk{Segments: p.chunk.Segments[:0]}, p.text[:0]
	return p
}

// size is at least the parcel's encoded size, less chunkFrame.
func (p *parcel) size() int { return len(p.text) + segmentSize*len(p.chunk.Segments) }

// compressesWell judges by a sample whether the text, like most logs and unlike
// prose, takes less time to compress than to store as it is on this machine.
func (p *parcel) compressesWell() bool {
	const sampleSize, leastRatio = 32 << 10, 2.5
	sample := record.Chunk{Body: p.text[:min(len(p.text), sampleSize)]}
	size := len(sample.Body)
	p.scratch = sample.Compress(p.scratch)
	return float64(size) >= leastRatio*float64(len(sample.Body))
}

func (p *parcel) encode(compress bool) {
	chunk := p.chunk
	chunk.Body = p.text
	if compress {
		p.scratch = chunk.Compress(p.scratch)
	}
	size := chunkFrame + segmentSize*len(chunk.Segments) + len(chunk.Body)
	p.encoded = record.Append(slices.Grow(p.encoded[:0], size), &chunk)
}

// An outbox encodes parcels in parallel, and stores each lane's in order.
type outbox struct {
	// ctx ends when a parcel cannot be stored; its cause says why.
	ctx       context.Context
	fail      context.CancelCauseFunc
	publisher *Publisher
	storer    storer
	chunkText int
	nearby    bool // a chunk crosses no network, to the server or to a replica
	lanes     []chan *parcel
	sending   sync.WaitGroup
}

func (p *Publisher) newOutbox(ctx context.Context, lanes int, timeout time.Duration) *outbox {
	o := &outbox{publisher: p, chunkText: chunkText}
	if server, err := netip.ParseAddrPort(p.js.Conn().ConnectedAddr()); err == nil {
		o.nearby = server.Addr().IsLoopback() && p.job.Replicas == 1
	}
	if p.config.OneShot {
		o.chunkText = oneShotText
	}
	o.ctx, o.fail = context.WithCancelCause(ctx)
	o.storer = storer{js: p.js, job: p.job, timeout: timeout, onFull: sync.OnceFunc(func() { p.notify(fullMessage(p.job)) })}
	// One parcel for each core that can usefully compress for a lane, and a few to even out the pace.
	depth := min(runtime.GOMAXPROCS(0), 8) + 2
	for lane := range lanes {
		queue := make(chan *parcel, depth)
		o.lanes = append(o.lanes, queue)
		o.sending.Go(func() { o.send(p.job.ChunkSubject(lane), queue) })
	}
	return o
}

// post takes a parcel over. It blocks while the lane's queue is full.
func (o *outbox) post(lane int, p *parcel) {
	if o.publisher.config.OneShot {
		p.encode(false) // while the text is in this core's cache
	} else {
		p.ready.Go(func() { p.encode(!o.nearby || p.compressesWell()) })
	}
	o.lanes[lane] <- p
}

// send empties its queue after a failure too, so that post cannot block for ever.
func (o *outbox) send(subject string, queue <-chan *parcel) {
	trains := o.storer.newTrains(subject, !o.publisher.config.OneShot)
	for first := range queue {
		train := []*parcel{first}
		for len(train) < trains.longest() && len(queue) > 0 {
			train = append(train, <-queue)
		}
		if o.ctx.Err() == nil {
			if err := trains.store(o.ctx, train, func(p *parcel) { o.publisher.sent.Add(int64(len(p.text))) }); err != nil {
				o.fail(err)
			}
		}
		for _, p := range train {
			p.ready.Wait()
			parcels.Put(p)
		}
	}
}

// congested reports whether the next few posts might block.
func (o *outbox) congested() bool {
	return slices.ContainsFunc(o.lanes, func(queue chan *parcel) bool { return len(queue) > cap(queue)-3 })
}

// close waits until all that was posted is stored, or cannot be.
func (o *outbox) close() error {
	for _, queue := range o.lanes {
		close(queue)
	}
	o.sending.Wait()
	defer o.fail(nil)
	return context.Cause(o.ctx)
}

// A batch gathers one goroutine's segments for one lane into parcels.
type batch struct {
	out  *outbox
	lane int
	open *parcel
	// full is kept back until it is known whether more follows it.
	full *parcel
}

func (o *outbox) newBatches() []batch {
	batches := make([]batch, len(o.lanes))
	for lane := range batches {
		batches[lane] = batch{out: o, lane: lane}
	}
	return batches
}

// room returns at least need bytes in which to put the next segment's text.
func (b *batch) room(need int, backfill bool) []byte {
	if p := b.open; p != nil && len(p.chunk.Segments) > 0 && (p.size()+need > b.out.chunkText || p.chunk.Backfill != backfill) {
		b.full, b.open = p, nil
	}
	if b.open == nil {
		b.open = newParcel()
	}
	p := b.open
	p.chunk.Backfill = backfill
	free := max(need, b.out.chunkText-p.size())
	p.text = slices.Grow(p.text, free)
	return p.text[len(p.text):][:free]
}

// add appends a segment, whose text is at the start of what room returned.
func (b *batch) add(segment record.Segment, dropped uint64) {
	b.release(true)
	p := b.open
	p.text = p.text[:len(p.text)+segment.Length]
	p.chunk.Segments = append(p.chunk.Segments, segment)
	p.chunk.Dropped += dropped
}

func (b *batch) release(more bool) {
	if b.full != nil {
		b.full.chunk.More = more
		b.out.post(b.lane, b.full)
		b.full = nil
	}
}

// flush posts everything that was added.
func (b *batch) flush() {
	b.release(false)
	if b.open != nil && len(b.open.chunk.Segments) > 0 {
		b.out.post(b.lane, b.open)
		b.open = nil
	}
}

func flushAll(batches []batch) {
	for i := range batches {
		batches[i].flush()
	}
}
