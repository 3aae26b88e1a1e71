// Package watch shows a job's most frequent words live on a terminal.
package watch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	pollInterval = 500 * time.Millisecond
	// trendInterval is longer, because trends cost more and move by the minute.
	trendInterval = 3 * time.Second
	// drawInterval is how soon a new size of the terminal is noticed.
	drawInterval = 100 * time.Millisecond
	// mostRows is more than a screen holds, so that growing it needs no new answer.
	mostRows = 200
)

// Config configures a view.
type Config struct {
	Client *client.Client
	Title  string
	// Request gives the first window, the filters and, with N, the most rows.
	Request client.Request
	// Hint says how to fill a job that is empty.
	Hint string
	// Notice returns a line to show above the keys, or ""; may be nil.
	Notice func() string
}

// Shown is what a view had on the screen.
type Shown struct {
	Since client.Duration // the chosen window
	// Counts is the newest answer for that window, or nil. It may have more rows than the screen.
	Counts *client.Counts
}

// Run shows the view until ctx ends or the user quits, and returns what it showed last.
// It fails if the job or the request is refused before the first answer; later failures are shown.
func Run(ctx context.Context, terminal *Terminal, config Config) (Shown, error) {
	ctx, quit := context.WithCancel(ctx)
	var polling sync.WaitGroup
	defer polling.Wait()
	defer quit()

	v := newView(config, terminal.color)
	answers := make(chan answer)
	stopPolling := func() {}
	restart := func() {
		stopPolling()
		pollCtx, cancel := context.WithCancel(ctx)
		request := config.Request
		request.Since, stopPolling = v.since(), cancel
		polling.Go(func() { poll(pollCtx, config.Client, request, answers) })
	}
	restart()
	ticker := time.NewTicker(drawInterval)
	defer ticker.Stop()
	for {
		width, height := terminal.size()
		if err := terminal.draw(v.render(width, height, time.Now())); err != nil {
			return v.shown(), err
		}
		select {
		case <-ctx.Done():
			return v.shown(), nil
		case <-ticker.C:
		case a := <-answers:
			if refused(a.err) && v.answered.IsZero() {
				return v.shown(), a.err
			}
			v.update(a)
		case key := <-terminal.keys:
			if slices.Contains(quitKeys, key) {
				return v.shown(), nil
			}
			if v.press(key) {
				restart()
			}
		}
	}
}

// refused reports whether a request itself is at fault, so that waiting will not bring an answer.
func refused(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Code < client.CodeUnavailable
}

// An answer is the outcome of one poll.
type answer struct {
	since  client.Duration
	at     time.Time
	counts *client.Counts
	trends *client.Trends // nil if the job has none
	err    error
}

func poll(ctx context.Context, c *client.Client, request client.Request, answers chan<- answer) {
	if request.Sort = client.ByCount; request.N == 0 || request.N > mostRows {
		request.N = mostRows
	}
	var trends *client.Trends
	for trendsAsked := (time.Time{}); ; {
		counts, err := c.Top(ctx, request)
		if ctx.Err() != nil {
			return
		}
		select {
		case answers <- answer{request.Since, time.Now(), counts, trends, err}:
		case <-ctx.Done():
			return
		}
		if err == nil && time.Since(trendsAsked) > trendInterval {
			// A job that keeps too little time has no trends, and the counts are still worth showing.
			trends, _ = c.Trending(ctx, client.Request{Since: request.Since, Prefix: request.Prefix, Exclude: request.Exclude})
			trendsAsked = time.Now()
		}
		if !stream.Sleep(ctx, pollInterval) {
			return
		}
	}
}
