package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/record"
)

// ErrRewound means that a stream no longer holds, at a sequence that was read,
// the message that was read there: it lost its tail, or was made anew.
var ErrRewound = errors.New("the stream lost messages that were already read")

// errBroken ends one consumer, so that another takes over from the same position.
var errBroken = errors.New("deliveries stopped")

const (
	heartbeat = 400 * time.Millisecond
	// silenceLimit is how long a consumer may say nothing before it is replaced.
	silenceLimit = 4 * heartbeat
	// A delivery ends at one of these sizes, or when nothing more has arrived.
	deliveryMessages = 2048
	deliveryBytes    = 256 << 10
)

// A Delivery is some messages in stream order. An idle stream yields an empty one now and then.
type Delivery struct {
	Messages []Message
	CaughtUp bool // the server knew of nothing further
}

// Follow passes deliver the messages after a position, on the given subjects or
// on all, until ctx ends or deliver fails. Calls never overlap, and none follows
// Follow's return. It replaces a lost consumer by itself. JetStream steps over
// removed messages in silence, so the caller must check for them.
func (h Handle) Follow(ctx context.Context, after record.Position, subjects []string, deliver func(Delivery) error) error {
	for {
		if err := h.verify(ctx, after); err != nil {
			return err
		}
		c := &consumer{position: after, deliver: deliver, heard: time.Now(), failed: make(chan error, 1)}
		// Deliveries can begin, and be refused, although the consumer's creation seems to have failed.
		err := c.run(ctx, h, subjects)
		if c.refusal != nil {
			return c.refusal
		}
		if !errors.Is(err, errBroken) {
			return err
		}
		after = c.position
		if !Sleep(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

// verify checks that the stream still agrees about a position read earlier.
func (h Handle) verify(ctx context.Context, p record.Position) error {
	if p.Time == 0 {
		return nil
	}
	stored, err := h.timeAt(ctx, p.Sequence)
	if err != nil || stored == p.Time {
		return err
	}
	if stored == 0 {
		if info, err := h.Info(ctx, ""); err != nil || info.State.LastSeq >= p.Sequence {
			return err
		}
	}
	return fmt.Errorf("stream %s, sequence %d: %w", h.Name, p.Sequence, ErrRewound)
}

// A consumer is one ephemeral push consumer with flow control. nats.go's ordered
// consumer would do, but it resumes without checking that the stream is the same.
type consumer struct {
	deliver func(Delivery) error
	failed  chan error

	mu       sync.Mutex
	stopped  bool
	refusal  error // from deliver
	heard    time.Time
	received uint64          // the consumer's own sequence
	position record.Position // of the last message delivered
	pending  Delivery
	bytes    int
}

func (c *consumer) run(ctx context.Context, h Handle, subjects []string) error {
	nc := h.JS.Conn()
	config := jetstream.ConsumerConfig{
		DeliverSubject: nc.NewInbox(), DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: c.position.Sequence + 1,
		FilterSubjects: subjects, AckPolicy: jetstream.AckNonePolicy, FlowControl: true, IdleHeartbeat: heartbeat,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: 5 * time.Second,
	}
	sub, err := nc.Subscribe(config.DeliverSubject, c.receive)
	if err != nil {
		return err
	}
	defer func() {
		_ = sub.Unsubscribe() // the server removes a consumer that nobody listens to
		c.mu.Lock()
		c.stopped = true
		c.mu.Unlock()
	}()
	// Flow control bounds what can be pending.
	if err := sub.SetPendingLimits(-1, -1); err != nil {
		return err
	}
	if err := c.create(ctx, h, config); err != nil {
		return err
	}
	return c.watch(ctx)
}

func (c *consumer) create(ctx context.Context, h Handle, config jetstream.ConsumerConfig) error {
	createCtx, cancel := context.WithTimeout(ctx, firstPatience)
	defer cancel()
	created, err := h.JS.CreatePushConsumer(createCtx, h.Name, config)
	if err != nil && ctx.Err() == nil {
		// A cluster has many ways to refuse for the moment. If the stream is gone, Info says so.
		if _, err := h.Info(ctx, ""); err != nil {
			return err
		}
		if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == jetstream.JSErrCodeMaximumConsumersLimit {
			return fmt.Errorf("stream %s: %w", h.Name, err)
		}
		return errBroken
	}
	if err != nil {
		return context.Cause(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = time.Now()
	if info := created.CachedInfo(); c.received == 0 && info.NumPending == 0 && info.Delivered.Consumer == 0 && !c.stopped {
		c.pending.CaughtUp = true
		return c.flush()
	}
	return nil
}

// watch waits for a failure, or for silence.
func (c *consumer) watch(ctx context.Context) error {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case err := <-c.failed:
			return err
		case <-ticker.C:
			if !c.mu.TryLock() {
				continue // a delivery is under way
			}
			silent := !c.stopped && time.Since(c.heard) > silenceLimit
			c.stopped = c.stopped || silent
			c.mu.Unlock()
			if silent {
				return errBroken
			}
		}
	}
}

func (c *consumer) receive(msg *nats.Msg) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return
	}
	var err error
	if strings.HasPrefix(msg.Reply, "$JS.ACK.") {
		err = c.message(msg)
	} else {
		err = c.control(msg)
	}
	if err != nil {
		c.stopped = true
		c.failed <- err
	}
}

func (c *consumer) message(msg *nats.Msg) error {
	position, received, remaining := parseAckSubject(msg.Reply)
	if c.received++; received != c.received {
		return errBroken
	}
	// A lagging replica may start before the sequence that was asked for.
	if position.Sequence > c.position.Sequence {
		m := Message{Position: position, Subject: msg.Subject, Data: msg.Data, HasID: msg.Header.Get(jetstream.MsgIDHeader) != ""}
		c.pending.Messages = append(c.pending.Messages, m)
		c.bytes += len(msg.Data)
	}
	c.pending.CaughtUp = remaining == 0
	queued, _, _ := msg.Sub.Pending() // this message included
	if queued > 1 && len(c.pending.Messages) < deliveryMessages && c.bytes < deliveryBytes {
		return nil
	}
	return c.flush()
}

// control handles a heartbeat or a flow-control request.
func (c *consumer) control(msg *nats.Msg) error {
	last, resume := msg.Header.Get("Nats-Last-Consumer"), msg.Header.Get("Nats-Consumer-Stalled")
	if msg.Header.Get("Status") != "100" || last != "" && last != strconv.FormatUint(c.received, 10) {
		return errBroken
	}
	if resume != "" {
		msg.Reply = resume
	}
	c.pending.CaughtUp = c.pending.CaughtUp || msg.Reply == ""
	if err := c.flush(); err != nil {
		return err
	}
	if msg.Reply != "" && msg.Respond(nil) != nil {
		return errBroken
	}
	return nil
}

func (c *consumer) flush() error {
	delivery := c.pending
	if n := len(delivery.Messages); n > 0 {
		c.position = delivery.Messages[n-1].Position
	}
	c.pending, c.bytes = Delivery{Messages: make([]Message, 0, len(delivery.Messages))}, 0
	c.refusal = c.deliver(delivery)
	c.stopped, c.heard = c.refusal != nil, time.Now()
	return c.refusal
}

// parseAckSubject reads a delivery's reply subject without allocating. It ends
// <stream sequence>.<consumer sequence>.<time>.<remaining>, in the short form
// after 5 tokens and in the form with domain and account after 7.
func parseAckSubject(subject string) (position record.Position, received, remaining uint64) {
	skip := 5
	if strings.Count(subject, ".") > 8 {
		skip = 7
	}
	for range skip {
		_, subject, _ = strings.Cut(subject, ".")
	}
	var numbers [4]uint64
	for i := range numbers {
		var token string
		token, subject, _ = strings.Cut(subject, ".")
		numbers[i], _ = strconv.ParseUint(token, 10, 64) // 0 is no consumer sequence, so the caller rejects it
	}
	return record.Position{Sequence: numbers[0], Time: int64(numbers[2])}, numbers[1], numbers[3]
}
