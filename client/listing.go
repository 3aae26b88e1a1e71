package client

import (
	"context"
	"errors"

	"github.com/jetcount/jetcount/internal/view"
)

// A Listing is the rows of one snapshot, which the reducers keep while it is open.
type Listing struct {
	Snapshot
	rows   []WordCount  // those that came with the reply
	reader *view.Reader // the rest, if any
}

func (c *Client) list(ctx context.Context, endpoint string, request Request) (*Listing, error) {
	request.CursorOnly = true
	first, err := call[Counts](ctx, c, endpoint, request)
	if err != nil {
		return nil, err
	}
	listing := &Listing{Snapshot: first.Snapshot, rows: first.Words}
	if first.Cursor != "" {
		cursor, err := view.ParseCursor(first.Cursor)
		if err != nil {
			return nil, err
		}
		listing.reader = view.NewReader(c.nc, c.job, cursor)
	}
	return listing, nil
}

// Each passes the rows to yield, in order, and stops at its first error.
// The word is valid only during the call. A listing can be read once.
func (l *Listing) Each(ctx context.Context, yield func(word []byte, count uint64) error) error {
	for _, row := range l.rows {
		if err := yield([]byte(row.Word), row.Count); err != nil {
			return err
		}
	}
	if l.reader == nil {
		return nil
	}
	err := l.reader.Each(ctx, yield)
	if errors.Is(err, view.ErrGone) {
		return &Error{CodeExpired, err.Error()}
	}
	return err
}

// Close lets the reducers drop the snapshot.
func (l *Listing) Close() {
	if l.reader != nil {
		l.reader.Release()
	}
}
