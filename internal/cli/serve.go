package cli

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/jetcount/jetcount/internal/embedded"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/mapper"
	"github.com/jetcount/jetcount/producer"
	"github.com/jetcount/jetcount/reducer"
)

func (a *app) serveCommand() *cobra.Command {
	var (
		config   embedded.Config
		settings settingsFlags
		http     = httpFlags{page: true}
	)
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run everything in one process, durably",
		Long: `Run everything in one process, durably.

It runs its own NATS server unless --server is given; --user and --password, --token,
--nkey and the TLS flags then say what clients must present. It creates its job if that
is missing, and fails if given fixed settings, such as word rules, that differ from the stored ones.`,
		Example: `  jetcount serve
  jetcount serve --words logs --data /var/lib/jetcount
  JETCOUNT_TOKEN=… jetcount serve --host 0.0.0.0
  jetcount serve --server nats://nats:4222`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := settings.load(a.job); err != nil {
				return err
			}
			return a.runDaemon(command.Context(), http, func(ctx context.Context, d *daemon) (string, error) {
				if a.connection.server == "" {
					return d.serveEmbedded(ctx, config, &settings)
				}
				connect := func(role string) (*nats.Conn, error) { return d.join(ctx, role, role == "http") }
				nc, err := connect("http")
				if err != nil {
					return "", err
				}
				return nc.ConnectedUrl(), d.startJob(ctx, nc, &settings, connect, false)
			})
		},
	}
	command.Flags().StringVar(&config.Dir, "data", "./jetcount-data", "the embedded server's `DIRECTORY`")
	command.Flags().StringVar(&config.Host, "host", "127.0.0.1", "the embedded server's `ADDRESS`; beyond loopback it needs authentication")
	command.Flags().IntVar(&config.Port, "port", nats.DefaultPort, "the embedded server's `PORT`; -1 picks a free one")
	http.register(command.Flags(), "127.0.0.1:8080")
	settings.register(command)
	return command
}

// serveEmbedded opens the server's port last, so that no client finds it without its packer.
func (d *daemon) serveEmbedded(ctx context.Context, config embedded.Config, settings *settingsFlags) (string, error) {
	if config.Dir == "" {
		return "", usageError("--data needs a directory")
	}
	if config.Port < -1 || config.Port > math.MaxUint16 {
		return "", usageError("--port is at most 65535, or -1 for a free one")
	}
	if err := d.connection.secure(&config); err != nil {
		return "", err
	}
	config.Log = d.log
	server, err := d.startServer(config)
	if err != nil {
		return "", err
	}
	connect := func(role string) (*nats.Conn, error) {
		return d.own(server.Connect(nats.Name("jetcount "+role), logErrors(d.log.Named(role))))
	}
	nc, err := connect("http")
	if err != nil {
		return "", err
	}
	if err := d.startWeb(nc); err != nil {
		return "", err
	}
	if err := d.startJob(ctx, nc, settings, connect, true); err != nil {
		return "", err
	}
	if nc, err = connect("packer"); err != nil {
		return "", err
	}
	packer, err := producer.NewPacker(producer.PackerConfig{Conn: nc, Log: d.log.Named("packer")})
	if err != nil {
		return "", err
	}
	d.start(packer.Run)
	if err := server.Listen(); err != nil {
		return "", err
	}
	return server.URL(), nil
}

// startServer starts an embedded server whose failure is the crew's.
func (c *crew) startServer(config embedded.Config) (*embedded.Server, error) {
	embedded.SteadyHeap()
	server, err := embedded.Start(config)
	if err != nil {
		return nil, err
	}
	c.atStop(server.Close)
	c.start(func(ctx context.Context) error {
		select {
		case err := <-server.Failed():
			return err
		case <-ctx.Done():
			return nil
		}
	})
	return server, nil
}

// startJob makes sure of the job, and starts a reducer and a mapper.
func (d *daemon) startJob(ctx context.Context, nc *nats.Conn, settings *settingsFlags, connect func(role string) (*nats.Conn, error), alone bool) error {
	if err := job.CheckServer(ctx, nc); err != nil {
		return err
	}
	j, created, err := settings.create(ctx, nc)
	if err != nil {
		return err
	}
	if created {
		d.log.Info("created the job", zap.String("job", j.Name))
	} else if err := settings.compare(j, settings.flags.Changed, d.notify); err != nil {
		return err
	}
	if nc, err = connect("reducer"); err != nil {
		return err
	}
	if err := d.startReducer(ctx, reducer.Config{Conn: nc, Log: d.log, Alone: alone, Metrics: d.registry}); err != nil {
		return err
	}
	if nc, err = connect("mapper"); err != nil {
		return err
	}
	d.startMapper(mapper.Config{Conn: nc, Log: d.log, Alone: alone})
	return nil
}

// secure makes the embedded server ask for what a client with these flags would present.
func (f *connectionFlags) secure(config *embedded.Config) (err error) {
	if f.creds != "" || f.tlsFirst {
		return usageError("the embedded server takes neither --creds nor --tlsfirst; run your own nats-server and add --server")
	}
	config.User, config.Password, config.Token = f.user, f.password, f.token
	config.TLSCert, config.TLSKey, config.TLSCA = f.tlsCert, f.tlsKey, f.tlsCA
	if f.nkey != "" {
		if config.NKey, err = publicKeyIn(f.nkey); err != nil {
			return errors.New("--nkey: cannot read a key there; give the path of a file that holds a user's public key or seed")
		}
	}
	return nil
}

func publicKeyIn(path string) (string, error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if public := string(bytes.TrimSpace(contents)); nkeys.IsValidPublicUserKey(public) {
		return public, nil
	}
	pair, err := nkeys.ParseDecoratedUserNKey(contents)
	if err != nil {
		return "", err
	}
	defer pair.Wipe()
	return pair.PublicKey()
}
