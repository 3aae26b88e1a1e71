package stream_test

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// lostReplies makes consumers, and reports a timeout once they have delivered.
type lostReplies struct {
	jetstream.JetStream
	delivered chan struct{}
}

func (l lostReplies) CreatePushConsumer(ctx context.Context, name string, config jetstream.ConsumerConfig) (jetstream.PushConsumer, error) {
	if _, err := l.JetStream.CreatePushConsumer(ctx, name, config); err != nil {
		return nil, err
	}
	<-l.delivered
	return nil, context.DeadlineExceeded
}

func TestRefusalEndsFollowThoughTheConsumersCreationTimedOut(t *testing.T) {
	server := natstest.Start(t)
	_, err := server.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "lines"})
	natstest.Check(t, err)
	_, err = stream.Store(t.Context(), server.JS, "lines", []byte("one"))
	natstest.Check(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), natstest.Patience)
	defer cancel()
	js, refusal, calls := lostReplies{server.JS, make(chan struct{})}, errors.New("refused"), 0
	err = stream.Handle{JS: js, Name: "lines"}.Follow(ctx, record.Position{}, nil, func(stream.Delivery) error {
		if calls++; calls == 1 {
			close(js.delivered)
		} else {
			cancel()
		}
		return refusal
	})
	if !errors.Is(err, refusal) || calls != 1 {
		t.Fatalf("Follow returned %v after %d deliveries, want the first one's refusal", err, calls)
	}
}
