package races

import (
	"context"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/producer"
)

func (w *world) packer(nc *nats.Conn) {
	packer, err := producer.NewPacker(producer.PackerConfig{Conn: nc})
	w.check(err)
	w.check(nc.Flush())
	natstest.Go(w, func(ctx context.Context) error { return packer.Run(ctx) })
}

func TestWaitCoversLinesStillInThePacker(t *testing.T) {
	w := newWorld(t, job.Settings{Packed: true})
	nc, network := w.dialLink()
	w.packer(nc)
	w.startBoth()
	natstest.Until(t, "the packer is known", func() bool { return len(w.status().Workers) == 3 })
	network.freezeAt("PUB " + w.job.ChunkSubject(0))
	// None ends with LF, so packing must not run them together.
	for range 1000 {
		w.check(w.Conn.Publish("jetcount.default.lines", []byte("unacknowledged")))
		w.expect("unacknowledged")
	}
	natstest.Until(t, "the packer is frozen", func() bool { return network.catches() > 0 })
	w.refused("not counted yet")
	network.heal()
	w.checkCounts()
}

func TestWaitCoversLinesStillInTheIngestQueue(t *testing.T) {
	w := newWorld(t, job.Settings{})
	w.startBoth()
	w.checkCounts()
	for range 500 { // each costs a sync, so they queue
		w.check(w.Conn.Publish("jetcount.default.lines.app", []byte("queued")))
		w.expect("queued")
	}
	w.checkCounts()
}

// A restarted server knows only the ids of messages that it still holds.
func TestMessagesWithAnIDOutliveTrims(t *testing.T) {
	w := newWorld(t, job.Settings{Packed: true})
	w.packer(w.dial())
	w.startBoth()
	w.publish("packed")
	publishWithID := func() *jetstream.PubAck {
		ack, err := w.JS.Publish(t.Context(), "jetcount.default.lines", []byte("identified"), jetstream.WithMsgID("only"))
		w.check(err)
		return ack
	}
	sequence := publishWithID().Sequence
	w.expect("identified")
	w.publish("packed")
	w.publish("packed")
	natstest.Until(t, "the chunks on both sides are trimmed", func() bool {
		m, err := w.ledger.Input(0).Get(t.Context(), sequence+1)
		return err == nil && m == nil
	})
	if m, err := w.ledger.Input(0).Get(t.Context(), sequence); err != nil || m == nil {
		t.Fatalf("the message with an id is gone: %v", err)
	}
	if !publishWithID().Duplicate {
		t.Error("the retry was stored")
	}
	w.checkCounts()
}

func TestEveryAnswerIsASnapshot(t *testing.T) {
	w := newWorld(t, job.Settings{Packed: true, Limits: job.Limits{CheckpointFloor: 32 << 10}})
	w.packer(w.dial())
	w.startBoth()
	w.reducer(w.dial())
	line, publisher := manyWords("w", 50), w.dial()
	natstest.Go(t, func(ctx context.Context) error {
		for ctx.Err() == nil {
			if _, err := publisher.RequestWithContext(ctx, "jetcount.default.lines", []byte(line)); err != nil {
				return err
			}
		}
		return nil
	})
	var last client.Snapshot
	for changes := 0; changes < 200; {
		counts, err := w.client.Top(t.Context(), client.Request{N: 100})
		w.check(err)
		if counts.Lines < last.Lines || counts.Snapshot.Snapshot <= last.Snapshot {
			t.Fatalf("went back from %+v to %+v", last, counts.Snapshot)
		}
		if counts.Lines > last.Lines {
			changes++
		}
		for _, row := range counts.Words {
			if row.Count != counts.Lines || len(counts.Words) != 50 {
				t.Fatalf("after %d lines: %s", counts.Lines, fmt.Sprint(counts.Words))
			}
		}
		last = counts.Snapshot
	}
}
