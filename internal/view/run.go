package view

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/kernel"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// Lifetime is how long a reducer keeps a view that nobody reads.
	Lifetime = time.Minute
	// pagePatience covers the sorting of a very large partition.
	pagePatience = 2 * time.Minute
	// absenceLimit is how long a view's reducer may take to reconnect.
	absenceLimit = 5 * time.Second
	blockRows    = 128
)

// A run is one partition's rows, positioned at the next to be merged.
type run struct {
	// high and low are the start of the row's sort key, so that most comparisons need nothing else.
	high, low uint64
	word      []byte
	count     uint64
	done      bool
	byCount   bool

	pages      <-chan fetched
	last       bool
	pairs      record.PairReader
	next, rows int
	spans      [blockRows]kernel.Span
	counts     [blockRows]uint64
}

type fetched struct {
	page record.Page
	err  error
}

func (r *run) advance(ctx context.Context) error {
	if r.next == r.rows {
		if err := r.refill(ctx); err != nil {
			return err
		}
		if r.done {
			r.high, r.low = math.MaxUint64, math.MaxUint64
			return nil
		}
	}
	span := r.spans[r.next]
	r.word, r.count = r.pairs.Pairs[span.Start:span.End], r.counts[r.next]
	r.next++
	r.high, r.low = prefix(r.word)
	if r.byCount {
		r.high, r.low = ^r.count, r.high
	}
	return nil
}

// prefix returns the first 16 bytes of word, padded with zeros, as big-endian numbers.
func prefix(word []byte) (high, low uint64) {
	if cap(word) < 16 {
		var padded [16]byte
		copy(padded[:], word)
		return binary.BigEndian.Uint64(padded[:]), binary.BigEndian.Uint64(padded[8:])
	}
	n, wide := uint(len(word)), word[:16]
	high = binary.BigEndian.Uint64(wide) &^ (math.MaxUint64 >> (8 * n))
	low = binary.BigEndian.Uint64(wide[8:]) &^ (math.MaxUint64 >> (8 * (max(n, 8) - 8)))
	return high, low
}

func (r *run) refill(ctx context.Context) (err error) {
	for r.pairs.Done() {
		if r.done = r.last || r.pages == nil; r.done {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case f := <-r.pages:
			if f.err != nil {
				return f.err
			}
			r.pairs, r.last = record.PairReader{Pairs: f.page.Pairs}, f.page.Last
		}
	}
	r.next = 0
	r.rows, err = r.pairs.Read(r.spans[:], r.counts[:])
	return err
}

// fetch reads a view's pages ahead of the merge. While the merge is held up,
// by a pager for instance, it keeps the view alive.
func (r *Reader) fetch(ctx context.Context, view record.ViewRef, pages chan<- fetched) {
	keepAlive := time.NewTicker(Lifetime / 4)
	defer keepAlive.Stop()
	for {
		page, err := r.page(ctx, record.PageRequest{View: view, Size: r.PageSize})
		for sent := false; !sent; {
			select {
			case <-ctx.Done():
				return
			case pages <- fetched{page, err}:
				sent = true
			case <-keepAlive.C:
				_, _ = r.page(ctx, record.PageRequest{View: view}) // the next real request reports any failure
			}
		}
		if err != nil || page.Last {
			return
		}
		view.Row += page.Rows
	}
}

func (r *Reader) page(ctx context.Context, request record.PageRequest) (page record.Page, err error) {
	pageCtx, cancel := context.WithTimeout(ctx, pagePatience)
	defer cancel()
	var absentSince time.Time
	reply, err := stream.Retry(pageCtx, func(ctx context.Context) (*nats.Msg, error) {
		reply, err := r.nc.RequestWithContext(ctx, job.ViewSubject(r.job, request.View.Owner), record.Encode(&request))
		switch {
		case !errors.Is(err, nats.ErrNoResponders):
		case absentSince.IsZero():
			absentSince = time.Now()
		case time.Since(absentSince) > absenceLimit:
			return nil, ErrGone
		}
		return reply, err
	})
	switch {
	case err != nil && ctx.Err() == nil && pageCtx.Err() != nil:
		return page, ErrGone
	case err != nil:
		return page, err
	}
	if err = record.Decode(reply.Data, &page); err == nil && page.Gone {
		err = ErrGone
	}
	return page, err
}
