package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/mapper"
	"github.com/jetcount/jetcount/reducer"
)

// A site is Serve in front of a real server, mapper and reducer, with a job named app.
type site struct {
	*natstest.Server
	t                    *testing.T
	url                  string
	stopReducer, stopWeb func()
}

// startSite takes only Page and Token from config.
func startSite(t *testing.T, config Config) *site {
	s := &site{Server: natstest.Start(t), t: t}
	s.CreateJob(t, job.Settings{Name: "app", Partitions: 2, Retention: time.Hour})
	mapping := mapper.Config{Conn: s.Dial(t), Alone: true}
	natstest.Go(t, func(ctx context.Context) error { return mapper.Run(ctx, mapping) })
	s.startReducer()
	listener, err := Listen("127.0.0.1:0", config.Token, false)
	natstest.Check(t, err)
	s.url = "http://" + listener.Addr().String()
	config.Listener, config.Conn, config.Job = listener, s.Conn, "app"
	s.stopWeb = natstest.Go(t, func(ctx context.Context) error { return Serve(ctx, config) })
	return s
}

func (s *site) startReducer() {
	reducing := reducer.Config{Conn: s.Dial(s.t), Alone: true}
	s.stopReducer = natstest.Go(s.t, func(ctx context.Context) error { return reducer.Run(ctx, reducing) })
}

// publish returns once the text is counted.
func (s *site) publish(name, text string) {
	s.t.Helper()
	_, err := s.JS.Publish(s.t.Context(), job.LinesSubjects(name)[0], []byte(text))
	natstest.Check(s.t, err)
	_, err = client.New(s.Conn, client.Config{Job: name}).Wait(s.t.Context())
	natstest.Check(s.t, err)
}

type reply struct {
	code   int
	header http.Header
	body   string
}

// fetch follows no redirect. The headers are names and values in turn.
func (s *site) fetch(method, path string, headers ...string) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil)
	natstest.Check(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	natstest.Check(s.t, err)
	body, err := io.ReadAll(response.Body)
	natstest.Check(s.t, err)
	natstest.Check(s.t, response.Body.Close())
	return reply{response.StatusCode, response.Header, string(body)}
}

func (s *site) expect(code int, path string, headers ...string) reply {
	s.t.Helper()
	got := s.fetch(http.MethodGet, path, headers...)
	if got.code != code {
		s.t.Fatalf("GET %s %v: status %d, want %d\n%s", path, headers, got.code, code, got.body)
	}
	return got
}

func (s *site) counts(path string) (counts client.Counts) {
	s.t.Helper()
	natstest.Check(s.t, json.Unmarshal([]byte(s.expect(http.StatusOK, path).body), &counts))
	return counts
}
