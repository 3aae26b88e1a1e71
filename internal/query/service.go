// Package query is the request/reply service. It turns a request into a barrier
// in the ledger, and the partitions' answers at that barrier into one reply.
package query

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/stream"
	"github.com/jetcount/jetcount/internal/worker"
)

const (
	// apiVersion is that of the requests and replies.
	apiVersion = "1.0.0"
	// defaultTimeout lets the reason for a failure arrive within the nats CLI's five seconds.
	defaultTimeout = 4 * time.Second
	maxTimeout     = 10 * time.Minute
)

// An endpoint returns the JSON reply to a request.
type endpoint func(*jobQueries, context.Context, *client.Request) ([]byte, error)

var endpoints = map[string]endpoint{
	client.EndpointGet:      (*jobQueries).get,
	client.EndpointTop:      (*jobQueries).top,
	client.EndpointExport:   (*jobQueries).export,
	client.EndpointTrending: (*jobQueries).trending,
	client.EndpointHistory:  (*jobQueries).history,
	client.EndpointStatus:   (*jobQueries).status,
	client.EndpointWait:     (*jobQueries).wait,
}

// A Service answers queries about every job that ServeJob is running for.
type Service struct {
	js      jetstream.JetStream
	roster  *roster.Roster
	micro   micro.Service
	latency *prometheus.HistogramVec

	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	requests worker.Tasks
	inFlight atomic.Int64
	jobs     sync.Map // name to *jobQueries
}

// Serve starts taking requests. The service must be closed. metrics may be nil.
func Serve(js jetstream.JetStream, members *roster.Roster, metrics prometheus.Registerer) (*Service, error) {
	s := &Service{js: js, roster: members, latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "jetcount_query_duration_seconds", Help: "Time from taking a query to its reply.",
		Buckets: prometheus.ExponentialBuckets(0.000125, 4, 10),
	}, []string{"endpoint", "code"})}
	if metrics != nil {
		if err := metrics.Register(s.latency); err != nil {
			return nil, err
		}
	}
	var err error
	s.micro, err = micro.AddService(js.Conn(), micro.Config{Name: "jetcount", Version: apiVersion, Description: "Word counts from one snapshot"})
	if err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	for name := range endpoints {
		handler := micro.HandlerFunc(func(r micro.Request) { s.take(name, r) })
		if err := s.micro.AddEndpoint(name, handler, micro.WithEndpointSubject(job.QuerySubject("*", name))); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Drain stops taking requests, and goes on with those already taken.
func (s *Service) Drain() { _ = s.micro.Stop() } // fails only on a closed connection

// Busy reports whether a request is being worked on.
func (s *Service) Busy() bool { return s.inFlight.Load() > 0 }

// Close fails the requests that are left, which clients then send elsewhere.
func (s *Service) Close() {
	s.Drain()
	s.cancel()
	s.requests.Close()
}

// take moves a request off micro's handler, which is serial. The reply bypasses
// micro too, whose own is not safe from another goroutine.
func (s *Service) take(name string, r micro.Request) {
	subject, replyTo, body := r.Subject(), r.Reply(), r.Data()
	if !job.CanReplyTo(replyTo) {
		return
	}
	began := time.Now()
	s.inFlight.Add(1)
	finish := func(data []byte, err error) {
		code := s.reply(replyTo, data, err)
		s.latency.WithLabelValues(name, code).Observe(time.Since(began).Seconds())
		s.inFlight.Add(-1)
	}
	if !s.requests.Go(func() { finish(s.answer(job.NameIn(subject), name, body)) }) {
		finish(nil, errors.New("this reducer is busy or stopping; ask again"))
	}
}

func (s *Service) answer(jobName, endpointName string, body []byte) ([]byte, error) {
	request, err := parseRequest(endpointName, body)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(s.ctx, min(cmp.Or(time.Duration(request.Timeout), defaultTimeout), maxTimeout))
	defer cancel()
	q, err := s.find(ctx, jobName)
	if err != nil {
		return nil, err
	}
	data, err := endpoints[endpointName](q, ctx, request)
	if err != nil {
		refusal := refusalOf(err)
		refusal.Backlog = request.Backlog
		return nil, &refusal
	}
	return data, nil
}

// find returns a job's queries. A job that was only just made may not be served yet.
func (s *Service) find(ctx context.Context, name string) (*jobQueries, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if q, served := s.jobs.Load(name); served {
			return q.(*jobQueries), nil
		}
		if err := job.CheckName(name); err != nil {
			return nil, failure(client.CodeBadRequest, "%v", err)
		}
		if _, err := job.Open(ctx, s.js, name); errors.Is(err, job.ErrNotFound) {
			return nil, failure(client.CodeNoJob, "%v", err)
		} else if err != nil {
			return nil, fmt.Errorf("cannot read job %s: %w", name, err)
		}
		if !stream.Sleep(ctx, pause) {
			return nil, fmt.Errorf("job %s is not served yet; ask again", name)
		}
	}
}

// ServeJob answers queries about a job until ctx ends.
func (s *Service) ServeJob(ctx context.Context, live *job.Live) {
	name, q := live.Now().Name, newJobQueries(s.js, s.roster, live)
	s.jobs.Store(name, q)
	defer s.jobs.CompareAndDelete(name, q)
	q.barriers.run(ctx)
}

func failure(code int, format string, args ...any) error {
	return &client.Error{Code: code, Description: fmt.Sprintf(format, args...)}
}

// refusalOf returns err as a client sees it.
func refusalOf(err error) client.Error {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return *refusal
	}
	return client.Error{Code: client.CodeUnavailable, Description: err.Error()}
}

// reply sends data, or err in micro's way, and returns the status code.
func (s *Service) reply(subject string, data []byte, err error) string {
	nc := s.js.Conn()
	if err == nil && int64(len(data)) > nc.MaxPayload() {
		err = failure(client.CodeTooLarge, "the reply would take %d bytes, more than one message holds; ask for less", len(data))
	}
	msg, code := &nats.Msg{Subject: subject, Data: data}, "200"
	if err != nil {
		refusal := refusalOf(err)
		code = strconv.Itoa(refusal.Code)
		// A header cannot hold a line break, which a quoted request might bring along.
		quoted := strconv.QuoteToGraphic(fmt.Sprintf("%.500s", refusal.Description))
		msg.Header = nats.Header{micro.ErrorCodeHeader: {code}, micro.ErrorHeader: {quoted[1 : len(quoted)-1]}}
		msg.Data, _ = json.Marshal(map[string]client.Error{"error": refusal}) // cannot fail
	}
	_ = nc.PublishMsg(msg) // the client asks again
	return code
}
