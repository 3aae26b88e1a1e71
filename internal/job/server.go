package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/record"
)

// oldestServer is the first release in which a crash cannot delete a stream.
var oldestServer = []int{2, 10, 23}

// CheckServer refuses a connected server that jetcount cannot rely on. A cluster
// that is only electing a leader passes.
func CheckServer(ctx context.Context, nc *nats.Conn) error {
	version := make([]int, 3)
	_, _ = fmt.Sscanf(nc.ConnectedServerVersion(), "%d.%d.%d", &version[0], &version[1], &version[2]) // unreadable counts as old
	if nc.IsConnected() && slices.Compare(version, oldestServer) < 0 {
		return fmt.Errorf("nats-server %s is too old; upgrade it to 2.10.23 or later", nc.ConnectedServerVersion())
	}
	if nc.IsConnected() && nc.MaxPayload() < record.MaxSize {
		return fmt.Errorf("the server's max_payload is %d bytes; raise it to 1MB or more", nc.MaxPayload())
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pollPatience)
	defer cancel()
	_, err = js.AccountInfo(ctx)
	// A server that is still starting JetStream has no responder either, but announces JetStream.
	enabled, _ := nc.ConnectedServerJetStream()
	if errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) && !enabled && nc.IsConnected() {
		return errors.New("the server has no JetStream for this user; start nats-server with -js, or enable JetStream for the account")
	}
	return nil
}

// OnEmbeddedServer reports whether nc is connected to a server inside jetcount.
func OnEmbeddedServer(nc *nats.Conn) bool { return nc.ConnectedServerName() == EmbeddedServerName }
