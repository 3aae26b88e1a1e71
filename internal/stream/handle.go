package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"

	"github.com/jetcount/jetcount/internal/record"
)

// A Handle reads and trims one stream. It always asks the stream's leader:
// nats.go's own handles switch to direct gets, which a lagging replica may
// answer, and may not be shared between goroutines. Every method retries
// transient failures until ctx ends.
type Handle struct {
	JS   jetstream.JetStream
	Name string
}

// A Message is a stored message.
type Message struct {
	record.Position
	Subject string
	Data    []byte
	HasID   bool // it carries Nats-Msg-Id; set by Follow only
}

type apiRequest struct {
	Sequence uint64 `json:"seq,omitempty"`
	Last     string `json:"last_by_subj,omitempty"`
	Next     string `json:"next_by_subj,omitempty"`
	Filter   string `json:"filter,omitempty"`
	Subjects string `json:"subjects_filter,omitempty"`
}

type apiReply struct {
	Message *struct {
		jetstream.RawStreamMsg
		Sequence uint64 `json:"seq"`
	} `json:"message"`
	jetstream.StreamInfo
}

// ask returns the JSON of a reply that is no error.
func (h Handle) ask(ctx context.Context, verb string, request apiRequest) ([]byte, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return Retry(ctx, func(ctx context.Context) ([]byte, error) {
		msg, err := h.JS.Conn().RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM."+verb+"."+h.Name, body)
		if err != nil {
			return nil, err
		}
		refusal := gjson.GetBytes(msg.Data, "error")
		if !refusal.Exists() {
			return msg.Data, nil
		}
		api := new(jetstream.APIError)
		if err := json.Unmarshal([]byte(refusal.Raw), api); err != nil {
			return nil, fmt.Errorf("stream %s: %w", h.Name, err)
		}
		return nil, fmt.Errorf("stream %s: %w", h.Name, api)
	})
}

func (h Handle) call(ctx context.Context, verb string, request apiRequest) (*apiReply, error) {
	data, err := h.ask(ctx, verb, request)
	if err != nil {
		return nil, err
	}
	var reply apiReply
	if err := json.Unmarshal(data, &reply); err != nil {
		return nil, fmt.Errorf("stream %s: %w", h.Name, err)
	}
	return &reply, nil
}

// Info describes the stream. State.Subjects lists those that match subjects, if that is not empty.
func (h Handle) Info(ctx context.Context, subjects string) (*jetstream.StreamInfo, error) {
	reply, err := h.call(ctx, "INFO", apiRequest{Subjects: subjects})
	if err != nil {
		return nil, err
	}
	return &reply.StreamInfo, nil
}

// get returns nil if there is no such message.
func (h Handle) get(ctx context.Context, request apiRequest) (*Message, error) {
	reply, err := h.call(ctx, "MSG.GET", request)
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && reply.Message == nil {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m := reply.Message
	return &Message{Position: record.Position{Sequence: m.Sequence, Time: m.Time.UnixNano()}, Subject: m.Subject, Data: m.Data}, nil
}

// Get returns the message at sequence, or nil.
func (h Handle) Get(ctx context.Context, sequence uint64) (*Message, error) {
	return h.get(ctx, apiRequest{Sequence: sequence})
}

// timeAt returns when the message at sequence was stored, or 0 if there is none.
// It spares decoding the message, which for a chunk takes longer than counting it.
func (h Handle) timeAt(ctx context.Context, sequence uint64) (unixNano int64, err error) {
	data, err := h.ask(ctx, "MSG.GET", apiRequest{Sequence: sequence})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	stored, err := time.Parse(time.RFC3339Nano, gjson.GetBytes(data, "message.time").Str)
	if err != nil {
		return 0, fmt.Errorf("stream %s, sequence %d: %w", h.Name, sequence, err)
	}
	return stored.UnixNano(), nil
}

// Last returns the newest message on subject, or nil.
func (h Handle) Last(ctx context.Context, subject string) (*Message, error) {
	return h.get(ctx, apiRequest{Last: subject})
}

// Next returns the first message on subject at or after sequence, or nil.
func (h Handle) Next(ctx context.Context, subject string, sequence uint64) (*Message, error) {
	return h.get(ctx, apiRequest{Next: subject, Sequence: sequence})
}

// FirstAfter returns the first message stored later than unixNano, or nil.
func (h Handle) FirstAfter(ctx context.Context, unixNano int64) (*Message, error) {
	info, err := h.Info(ctx, "")
	if err != nil {
		return nil, err
	}
	var first *Message
	for low, high := max(info.State.FirstSeq, 1), info.State.LastSeq; low <= high; {
		middle := low + (high-low)/2
		m, err := h.Next(ctx, ">", middle)
		switch {
		case err != nil:
			return nil, err
		case m == nil:
			high = middle - 1
		case m.Time > unixNano:
			first, high = m, middle-1
		default:
			low = m.Sequence + 1
		}
	}
	return first, nil
}

// TrimBefore removes the messages on subject, or on all if that is empty, before
// keep, a position that the caller has seen stored. It does nothing unless that
// message is still there, since a purge beyond the end of a stream that lost its
// tail would remove everything.
func (h Handle) TrimBefore(ctx context.Context, keep record.Position, subject string) error {
	if keep.Sequence <= 1 {
		return nil
	}
	info, err := h.Info(ctx, "")
	if err != nil || keep.Sequence <= info.State.FirstSeq || keep.Sequence > info.State.LastSeq {
		return err
	}
	if stored, err := h.timeAt(ctx, keep.Sequence); err != nil || stored == 0 || stored != keep.Time {
		return err
	}
	return h.PurgeBefore(ctx, keep.Sequence, subject)
}

// PurgeBefore is TrimBefore without its check, for a stream that cannot lose its tail and survive.
func (h Handle) PurgeBefore(ctx context.Context, keep uint64, subject string) error {
	if keep <= 1 {
		return nil // to the server, 0 means everything
	}
	_, err := h.call(ctx, "PURGE", apiRequest{Sequence: keep, Filter: subject})
	return err
}
