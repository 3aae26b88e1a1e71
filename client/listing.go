package client

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jetcount/jetcount/internal/view"
)

// A Listing is the rows of one snapshot, which the reducers keep while it is open.
type Listing struct {
	Snapshot
	rows   []WordCount  // those that came with the reply
	reader *view.Reader // the rest, if any
}

func (c *Client) list(ctx context.Context, endpoint string, request Request) (*Listing, error) {
	// The most frequent words come by count, so any other order is made here.
	resort := request.Sort == ByWord && (request.N > 0 || endpoint == EndpointTop)
	if request.CursorOnly = true; resort {
		request.Sort = ByCount
	}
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
	if resort {
		defer listing.Close()
		rows, err := listing.collect(ctx)
		slices.SortFunc(rows, func(a, b WordCount) int { return strings.Compare(a.Word, b.Word) })
		return &Listing{Snapshot: first.Snapshot, rows: rows}, err
	}
	return listing, nil
}

func (l *Listing) collect(ctx context.Context) ([]WordCount, error) {
	rows := []WordCount{}
	err := l.Each(ctx, func(word []byte, count uint64) error {
		rows = append(rows, WordCount{string(word), count})
		return nil
	})
	return rows, err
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
		return &Error{Code: CodeExpired, Description: err.Error()}
	}
	return err
}

// Close lets the reducers drop the snapshot.
func (l *Listing) Close() {
	if l.reader != nil {
		l.reader.Release()
	}
}
