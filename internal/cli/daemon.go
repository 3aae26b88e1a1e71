package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/jetcount/jetcount/internal/web"
)

// repeatsPerSecond keeps one recurring message from flooding the log.
const repeatsPerSecond = 10

// httpFlags configure a long-running role's web server.
type httpFlags struct {
	address, token string
	insecure       bool
	page           bool
	metricWords    []string
}

func (f *httpFlags) register(flags *pflag.FlagSet, address string) {
	serves := "/metrics and /healthz"
	if f.page {
		serves = "the live page, the JSON API, " + serves
	}
	flags.StringVar(&f.address, "http", address, "serve "+serves+" on this `ADDRESS`, or off")
	flags.StringVar(&f.token, "http-token", "", "require this `TOKEN` over HTTP, as an address beyond loopback must")
	flags.BoolVar(&f.insecure, "http-insecure", false, "allow any --http address without a token, for a container")
	if f.page {
		flags.StringArrayVar(&f.metricWords, "metric-word", nil, "export this `WORD`'s count to Prometheus; repeatable")
	}
}

func isOff(address string) bool { return address == "" || address == "off" }

// A daemon is a process that runs roles until it is interrupted.
type daemon struct {
	*app
	*crew
	http     httpFlags
	log      *zap.Logger
	registry *prometheus.Registry
	listener net.Listener // nil without HTTP
}

// runDaemon calls start, which returns its NATS URL once the roles are up, and waits.
func (a *app) runDaemon(ctx context.Context, http httpFlags, start func(context.Context, *daemon) (string, error)) error {
	if _, _, err := net.SplitHostPort(http.address); err != nil && !isOff(http.address) {
		return usageError("--http is HOST:PORT, such as 127.0.0.1:8080, or off")
	}
	log := a.connection.logger()
	err := withCrew(ctx, func(ctx context.Context, c *crew) error {
		d := &daemon{app: a, crew: c, http: http, log: log, registry: prometheus.NewRegistry()}
		url, err := start(ctx, d)
		if err != nil {
			return err
		}
		addresses := []zap.Field{zap.String("nats", withoutCredentials(url))}
		if d.listener != nil {
			addresses = append(addresses, zap.String("http", "http://"+d.listener.Addr().String()))
		}
		log.Info("ready", addresses...)
		if <-ctx.Done(); errors.Is(context.Cause(ctx), errInterrupted) {
			log.Info("draining; interrupt again to quit at once")
		}
		return ctx.Err()
	})
	if errors.Is(err, errInterrupted) {
		return nil
	}
	return err
}

func (f *connectionFlags) logger() *zap.Logger {
	level, _ := zapcore.ParseLevel(f.logLevel) // check has seen it
	encoding := zap.NewDevelopmentEncoderConfig()
	core := zapcore.NewCore(zapcore.NewConsoleEncoder(encoding), zapcore.Lock(os.Stderr), level)
	return zap.New(zapcore.NewSamplerWithOptions(core, time.Second, repeatsPerSecond, 0))
}

// notify logs a producer's notice. As a field, a file's name is escaped.
func (d *daemon) notify(message string) { d.log.Info("notice", zap.String("text", message)) }

// startWeb serves HTTP, if there is an address for it.
func (d *daemon) startWeb(nc *nats.Conn) (err error) {
	if isOff(d.http.address) {
		return nil
	}
	if d.listener, err = web.Listen(d.http.address, d.http.token, d.http.insecure); err != nil {
		return err
	}
	d.start(func(ctx context.Context) error {
		return web.Serve(ctx, web.Config{
			Listener: d.listener, Conn: nc, Job: d.job, Page: d.http.page, Token: d.http.token,
			Registry: d.registry, MetricWords: d.http.metricWords, Log: d.log.Named("http"),
		})
	})
	return nil
}

// join waits for the external server. Meanwhile /healthz already answers, if the role is the one to serve it.
func (d *daemon) join(ctx context.Context, role string, servesHTTP bool) (*nats.Conn, error) {
	log := d.log.Named(role)
	nc, err := d.own(d.connection.persistent(role, log))
	if err == nil && servesHTTP {
		err = d.startWeb(nc)
	}
	if err != nil {
		return nil, err
	}
	return nc, d.connection.await(ctx, nc, log)
}
