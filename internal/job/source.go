package job

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// lookBack checks the source, and returns the duration in Start, if it is one.
func (s *Source) lookBack() (time.Duration, error) {
	switch {
	case s.Stream == "" || strings.ContainsAny(s.Stream, " \t\r\n.*>/\\"):
		return 0, fmt.Errorf("--from-stream %q is not a stream's name", s.Stream)
	case strings.HasPrefix(s.Stream, streamPrefix):
		return 0, fmt.Errorf("--from-stream %s is one of jetcount's own streams", s.Stream)
	case s.Subject != "" && !server.IsValidSubject(s.Subject):
		return 0, fmt.Errorf("--subject %q is not a NATS subject", s.Subject)
	case s.Start == "all" || s.Start == "new":
		return 0, nil
	}
	d, err := time.ParseDuration(s.Start)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("--start %q: use all, new, or a duration such as 1h", s.Start)
	}
	return d, nil
}

// Selects reports whether messages on subject are counted.
func (s *Source) Selects(subject string) bool {
	return s.Subject == "" || server.SubjectMatchesFilter(subject, s.Subject)
}

// locate returns the cursor to start from, and the time of the first message after it, if any.
func (s *Source) locate(ctx context.Context, js jetstream.JetStream) (record.Position, time.Time, error) {
	var none time.Time
	source := stream.Handle{JS: js, Name: s.Stream}
	info, err := source.Info(ctx, "")
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = fmt.Errorf("there is no stream %s; `nats stream ls` lists them", s.Stream)
	}
	if err != nil {
		return record.Position{}, none, err
	}
	if info.Config.Retention != jetstream.LimitsPolicy {
		return record.Position{}, none, fmt.Errorf("stream %s has %s retention, so reading it would remove messages or miss them; source it into a stream with limits retention and count that",
			s.Stream, strings.ToLower(info.Config.Retention.String()))
	}
	end := record.Position{Sequence: info.State.LastSeq}
	if s.Start == "new" {
		return end, none, nil
	}
	var after int64
	if d, _ := s.lookBack(); d > 0 {
		after = info.TimeStamp.Add(-d).UnixNano()
	}
	first, err := source.FirstAfter(ctx, after)
	if err != nil || first == nil {
		return end, none, err
	}
	return record.Position{Sequence: first.Sequence - 1}, time.Unix(0, first.Time).UTC(), nil
}
