package view

import (
	"context"
	"errors"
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
	blockRows    = 256
)

// A run is one partition's rows, of which a block at a time is decoded.
type run struct {
	at, rows int // the next row to be merged, and how many the block has
	done     bool
	nextKey  key // of the row after at

	pages  <-chan fetched
	last   bool
	pairs  record.PairReader
	spans  [blockRows]kernel.Span
	counts [blockRows]uint64
}

type fetched struct {
	page record.Page
	err  error
}

func (r *run) word(row int) []byte { return r.pairs.Pairs[r.spans[row].Start:r.spans[row].End] }

// refill decodes the next block, or sets done.
func (r *run) refill(ctx context.Context) (err error) {
	for r.at, r.rows = 0, 0; r.pairs.Done(); {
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
