// Package client queries a jetcount job over NATS request/reply.
//
// Every answer shows one instant of the whole job, and is never partial: if a
// partition is missing, the query waits for it and then fails with an *Error
// that names it.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/stream"
)

// DefaultTimeout outlasts the failover of a reducer or of a NATS leader.
const DefaultTimeout = 15 * time.Second

const (
	// firstAttempt is short, because its reducer may have died. Later ones double.
	firstAttempt = 2 * time.Second
	// shortSilences is how many attempts may go unanswered before that counts as slowness.
	// Until NATS notices a frozen reducer, each attempt is a new draw for a live one.
	shortSilences = 3
	// replyMargin is the time left for a reducer to say why it has no answer.
	replyMargin = 500 * time.Millisecond
	retryPause  = 10 * time.Millisecond
)

// ErrNoReducer means that no reducer took the request in time.
var ErrNoReducer = errors.New("no reducer answers; start `jetcount serve` or `jetcount reducer` on this server")

// Config configures a Client.
type Config struct {
	Job string // "default" if empty
	// Timeout bounds each query; DefaultTimeout if 0. A query with Wait takes
	// longer as long as the job is getting through its backlog.
	Timeout time.Duration
}

// A Client queries one job. It may be shared between goroutines.
type Client struct {
	nc      *nats.Conn
	job     string
	timeout time.Duration
}

// New returns a client that uses nc, which stays the caller's to close.
func New(nc *nats.Conn, config Config) *Client {
	return &Client{nc: nc, job: cmp.Or(config.Job, job.DefaultName), timeout: cmp.Or(config.Timeout, DefaultTimeout)}
}

// Get returns a row for each of request.Words, with 0 for an unseen one.
func (c *Client) Get(ctx context.Context, request Request) (*Counts, error) {
	return call[Counts](ctx, c, EndpointGet, request)
}

// Top returns the most frequent words, however many pages they take.
func (c *Client) Top(ctx context.Context, request Request) (*Counts, error) {
	listing, err := c.list(ctx, EndpointTop, request)
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	rows, err := listing.collect(ctx)
	if err != nil {
		return nil, err
	}
	return &Counts{Words: rows, Snapshot: listing.Snapshot}, nil
}

// Export freezes a snapshot of every word that request selects. The caller must close the listing.
func (c *Client) Export(ctx context.Context, request Request) (*Listing, error) {
	return c.list(ctx, EndpointExport, request)
}

// Trending returns what is new, rising, falling or gone.
func (c *Client) Trending(ctx context.Context, request Request) (*Trends, error) {
	return call[Trends](ctx, c, EndpointTrending, request)
}

// History returns request.Word's count minute by minute.
func (c *Client) History(ctx context.Context, request Request) (*History, error) {
	return call[History](ctx, c, EndpointHistory, request)
}

// Status returns the job's counters, lag, owners and problems.
func (c *Client) Status(ctx context.Context, request Request) (*Status, error) {
	return call[Status](ctx, c, EndpointStatus, request)
}

// Wait returns once everything that was already sent is counted.
func (c *Client) Wait(ctx context.Context) (*Snapshot, error) {
	return call[Snapshot](ctx, c, EndpointWait, Request{Wait: true})
}

func call[Reply Counts | Trends | History | Status | Snapshot](ctx context.Context, c *Client, endpoint string, request Request) (*Reply, error) {
	data, err := c.Raw(ctx, endpoint, request)
	if err != nil {
		return nil, err
	}
	reply := new(Reply)
	if err := json.Unmarshal(data, reply); err != nil {
		return nil, fmt.Errorf("the reply to %s: %w", endpoint, err)
	}
	return reply, nil
}

// Raw returns an endpoint's JSON reply, which for top and export may be one page
// of several. It asks again while reducers come and go, until the timeout.
func (c *Client) Raw(ctx context.Context, endpoint string, request Request) ([]byte, error) {
	if err := job.CheckName(c.job); err != nil {
		return nil, &Error{Code: CodeBadRequest, Description: err.Error()}
	}
	failure, deadline := ErrNoReducer, time.Now().Add(c.timeout)
	for patience, silences := firstAttempt, 0; ; {
		left := time.Until(deadline)
		if end, ok := ctx.Deadline(); ok {
			left = min(left, time.Until(end)*9/10)
		}
		request.Timeout = Duration(max(min(patience, left), time.Millisecond))
		began := time.Now()
		data, err := c.ask(ctx, endpoint, request)
		refusal, refused := errors.AsType[*Error](err)
		if refused && refusal.Backlog != nil {
			request.Backlog = refusal.Backlog
		}
		switch {
		case refused && refusal.Code == CodeCounting:
			deadline, failure = time.Now().Add(c.timeout), err
		case refused && refusal.Code == CodeUnavailable:
			failure = err
		case !stream.Transient(err):
			return data, err
		}
		switch {
		case time.Since(began) < patience, refused && refusal.Code == CodeCounting:
		case !refused && silences < shortSilences:
			silences++
		default:
			patience *= 2
		}
		if !stream.Sleep(ctx, retryPause) {
			return nil, fmt.Errorf("%w: %w", context.Cause(ctx), failure)
		}
		if time.Now().After(deadline) {
			return nil, failure
		}
	}
}

func (c *Client) ask(ctx context.Context, endpoint string, request Request) ([]byte, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(request.Timeout)+replyMargin)
	defer cancel()
	reply, err := c.nc.RequestWithContext(ctx, job.QuerySubject(c.job, endpoint), body)
	if err != nil {
		return nil, err
	}
	if reply.Header.Get(micro.ErrorCodeHeader) == "" {
		return reply.Data, nil
	}
	var failure struct{ Error Error }
	if err := json.Unmarshal(reply.Data, &failure); err != nil {
		return nil, fmt.Errorf("the reply to %s: %w", endpoint, err)
	}
	return nil, &failure.Error
}
