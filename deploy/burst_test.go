package deploy

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/stream"
)

var burstLines = flag.Int("burst", 400_000, "lines in the unacknowledged burst; the nodes are sized for 2000000")

const burstLineSize = 200

// storedOfBurst publishes lines without replies as fast as it can, and returns how many the lane kept.
func storedOfBurst(t *testing.T, c cluster, lines int) int {
	t.Helper()
	js := connect(t, c[0].ClientURL())
	j, _, err := job.Create(t.Context(), js, job.Settings{Replicas: 3})
	natstest.Check(t, err)
	// The longer way in is through a node that does not lead the lane.
	follower := slices.IndexFunc(c, func(node *server.Server) bool { return !node.JetStreamIsStreamLeader("JETCOUNT", j.LaneStream(0)) })
	js = connect(t, c[follower].ClientURL())
	subject := job.LinesSubjects(j.Name)[0]
	mark := func() uint64 {
		sequence, err := stream.Store(t.Context(), js, subject, nil)
		natstest.Check(t, err)
		return sequence
	}

	first, began := mark(), time.Now()
	line := fmt.Appendf(nil, "%*s", burstLineSize, "word")
	for range lines {
		natstest.Check(t, js.Conn().Publish(subject, line))
	}
	natstest.Check(t, js.Conn().FlushTimeout(natstest.Patience))
	sent := time.Since(began)
	// The mark queues behind the burst. A repeated one has a subject of its own, so it is not counted.
	subject += ".end"
	mark()
	info, err := stream.Handle{JS: js, Name: j.LaneStream(0)}.Info(t.Context(), ">")
	natstest.Check(t, err)
	stored := int(info.State.Subjects[job.LinesSubjects(j.Name)[0]] - first)
	t.Logf("%d lines sent in %v; %d stored in %v", lines, sent, stored, time.Since(began))
	return stored
}

func connect(t *testing.T, url string, options ...nats.Option) jetstream.JetStream {
	t.Helper()
	nc, err := nats.Connect(url, options...)
	natstest.Check(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	natstest.Check(t, err)
	return js
}

func TestBurstIsKeptWhole(t *testing.T) {
	if stored := storedOfBurst(t, startCluster(t, "open.conf"), *burstLines); stored != *burstLines {
		t.Errorf("the lane kept %d of %d lines", stored, *burstLines)
	}
}

func TestDefaultQueueDropsBurst(t *testing.T) {
	c := startCluster(t, "open.conf", func(o *server.Options) { o.StreamMaxBufferedMsgs, o.StreamMaxBufferedSize = 0, 0 })
	if stored := storedOfBurst(t, c, *burstLines); stored >= *burstLines {
		t.Errorf("the default queue kept all %d lines, so this burst proves nothing", stored)
	}
}
