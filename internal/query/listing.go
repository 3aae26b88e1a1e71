package query

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/partition"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/view"
)

// pageBytes is the JSON at which a page ends. With the longest word on top, all
// in escapes, it would not fit a message, so such a word starts a page of its own.
const pageBytes = 512 << 10

// errPageFull stops a listing at the row that no longer fits.
var errPageFull = errors.New("the page is full")

func (q *jobQueries) top(ctx context.Context, request *client.Request) ([]byte, error) {
	request.N = cmp.Or(request.N, defaultN)
	return q.export(ctx, request)
}

func (q *jobQueries) export(ctx context.Context, request *client.Request) ([]byte, error) {
	if request.Cursor != "" {
		cursor, err := view.ParseCursor(request.Cursor)
		if err != nil {
			return nil, failure(client.CodeBadRequest, "%v", err)
		}
		return q.page(ctx, cursor)
	}
	if request.N > 0 && request.N <= partition.MaxTop {
		if data, err := q.shortTop(ctx, request); !errors.Is(err, errTooLarge) {
			return data, err
		}
	}
	if request.N > 0 && request.Sort == client.ByWord {
		return nil, failure(client.CodeTooLarge, "a top that takes pages comes sorted by count; leave sort out")
	}
	return q.openListing(ctx, request)
}

// shortTop merges each partition's own top, which is exact because every word has one owner.
func (q *jobQueries) shortTop(ctx context.Context, request *client.Request) ([]byte, error) {
	a, err := q.ask(ctx, record.AskTop, request)
	if err != nil {
		return nil, err
	}
	rows := a.rows()
	byWord := func(a, b record.Row) int { return strings.Compare(a.Word, b.Word) }
	slices.SortFunc(rows, func(a, b record.Row) int { return cmp.Or(cmp.Compare(b.Count, a.Count), byWord(a, b)) })
	if rows = rows[:min(len(rows), request.N)]; request.Sort == client.ByWord {
		slices.SortFunc(rows, byWord)
	}
	reply := client.Counts{Words: make([]client.WordCount, len(rows)), Snapshot: a.Snapshot}
	for i, row := range rows {
		reply.Words[i] = client.WordCount{Word: row.Word, Count: row.Count}
	}
	data, err := json.Marshal(reply)
	if len(data) > record.MaxSize {
		return nil, errTooLarge
	}
	return data, err
}

// openListing freezes a view on one owner of each partition.
func (q *jobQueries) openListing(ctx context.Context, request *client.Request) ([]byte, error) {
	a, err := q.ask(ctx, record.AskView, request)
	if a == nil {
		return nil, err
	}
	cursor := &record.Cursor{ByCount: a.query.ByCount, Limit: request.N}
	for _, result := range a.results {
		cursor.Views = append(cursor.Views, result.View)
	}
	if err != nil {
		view.NewReader(q.ledger.JS.Conn(), q.job.Name, cursor).Release()
		return nil, err
	}
	snapshot, err := json.Marshal(a.Snapshot)
	if err != nil {
		return nil, err
	}
	if cursor.Snapshot = string(snapshot); request.CursorOnly {
		return json.Marshal(client.Counts{Words: []client.WordCount{}, Snapshot: a.Snapshot, Cursor: view.FormatCursor(cursor)})
	}
	return q.page(ctx, cursor)
}

// page returns the rows at a cursor, and the next cursor unless they are the last.
func (q *jobQueries) page(ctx context.Context, cursor *record.Cursor) ([]byte, error) {
	reply := client.Counts{Words: []client.WordCount{}}
	if err := json.Unmarshal([]byte(cursor.Snapshot), &reply.Snapshot); err != nil {
		return nil, failure(client.CodeBadRequest, "the cursor is not one that a reply gave")
	}
	reader := view.NewReader(q.ledger.JS.Conn(), q.job.Name, cursor)
	reader.PageSize = pageBytes / 2 / len(cursor.Views)
	size := 0
	err := reader.Each(ctx, func(word []byte, count uint64) error {
		if size += jsonSize(word) + len(`{"word":"","count":18446744073709551615},`); size > pageBytes && len(reply.Words) > 0 {
			return errPageFull
		}
		reply.Words = append(reply.Words, client.WordCount{Word: string(word), Count: count})
		return nil
	})
	switch {
	case err == nil:
		reader.Release()
	case errors.Is(err, errPageFull):
		reply.Cursor = view.FormatCursor(cursor)
	case errors.Is(err, view.ErrGone):
		return nil, failure(client.CodeExpired, "%v", err)
	case ctx.Err() != nil:
		// The sort goes on, so the same cursor will get further next time.
		reply.Cursor = view.FormatCursor(cursor)
	default:
		return nil, err
	}
	return json.Marshal(reply)
}

// jsonSize returns an upper bound of a word's length in a JSON string.
func jsonSize(word []byte) int {
	size := 0
	for _, b := range word {
		switch {
		case b >= 0x80:
			size += 2 // U+2028 becomes six bytes
		case b < ' ' || strings.IndexByte(`"\<>&`, b) >= 0:
			size += len(`\u0000`)
		default:
			size++
		}
	}
	return size
}
