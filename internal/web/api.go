package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
)

// listPatience bounds the listing of jobs, which needs only NATS.
const listPatience = 3 * time.Second

var endpoints = []string{
	client.EndpointGet, client.EndpointTop, client.EndpointExport,
	client.EndpointTrending, client.EndpointHistory, client.EndpointStatus,
}

// The api relays queries to the reducers, and their replies as they are.
type api struct {
	// life ends with the server. A shared query runs under it, so that it
	// outlasts the caller that happened to start it.
	life     context.Context
	js       jetstream.JetStream
	firstJob string
	recent   *cache
}

type jobList struct {
	Jobs    []string `json:"jobs"`
	Default string   `json:"default"`
}

func (a *api) jobs(w http.ResponseWriter, _ *http.Request) {
	a.recent.get("jobs", func() answer {
		ctx, cancel := context.WithTimeout(a.life, listPatience)
		defer cancel()
		names, err := job.Names(ctx, a.js)
		if err != nil {
			return answer{err: fmt.Errorf("cannot list the jobs: %w; check that NATS is up", err)}
		}
		body, err := json.Marshal(jobList{Jobs: append([]string{}, names...), Default: a.firstJob})
		return answer{body: body, err: err}
	}).write(w)
}

func (a *api) query(w http.ResponseWriter, r *http.Request) {
	name, endpoint := r.PathValue("job"), r.PathValue("endpoint")
	if !slices.Contains(endpoints, endpoint) {
		refuse(w, &client.Error{Code: http.StatusNotFound, Description: fmt.Sprintf("there is no query %q; use one of %s", endpoint, strings.Join(endpoints, ", "))})
		return
	}
	request, err := parseRequest(r.URL.RawQuery)
	if err != nil {
		refuse(w, &client.Error{Code: client.CodeBadRequest, Description: err.Error()})
		return
	}
	ask := func(ctx context.Context) answer {
		reducers := client.New(a.js.Conn(), client.Config{Job: name, Timeout: time.Duration(request.Timeout)})
		body, err := reducers.Raw(ctx, endpoint, request)
		// A cursor's view is dropped once it has been read, so it serves one reader.
		return answer{body: body, err: err, private: gjson.GetBytes(body, "cursor").Exists()}
	}
	// A wait must begin after its caller's publishing, so it can join no other.
	if request.Wait || request.Cursor != "" || endpoint == client.EndpointExport {
		ask(r.Context()).write(w)
		return
	}
	a.recent.get(fmt.Sprintf("%q %s %#v", name, endpoint, request), func() answer { return ask(a.life) }).write(w)
}

// An answer is a JSON body or an error.
type answer struct {
	body    []byte
	err     error
	private bool // of use to one caller only
}

func (a answer) write(w http.ResponseWriter) {
	if a.err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(a.body) // fails only if the caller has left
		return
	}
	failure, refused := errors.AsType[*client.Error](a.err)
	if !refused || failure.Code < http.StatusBadRequest || http.StatusText(failure.Code) == "" {
		failure = &client.Error{Code: client.CodeUnavailable, Description: a.err.Error()}
	}
	refuse(w, failure)
}

// refuse writes an error as request/reply does, with its code as the HTTP status.
func refuse(w http.ResponseWriter, failure *client.Error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(failure.Code)
	_ = json.NewEncoder(w).Encode(map[string]*client.Error{"error": failure}) // fails only if the caller has left
}
