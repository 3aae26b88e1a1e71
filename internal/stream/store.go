// Package stream writes to and reads from JetStream streams, through timeouts,
// elections and reconnections.
package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrConflict means that a guarded write found another message last on its
	// subject, or one in flight. That message may be this very write.
	ErrConflict = errors.New("another write came first")
	// ErrFull means that the stream is at its size limit and stored nothing.
	ErrFull = errors.New("the stream is full")
)

// JetStream error codes that nats.go has no name for.
const (
	codeStoreFailed   jetstream.ErrorCode = 10077
	codeWriteInFlight jetstream.ErrorCode = 10164
)

const (
	// An attempt's patience is half the time already lost to silence. So a slow server
	// is not buried in repeats, and the end of an election is soon noticed.
	firstPatience = 1500 * time.Millisecond
	lastPatience  = 12 * time.Second
	retryPause    = 50 * time.Millisecond
)

// Retry calls attempt until it succeeds, fails for a reason that will not pass
// by itself, or ctx ends. In the last case the error also wraps the last failure.
func Retry[T any](ctx context.Context, attempt func(context.Context) (T, error)) (T, error) {
	for silence := time.Duration(0); ; {
		patience := min(max(firstPatience, silence/2), lastPatience)
		attemptCtx, cancel := context.WithTimeout(ctx, patience)
		value, err := attempt(attemptCtx)
		cancel()
		if err == nil || !Transient(err) {
			return value, err
		}
		if errors.Is(err, context.DeadlineExceeded) {
			silence += patience
		}
		if !Sleep(ctx, retryPause) {
			return value, fmt.Errorf("%w (%w)", context.Cause(ctx), err)
		}
	}
}

// Transient reports whether err is of the kind that an election or a reconnection ends.
func Transient(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.Code == 429 || api.Code >= 500 && api.ErrorCode != jetstream.JSErrCodeJetStreamNotEnabledForAccount && api.ErrorCode != codeStoreFailed && !permanent[api.ErrorCode]
	}
	for _, transient := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse,
		nats.ErrConnectionReconnecting, nats.ErrReconnectBufExceeded, nats.ErrDisconnected,
	} {
		if errors.Is(err, transient) {
			return true
		}
	}
	return false
}

// permanent lists refusals that the server files under 5xx although waiting does not end them.
var permanent = map[jetstream.ErrorCode]bool{
	10028: true, // not enough memory
	10047: true, // not enough storage
	10052: true, // invalid stream configuration
	10074: true, // replicas without a cluster
}

// Sleep waits for d, and reports whether ctx lasted that long.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

// StoreOnce makes one attempt to store msg. After a timeout it may still be stored.
func StoreOnce(ctx context.Context, js jetstream.JetStream, msg *nats.Msg) (*jetstream.PubAck, error) {
	ack, err := js.PublishMsg(ctx, msg, jetstream.WithRetryAttempts(0))
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch {
		case api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence, api.ErrorCode == codeWriteInFlight:
			return nil, ErrConflict
		case api.ErrorCode == codeStoreFailed && api.Description == "maximum bytes exceeded":
			return nil, ErrFull
		}
	}
	return ack, err
}

// Store stores data on subject, perhaps more than once, and returns the sequence of one copy.
func Store(ctx context.Context, js jetstream.JetStream, subject string, data []byte) (uint64, error) {
	return store(ctx, js, &nats.Msg{Subject: subject, Data: data})
}

// StoreAfter stores data only if the subject's last message has sequence last;
// 0 means that it has none. Every attempt carries the same guard, so data is
// stored at most once.
func StoreAfter(ctx context.Context, js jetstream.JetStream, subject string, data []byte, last uint64) (uint64, error) {
	guard := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(last, 10)}}
	return store(ctx, js, &nats.Msg{Subject: subject, Data: data, Header: guard})
}

func store(ctx context.Context, js jetstream.JetStream, msg *nats.Msg) (uint64, error) {
	ack, err := Retry(ctx, func(ctx context.Context) (*jetstream.PubAck, error) { return StoreOnce(ctx, js, msg) })
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}
