package job_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
)

// connectTo connects to a server of its own with the given options.
func connectTo(t *testing.T, options *server.Options) *nats.Conn {
	options.DontListen, options.NoSigs, options.StoreDir = true, true, t.TempDir()
	s, err := server.NewServer(options)
	natstest.Check(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	nc, err := nats.Connect("", nats.InProcessServer(s))
	natstest.Check(t, err)
	t.Cleanup(nc.Close)
	return nc
}

// A release plays a server of that version, as far as the handshake.
type release string

func (r release) InProcessConn() (net.Conn, error) {
	near, far := net.Pipe()
	go func() {
		_, _ = fmt.Fprintf(far, `INFO {"version":%q,"max_payload":1048576,"jetstream":true}`+"\r\n", r)
		for lines := bufio.NewScanner(far); lines.Scan(); {
			if lines.Text() == "PING" {
				_, _ = fmt.Fprint(far, "PONG\r\n")
			}
		}
	}()
	return near, nil
}

func TestUnfitServersAreRefused(t *testing.T) {
	servers := map[string]*nats.Conn{
		"with -js":    connectTo(t, &server.Options{}),
		"max_payload": connectTo(t, &server.Options{JetStream: true, MaxPayload: 64 << 10}),
	}
	for _, version := range []release{"2.10.22", "2.9.25"} {
		nc, err := nats.Connect("", nats.InProcessServer(version))
		natstest.Check(t, err)
		t.Cleanup(nc.Close)
		servers[string(version)+" is too old"] = nc
	}
	for want, nc := range servers {
		if err := job.CheckServer(t.Context(), nc); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	natstest.Check(t, job.CheckServer(t.Context(), connectTo(t, &server.Options{JetStream: true})))
}

func TestRefusedUpdateLeavesNothing(t *testing.T) {
	js, err := jetstream.New(connectTo(t, &server.Options{JetStream: true, JetStreamMaxStore: 5 * job.MinLaneSize}))
	natstest.Check(t, err)
	j, _, err := job.Create(t.Context(), js, job.Settings{Limits: job.Limits{LaneSize: job.MinLaneSize}})
	natstest.Check(t, err)
	_, err = job.Update(t.Context(), js, j.Name, func(l *job.Limits) { l.Lanes, l.LaneSize = 3, 2*job.MinLaneSize })
	if err == nil || !strings.Contains(err.Error(), "free some disk") || streamCount(t, js) != 3 {
		t.Fatalf("got %v and %d streams", err, streamCount(t, js))
	}
	lane, err := js.Stream(t.Context(), j.LaneStream(0))
	natstest.Check(t, err)
	ledger, err := js.Stream(t.Context(), j.LedgerStream())
	natstest.Check(t, err)
	if size, commits := lane.CachedInfo().Config.MaxBytes, ledger.CachedInfo().State.Msgs; size != job.MinLaneSize || commits != 1 {
		t.Errorf("lane 0 holds %d bytes, and %d lanes have a commit", size, commits)
	}
}

func TestClusterWithoutRoomIsNotWaitedFor(t *testing.T) {
	nc := connectTo(t, &server.Options{})
	_, err := nc.Subscribe("$JS.API.STREAM.>", func(msg *nats.Msg) {
		reply := `{"error":{"code":404,"err_code":10059}}`
		if strings.Contains(msg.Subject, ".CREATE.") {
			reply = `{"error":{"code":400,"err_code":10005,"description":"no suitable peers for placement, insufficient storage"}}`
		}
		_ = msg.Respond([]byte(reply))
	})
	natstest.Check(t, err)
	js, err := jetstream.New(nc)
	natstest.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), natstest.Patience)
	defer cancel()
	// Only a refusal that comes before the deadline can be cleaned up after.
	if _, _, err := job.Create(ctx, js, job.Settings{}); err == nil || !strings.Contains(err.Error(), "smaller --lane-size") || ctx.Err() != nil {
		t.Fatalf("got %v", err)
	}
}
