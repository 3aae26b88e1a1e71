package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/watch"
)

const (
	// partingTimeout bounds the last query of watch, so that quitting is quick when the job is down.
	partingTimeout = 2 * time.Second
	partingRows    = 10
)

func (a *app) watchCommand() *cobra.Command {
	var f queryFlags
	command := &cobra.Command{
		Use:   "watch",
		Short: "Show the most frequent words live",
		Long: `Show the most frequent words live, with their rates and trends.

The arrow keys, Tab and the digits switch the window. q quits, and prints the counts so far.`,
		Example: `  jetcount watch
  jetcount watch --since 5m --exclude info`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.connection.connected(command.Context(), func(ctx context.Context, nc *nats.Conn) error { return a.watchJob(ctx, nc, &f) })
		},
	}
	f.registerSince(command, "all time")
	f.registerFilters(command, "at most this many words (default: a screenful, and 10 on quitting)")
	registerFormat(command, &f.format)
	return command
}

func (a *app) watchJob(ctx context.Context, nc *nats.Conn, f *queryFlags) error {
	terminal, err := watch.OpenTerminal()
	if err != nil {
		return fmt.Errorf("%w; use `jetcount top` here", err)
	}
	shown, err := watch.Run(ctx, terminal, watch.Config{
		Client: a.client(nc), Title: "job " + a.job, Request: f.request,
		Hint: "Try: echo hello | jetcount publish --job " + a.job,
	})
	terminal.Close()
	if cause := context.Cause(ctx); err != nil || cause != nil && !errors.Is(cause, errInterrupted) {
		return cmp.Or(err, cause)
	}
	f.request.Since, f.request.N = shown.Since, cmp.Or(f.request.N, partingRows)
	counts, err := client.New(nc, client.Config{Job: a.job, Timeout: partingTimeout}).Top(context.WithoutCancel(ctx), f.request)
	if err != nil {
		if counts = shown.Counts; counts == nil {
			return err
		}
		counts.Words = counts.Words[:min(len(counts.Words), f.request.N)]
		err = fmt.Errorf("these counts are from %s, the last answer: %w", counts.Time.Local().Format(time.TimeOnly), err)
	}
	return cmp.Or(a.deliverCounts(counts, printer(f.format).Counts), err)
}

// publishWatched sends the input under the live view, until either ends or interrupt does.
func (r *countRun) publishWatched(ctx, interrupt context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(interrupt, stop)()
	publish := func() error {
		defer stop()
		if err := r.publisher.Publish(ctx, r.inputs); ctx.Err() == nil {
			return err
		}
		return nil
	}
	terminal, err := watch.OpenTerminal()
	if err != nil {
		r.say(err.Error() + "; the counts will follow at the end of the input, or on Ctrl-C")
		return publish()
	}
	var held heldNotices
	r.notify = held.add
	published := make(chan error, 1)
	go func() { published <- publish() }()
	_, err = watch.Run(ctx, terminal, watch.Config{Client: r.queries, Title: "count", Request: r.request, Hint: "Waiting for input.", Notice: held.newest})
	stop()
	terminal.Close()
	err = cmp.Or(<-published, err)
	for _, notice := range held.notices {
		r.say(notice)
	}
	return err
}

// heldNotices keeps messages while the view has the screen.
type heldNotices struct {
	mu      sync.Mutex
	notices []string
}

func (h *heldNotices) add(notice string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.notices = append(h.notices, notice)
}

func (h *heldNotices) newest() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.notices) == 0 {
		return ""
	}
	return h.notices[len(h.notices)-1]
}
