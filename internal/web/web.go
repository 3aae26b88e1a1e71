// Package web is a process's HTTP side: the live page, the queries as
// read-only JSON, /metrics and /healthz.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/monitor"
)

const (
	headerPatience = 10 * time.Second
	idlePatience   = 2 * time.Minute
	// drainPatience is how long replies that are being written may delay a shutdown.
	drainPatience = time.Second
)

// Config configures Serve.
type Config struct {
	Listener net.Listener // Serve closes it
	Conn     *nats.Conn
	Job      string // the job that the page shows first
	// Page adds the page and the JSON API to /metrics and /healthz.
	Page bool
	// Token, if set, is needed for everything but /healthz.
	Token string
	// Registry holds the process's own metrics, and may be nil.
	Registry *prometheus.Registry
	// MetricWords are the words whose counts are metrics.
	MetricWords []string
	Log         *zap.Logger // may be nil
}

// Listen opens addr. One that other machines can reach needs a token, unless insecure is set.
func Listen(addr, token string, insecure bool) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--http %q: %w; use HOST:PORT, such as 127.0.0.1:8080", addr, err)
	}
	if !resolved.IP.IsLoopback() && token == "" && !insecure {
		return nil, fmt.Errorf("--http %s can be reached from other machines; set --http-token, or use 127.0.0.1:%d", addr, resolved.Port)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --http, or none with --http off", err)
	}
	return listener, nil
}

// Serve answers HTTP requests until ctx ends, and then returns nil.
func Serve(ctx context.Context, config Config) error {
	defer func() { _ = config.Listener.Close() }() // mostly closed already
	log := cmp.Or(config.Log, zap.NewNop())
	js, err := jetstream.New(config.Conn)
	if err != nil {
		return err
	}
	metrics, err := monitor.New(monitor.Config{JS: js, Words: config.MetricWords, Log: log})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	gatherers := prometheus.Gatherers{metrics}
	if config.Registry != nil {
		gatherers = append(gatherers, config.Registry)
	}

	guard := newGuard(config.Token)
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", health(config.Conn))
	mux.Handle("GET /metrics", guard.scrapers(promhttp.HandlerFor(gatherers, promhttp.HandlerOpts{ErrorLog: zap.NewStdLog(log)})))
	if config.Page {
		api := &api{life: ctx, js: js, firstJob: cmp.Or(config.Job, job.DefaultName), recent: newCache()}
		mux.Handle("GET /api/jobs", guard.browsers(api.jobs))
		mux.Handle("GET /api/jobs/{job}/{endpoint}", guard.browsers(api.query))
		mux.Handle("GET /{$}", guard.browsers(servePage))
		mux.Handle("GET /{file}", guard.browsers(servePage))
	}
	server := &http.Server{
		Handler:           confine(mux),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerPatience,
		IdleTimeout:       idlePatience,
		ErrorLog:          zap.NewStdLog(log),
	}

	group.Go(func() error { return metrics.Run(ctx) })
	group.Go(func() error {
		if err := server.Serve(config.Listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve HTTP: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainPatience)
		defer cancel()
		if server.Shutdown(drain) != nil {
			return server.Close()
		}
		return nil
	})
	return group.Wait()
}

func health(nc *nats.Conn) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !nc.IsConnected() {
			http.Error(w, "not connected to NATS; still trying", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // fails only if the caller has left
	}
}
