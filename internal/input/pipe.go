package input

import (
	"context"
	"io"
	"time"
)

const (
	pipeBlock  = 64 << 10
	pipeBlocks = 16
	// A writer that delivers busyBlock bytes at once is given linger to deliver
	// more, so that a fast pipe fills chunks. A slow one is not kept waiting.
	busyBlock = 4 << 10
	linger    = 2 * time.Millisecond
)

// A Pipe reads ahead from a reader that may block for ever.
type Pipe struct {
	ctx     context.Context
	blocks  chan block
	free    chan []byte
	current block
	used    int
}

type block struct {
	data []byte
	err  error
}

// NewPipe reads r until its first error, or until ctx ends. No read can be
// interrupted, so one that is under way then is left to finish by itself.
func NewPipe(ctx context.Context, r io.Reader) *Pipe {
	p := &Pipe{ctx: ctx, blocks: make(chan block, pipeBlocks), free: make(chan []byte, pipeBlocks+2)}
	go p.fill(r)
	return p
}

func (p *Pipe) fill(r io.Reader) {
	for p.ctx.Err() == nil {
		var data []byte
		select {
		case data = <-p.free:
		default:
			data = make([]byte, pipeBlock)
		}
		n, err := r.Read(data[:pipeBlock])
		select {
		case p.blocks <- block{data[:n], err}:
		case <-p.ctx.Done():
		}
		if err != nil {
			return
		}
	}
}

// Read returns ErrCaughtUp rather than wait for a writer that has paused.
func (p *Pipe) Read(into []byte) (int, error) {
	for p.used == len(p.current.data) {
		if p.current.err != nil {
			return 0, p.current.err
		}
		if len(p.blocks) == 0 && p.used < busyBlock || !p.advance(time.After(linger)) {
			return 0, ErrCaughtUp
		}
	}
	n := copy(into, p.current.data[p.used:])
	p.used += n
	return n, nil
}

// Wait returns when there is more to read or the context has ended. Call it only after ErrCaughtUp.
func (p *Pipe) Wait() { p.advance(nil) }

func (p *Pipe) advance(giveUp <-chan time.Time) bool {
	select {
	case next := <-p.blocks:
		if p.current.data != nil {
			p.free <- p.current.data
		}
		p.current, p.used = next, 0
		return true
	case <-giveUp:
	case <-p.ctx.Done():
	}
	return false
}
