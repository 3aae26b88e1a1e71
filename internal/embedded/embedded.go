// Package embedded runs nats-server inside jetcount.
package embedded

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"go.uber.org/zap"

	"github.com/jetcount/jetcount/internal/job"
)

const (
	// maxPayload lets the packer wrap any message that a default NATS server would take.
	maxPayload = 8 << 20
	// maxPending is what may wait for one connection, the packer's above all.
	maxPending = 512 << 20
	startLimit = time.Minute
)

// Config configures a Server.
type Config struct {
	// Dir holds the streams. If it is empty the server is private: it never
	// listens, and Close removes its temporary directory.
	Dir  string
	Host string // 127.0.0.1 if empty
	Port int    // -1 picks a free one

	// Clients must give User and Password, or Token, or hold the key for the public NKey.
	User, Password, Token, NKey string
	// TLSCert and TLSKey turn TLS on. With TLSCA, clients need a certificate that it signed.
	TLSCert, TLSKey, TLSCA string

	Log *zap.Logger // may be nil
}

// A Server is a running nats-server with JetStream that syncs every write.
type Server struct {
	server      *server.Server
	config      Config
	credentials []nats.Option
	log         *logger
	release     func() error // frees the directory
}

// Start starts a server that only in-process connections can reach, until Listen.
func Start(config Config) (*Server, error) {
	if config.Host == "" {
		config.Host = "127.0.0.1"
	}
	s := &Server{config: config, log: newLogger(config.Log)}
	options := &server.Options{
		ServerName: job.EmbeddedServerName, Host: config.Host, Port: config.Port, DontListen: true, NoSigs: true,
		JetStream: true, SyncAlways: config.Dir != "", DisableJetStreamBanner: true,
		MaxPayload: maxPayload, MaxPending: maxPending,
		NoSublistCache: true, // every acknowledgement has a subject of its own, which would only churn it
	}
	if err := s.secure(options); err != nil {
		return nil, err
	}
	var err error
	if options.StoreDir, s.release, err = claimDir(config.Dir); err != nil {
		return nil, err
	}
	if s.server, err = server.NewServer(options); err != nil {
		return nil, errors.Join(err, s.release())
	}
	s.server.SetLoggerV2(s.log, false, false, false)
	s.server.Start()
	if err := s.log.failure(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// claimDir locks dir, because two servers on one directory would both acknowledge the same sequences.
func claimDir(dir string) (path string, release func() error, err error) {
	if dir == "" {
		path, err = os.MkdirTemp("", "jetcount-")
		return path, func() error { return os.RemoveAll(path) }, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, fmt.Errorf("%w; choose another directory with --data", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return "", nil, fmt.Errorf("%w; choose another directory with --data", err)
	case !locked:
		return "", nil, fmt.Errorf("another jetcount is using %s; stop it, or choose another directory with --data", dir)
	}
	return dir, lock.Unlock, nil
}

// secure sets up authentication and TLS, and refuses to face a network without the former.
func (s *Server) secure(options *server.Options) (err error) {
	c := s.config
	switch {
	case c.User != "" && c.Password == "":
		return errors.New("--user needs a --password")
	case c.NKey != "":
		// The process needs a key of its own, since it knows only the user's public one.
		own, err := nkeys.CreateUser()
		if err != nil {
			return err
		}
		public, err := own.PublicKey()
		if err != nil {
			return err
		}
		options.Nkeys = []*server.NkeyUser{{Nkey: c.NKey}, {Nkey: public}}
		s.credentials = []nats.Option{nats.Nkey(public, own.Sign)}
	case c.User != "":
		options.Username, options.Password = c.User, c.Password
		s.credentials = []nats.Option{nats.UserInfo(c.User, c.Password)}
	case c.Token != "":
		options.Authorization = c.Token
		s.credentials = []nats.Option{nats.Token(c.Token)}
	case c.TLSCA == "" && !IsLoopback(c.Host):
		return fmt.Errorf("--host %s would let anyone on the network read and change the counts; add --user and --password, --token, --nkey or --tlsca", c.Host)
	}
	if c.TLSCert == "" && c.TLSKey == "" && c.TLSCA == "" {
		return nil
	}
	if c.TLSCert == "" || c.TLSKey == "" {
		return errors.New("TLS on the embedded server needs both --tlscert and --tlskey")
	}
	options.TLSVerify = c.TLSCA != ""
	options.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: c.TLSCert, KeyFile: c.TLSKey, CaFile: c.TLSCA, Verify: options.TLSVerify})
	return err
}

// IsLoopback reports whether host can be reached from this machine only.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Listen opens the server's port.
func (s *Server) Listen() error {
	listening := make(chan struct{})
	go s.server.AcceptLoop(listening)
	select {
	case <-listening:
	case <-time.After(startLimit):
	}
	if s.server.Addr() == nil {
		return fmt.Errorf("%w; stop what is using the port, choose another with --port, or use that server with --server",
			errors.Join(s.log.failure(), fmt.Errorf("cannot listen on %s", net.JoinHostPort(s.config.Host, fmt.Sprint(s.config.Port)))))
	}
	return nil
}

// URL returns the address of a server that is listening.
func (s *Server) URL() string { return s.server.ClientURL() }

// Connect returns an in-process connection.
func (s *Server) Connect(options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", slices.Concat([]nats.Option{nats.InProcessServer(s.server), nats.MaxReconnects(-1)}, s.credentials, options)...)
}

// Failed delivers the error after which the server can store nothing more, such as a full disk.
func (s *Server) Failed() <-chan error { return s.log.failed }

// Close stops the server and frees its directory.
func (s *Server) Close() error {
	s.server.Shutdown()
	s.server.WaitForShutdown()
	return s.release()
}
