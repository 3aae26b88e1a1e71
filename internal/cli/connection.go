package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// A connection that misses this many pings counts as dead, about four seconds after it died.
	pingInterval = time.Second
	missedPings  = 3
	// reconnectWait gets as much again in jitter, so that workers do not all return at once.
	reconnectWait = 200 * time.Millisecond
	connectPoll   = 20 * time.Millisecond
)

var errNoServer = errors.New("no NATS server answers")

// connectionFlags say how to reach NATS. They have the nats CLI's names.
type connectionFlags struct {
	server                             string
	user, password, token, creds, nkey string
	tlsCert, tlsKey, tlsCA             string
	tlsFirst                           bool
	inboxPrefix                        string
	timeout                            time.Duration
	logLevel                           string
}

func (f *connectionFlags) register(flags *pflag.FlagSet) {
	f.timeout = client.DefaultTimeout
	flags.StringVarP(&f.server, "server", "s", "", "NATS `URL`s, with commas between (default $NATS_URL or "+nats.DefaultURL+")")
	flags.Var((*duration)(&f.timeout), "timeout", "how long to wait for an answer")
	flags.StringVar(&f.user, "user", "", "the NATS user's `NAME`")
	flags.StringVar(&f.password, "password", "", "the user's `PASSWORD`; JETCOUNT_PASSWORD keeps it out of ps")
	flags.StringVar(&f.token, "token", "", "a NATS `TOKEN`; JETCOUNT_TOKEN keeps it out of ps")
	flags.StringVar(&f.creds, "creds", "", "a NATS credentials `FILE`")
	flags.StringVar(&f.nkey, "nkey", "", "a `FILE` with an NKey seed")
	flags.StringVar(&f.tlsCert, "tlscert", "", "a TLS certificate `FILE`")
	flags.StringVar(&f.tlsKey, "tlskey", "", "the certificate's private key `FILE`")
	flags.StringVar(&f.tlsCA, "tlsca", "", "a `FILE` of certificate authorities to trust")
	flags.BoolVar(&f.tlsFirst, "tlsfirst", false, "start TLS before the server's greeting")
	flags.StringVar(&f.inboxPrefix, "inbox-prefix", "", "the `PREFIX` of reply subjects, where permissions call for one")
	flags.StringVar(&f.logLevel, "log-level", "info", "`LEVEL` of a long-running role's log: debug, info, warn or error")
}

func (f *connectionFlags) check() error {
	if _, err := zapcore.ParseLevel(f.logLevel); err != nil {
		return usageError("--log-level is debug, info, warn or error")
	}
	switch {
	case f.timeout == 0:
		return usageError("--timeout must be more than 0")
	case f.password != "" && f.user == "":
		return usageError("--password needs a --user")
	case (f.tlsCert == "") != (f.tlsKey == ""):
		return usageError("--tlscert and --tlskey go together")
	}
	return nil
}

func (f *connectionFlags) url() string {
	return cmp.Or(f.server, os.Getenv("NATS_URL"), nats.DefaultURL)
}

// withoutCredentials returns server URLs that can be shown.
func withoutCredentials(urls string) string {
	if at := strings.LastIndex(urls, "@"); at >= 0 {
		// A password may hold any character, so of a list only the end is known to be none.
		return "nats://" + urls[at+1:]
	}
	return urls
}

func (f *connectionFlags) options(role string) ([]nats.Option, error) {
	options := []nats.Option{
		nats.Name("jetcount " + role), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(reconnectWait), nats.ReconnectJitter(reconnectWait, reconnectWait),
		nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(missedPings),
		nats.ReconnectBufSize(-1), // a write that waited out an outage would arrive long after its retry
		nats.UserInfo(f.user, f.password),
	}
	add := func(wanted bool, option nats.Option) {
		if wanted {
			options = append(options, option)
		}
	}
	add(f.token != "", nats.Token(f.token))
	add(f.creds != "", nats.UserCredentials(f.creds))
	add(f.tlsCert != "", nats.ClientCert(f.tlsCert, f.tlsKey))
	add(f.tlsCA != "", nats.RootCAs(f.tlsCA))
	add(f.tlsFirst, nats.TLSHandshakeFirst())
	add(f.inboxPrefix != "", nats.CustomInboxPrefix(f.inboxPrefix))
	if f.nkey == "" {
		return options, nil
	}
	option, err := nats.NkeyOptionFromSeed(f.nkey)
	if err != nil {
		return nil, errors.New("--nkey: cannot read a user's seed there; give the path of a file that holds one")
	}
	return append(options, option), nil
}

func (f *connectionFlags) dial(role string, more ...nats.Option) (*nats.Conn, error) {
	// nats.go's error for a malformed URL quotes it, password and all.
	for address := range strings.SplitSeq(f.url(), ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		if parsed, err := url.Parse(address); err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
			return nil, usageError("--server is not a URL such as nats://host:4222; give a password with special characters in --password")
		}
	}
	options, err := f.options(role)
	if err != nil {
		return nil, err
	}
	nc, err := nats.Connect(f.url(), slices.Concat(options, more)...)
	if err != nil {
		return nil, cmp.Or(f.refusal(err), f.unreachable(err))
	}
	return nc, nil
}

// refusal explains an error that trying again would not end, and returns nil for any other.
func (f *connectionFlags) refusal(err error) error {
	if err == nil {
		return nil
	}
	server, text := withoutCredentials(f.url()), strings.ToLower(err.Error())
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case strings.Contains(text, "authorization violation"), strings.Contains(text, "authentication expired"), strings.Contains(text, "authentication revoked"):
		return fmt.Errorf("%s refused the credentials; check --user and --password, --token, --nkey or --creds", server)
	case untrusted, errors.Is(err, nats.ErrSecureConnWanted), strings.Contains(text, "tls: "):
		return fmt.Errorf("TLS with %s failed: %w; check --tlsca, --tlscert and --tlskey", server, err)
	}
	return nil
}

func (f *connectionFlags) unreachable(err error) error {
	server := withoutCredentials(f.url())
	if failure, network := errors.AsType[*net.OpError](err); network && failure.Op == "dial" || errors.Is(err, nats.ErrNoServers) {
		return fmt.Errorf("%w at %s; start one with `jetcount serve`, or name yours with --server", errNoServer, server)
	}
	return fmt.Errorf("cannot connect to %s: %w; check --server, the credentials, and whether it wants --tlscert or --tlsfirst", server, err)
}

// connected runs a short-lived command on a connection. It fails at once if there
// is no server, no JetStream, or a denied subject, which would otherwise look like silence.
// The command can do without subjects that begin with one of optional.
func (f *connectionFlags) connected(ctx context.Context, run func(context.Context, *nats.Conn) error, optional ...string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	nc, err := f.dial("client", nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		spared := slices.ContainsFunc(optional, func(prefix string) bool { return strings.Contains(err.Error(), `"`+prefix) })
		if errors.Is(err, nats.ErrPermissionViolation) && !spared {
			cancel(fmt.Errorf("%w; connect as a user who may do this", err))
		}
	}))
	if err != nil {
		return err
	}
	defer nc.Close()
	if announced, _ := nc.ConnectedServerJetStream(); !announced {
		go func() { // beside the command, since a leaf node may do without
			if err := job.CheckServer(ctx, nc); err != nil {
				cancel(err)
			}
		}()
	}
	return blame(ctx, run(ctx, nc))
}

// persistent returns a connection that keeps trying for ever, and may not be up yet.
func (f *connectionFlags) persistent(role string, log *zap.Logger) (*nats.Conn, error) {
	return f.dial(role, nats.RetryOnFailedConnect(true), logErrors(log),
		nats.DisconnectErrHandler(func(nc *nats.Conn, err error) {
			if !nc.IsClosed() {
				log.Warn("lost NATS; reconnecting", zap.Error(err))
			}
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) {
			log.Info("reconnected", zap.String("nats", withoutCredentials(nc.ConnectedUrl())))
		}))
}

func logErrors(log *zap.Logger) nats.Option {
	return nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		log.Error("NATS reports an error", zap.Error(err))
	})
}

// await waits until a persistent connection is first up, unless the server refuses it.
func (f *connectionFlags) await(ctx context.Context, nc *nats.Conn, log *zap.Logger) error {
	if !nc.IsConnected() {
		log.Info("waiting for NATS", zap.String("nats", withoutCredentials(f.url())))
	}
	for !nc.IsConnected() {
		if err := f.refusal(nc.LastError()); err != nil {
			return err
		}
		if !stream.Sleep(ctx, connectPoll) {
			return context.Cause(ctx)
		}
	}
	return nil
}
