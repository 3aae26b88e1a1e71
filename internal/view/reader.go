// Package view reads the partitions' frozen views, page by page, as one sorted listing.
package view

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/record"
)

// ErrGone means that a view expired, or that its reducer stopped.
var ErrGone = errors.New("the snapshot being listed is gone, because it expired or its reducer stopped; ask again from the start")

// FormatCursor returns a cursor as text.
func FormatCursor(cursor *record.Cursor) string {
	return base64.RawURLEncoding.EncodeToString(record.Encode(cursor))
}

// ParseCursor is the inverse of FormatCursor.
func ParseCursor(text string) (*record.Cursor, error) {
	var cursor record.Cursor
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		err = record.Decode(data, &cursor)
	}
	if err != nil || len(cursor.Views) == 0 || len(cursor.Views) > job.MaxPartitions {
		return nil, fmt.Errorf("cursor %.40q is not one that a reply gave", text)
	}
	return &cursor, nil
}

// A Reader merges the views that a cursor names, and advances the cursor.
type Reader struct {
	nc     *nats.Conn
	job    string
	cursor *record.Cursor
	// PageSize is the bytes asked of a partition at a time.
	PageSize int
}

// NewReader returns a reader at cursor.
func NewReader(nc *nats.Conn, jobName string, cursor *record.Cursor) *Reader {
	return &Reader{nc: nc, job: jobName, cursor: cursor, PageSize: min(record.PairsSize/2, 8<<20/len(cursor.Views))}
}

// Each passes yield the remaining rows in order. If yield fails, the cursor is left at that row.
func (r *Reader) Each(ctx context.Context, yield func(word []byte, count uint64) error) error {
	var fetching sync.WaitGroup
	defer fetching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	m := newMerger(len(r.cursor.Views), r.cursor.ByCount)
	for i, view := range r.cursor.Views {
		pages := make(chan fetched, 1)
		m.runs[i].pages = pages
		fetching.Go(func() { r.fetch(ctx, view, pages) })
	}
	winner, err := m.start(ctx)
	for err == nil && !m.runs[winner].done {
		run := &m.runs[winner]
		if err := yield(run.word(run.at), run.counts[run.at]); err != nil {
			return err
		}
		r.cursor.Views[winner].Row++
		if r.cursor.Limit > 0 {
			if r.cursor.Limit--; r.cursor.Limit == 0 {
				break
			}
		}
		winner, err = m.advance(ctx, winner)
	}
	return err
}

// Release lets the reducers drop the views. If that is lost, they expire.
func (r *Reader) Release() {
	for _, view := range r.cursor.Views {
		_ = r.nc.Publish(job.ViewSubject(r.job, view.Owner), record.Encode(&record.PageRequest{View: view, Release: true}))
	}
}
