// Package view reads the partitions' frozen views, page by page, as one sorted listing.
package view

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/bits"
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

	// A tournament needs a power of two; the spare runs are done from the start.
	runs := make([]run, 1<<bits.Len(uint(len(r.cursor.Views)-1)))
	for i, view := range r.cursor.Views {
		pages := make(chan fetched, 1)
		runs[i].pages, runs[i].byCount = pages, r.cursor.ByCount
		fetching.Go(func() { r.fetch(ctx, view, pages) })
	}
	for i := range runs {
		if err := runs[i].advance(ctx); err != nil {
			return err
		}
	}
	t := newTournament(runs)
	for winner := t.play(1); !runs[winner].done; winner = t.replay(winner) {
		run := &runs[winner]
		if err := yield(run.word, run.count); err != nil {
			return err
		}
		r.cursor.Views[winner].Row++
		if r.cursor.Limit > 0 {
			if r.cursor.Limit--; r.cursor.Limit == 0 {
				break
			}
		}
		if err := run.advance(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Release lets the reducers drop the views. If that is lost, they expire.
func (r *Reader) Release() {
	for _, view := range r.cursor.Views {
		_ = r.nc.Publish(job.ViewSubject(r.job, view.Owner), record.Encode(&record.PageRequest{View: view, Release: true}))
	}
}

// A tournament is a tree of losers over sorted runs. Node 1 is the root, and
// leaf len(runs)+i stands for run i.
type tournament struct {
	runs   []run
	losers []int
}

func newTournament(runs []run) *tournament {
	return &tournament{runs: runs, losers: make([]int, len(runs))}
}

// play fills the subtree under node, and returns its winner.
func (t *tournament) play(node int) int {
	if node >= len(t.runs) {
		return node - len(t.runs)
	}
	winner, loser := t.play(2*node), t.play(2*node+1)
	if t.runs[loser].before(&t.runs[winner]) {
		winner, loser = loser, winner
	}
	t.losers[node] = loser
	return winner
}

// replay returns the new winner after the last one has advanced. Who wins a
// match is unpredictable, so that is computed rather than branched on.
func (t *tournament) replay(winner int) int {
	runs, losers := t.runs, t.losers
	high, low := runs[winner].high, runs[winner].low
	for node := (len(runs) + winner) / 2; node > 0; node /= 2 {
		rival := losers[node]
		rivalHigh, rivalLow := runs[rival].high, runs[rival].low
		_, upset := bits.Sub64(rivalLow, low, 0)
		_, upset = bits.Sub64(rivalHigh, high, upset)
		if (rivalHigh^high)|(rivalLow^low) == 0 && runs[rival].before(&runs[winner]) {
			upset = 1
		}
		mask := -upset
		swap := (winner ^ rival) & int(mask)
		winner, losers[node] = winner^swap, rival^swap
		high ^= (high ^ rivalHigh) & mask
		low ^= (low ^ rivalLow) & mask
	}
	return winner
}

// before reports whether r's row comes before other's.
func (r *run) before(other *run) bool {
	switch {
	case r.done || other.done:
		return !r.done
	case r.byCount && r.count != other.count:
		return r.count > other.count
	}
	return bytes.Compare(r.word, other.word) < 0
}
