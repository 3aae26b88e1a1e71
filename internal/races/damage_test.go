package races

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
)

func flipped(data []byte) []byte {
	data[len(data)/2] ^= 1
	return data
}

func (w *world) acceptGap(lane int) {
	w.Helper()
	natstest.Until(w, "the gap is accepted", func() bool { return w.lane(lane).AcceptGap(w.Context()) == nil })
}

func TestMissingPartIsAnErrorThatNamesIt(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1})
	part := w.part("lost", 1)
	w.commit(0, part)
	ledger, err := w.JS.Stream(t.Context(), w.job.LedgerStream())
	w.check(err)
	w.check(ledger.DeleteMsg(t.Context(), part.Sequence))
	w.startBoth()
	w.refused("partition 0", fmt.Sprintf("the part at sequence %d is missing", part.Sequence))
}

func TestDamagedPartMattersOnlyIfListed(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1})
	damaged := flipped(record.Encode(&record.Part{Pairs: record.AppendPair(nil, []byte("word"), 1)}))
	w.store(w.job.SubjectOf(job.Pairs, 0), damaged)
	w.commit(0, w.part("whole", 1))
	w.expect("whole")
	_, stop := w.startBoth()
	w.checkCounts()
	stop()

	listed := w.store(w.job.SubjectOf(job.Pairs, 0), damaged)
	w.commit(0, record.PartRef{Sequence: listed})
	w.reducer(w.dial())
	w.refused(fmt.Sprintf("sequence %d: damaged record", listed))
}

func TestDamagedCheckpoint(t *testing.T) {
	for name, damage := range map[string]func(*world, *record.Checkpoint) (place uint64){
		"record": func(w *world, c *record.Checkpoint) uint64 {
			return w.store(w.job.SubjectOf(job.Checkpoint, 0), flipped(record.Encode(c)))
		},
		"state": func(w *world, c *record.Checkpoint) uint64 {
			state, err := w.ledger.Get(w.Context(), c.States[0])
			w.check(err)
			c.States[0] = w.store(state.Subject, flipped(state.Data))
			w.store(w.job.SubjectOf(job.Checkpoint, 0), record.Encode(c))
			return c.States[0]
		},
		"missing state": func(w *world, c *record.Checkpoint) uint64 {
			ledger, err := w.JS.Stream(w.Context(), w.job.LedgerStream())
			w.check(err)
			w.check(ledger.DeleteMsg(w.Context(), c.States[0]))
			return c.States[0]
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, job.Settings{Partitions: 1})
			_, stop := w.startBoth()
			w.publish("kept in the checkpoint only")
			w.checkCounts()
			w.cutAndTrim()
			stop()
			place := damage(w, &w.survey().Checkpoints[0].Checkpoint)
			w.reducer(w.dial())
			w.refused("partition 0's checkpoint", fmt.Sprintf("sequence %d: damaged record", place))
		})
	}
}

func TestLiveOwnerReplacesADamagedCheckpointRecord(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1})
	_, stop := w.startBoth()
	w.publish("recovered")
	w.checkCounts()
	w.cutAndTrim()
	damaged := w.store(w.job.SubjectOf(job.Checkpoint, 0), []byte("rubbish"))
	natstest.Until(t, "it is replaced", func() bool { return w.survey().Checkpoints[0].Stored.Sequence > damaged })
	stop()
	w.reducer(w.dial())
	w.checkCounts()
}

func TestDamagedChunkStallsItsLaneUntilAccepted(t *testing.T) {
	w := newWorld(t, job.Settings{})
	w.publish("before")
	w.store(w.job.ChunkSubject(0), flipped(chunkOf(1, 5, "lost\n")))
	w.publish("after")
	w.startBoth()
	w.refused("cannot be read at sequence 2", "--accept-gap")
	if got := w.export(client.Request{}); len(got) != 1 || got["before"] != 1 {
		t.Fatalf("while stalled: %v", got)
	}
	w.acceptGap(0)
	w.checkCounts()
	if gaps := w.status().AcceptedGaps; gaps != 1 {
		t.Fatalf("%d gaps recorded, want 1", gaps)
	}
}

func TestLaneThatLostItsTailStalls(t *testing.T) {
	w := newWorld(t, job.Settings{})
	stopMapper, _ := w.startBoth()
	w.publish("counted")
	w.checkCounts()
	stopMapper()

	// A stream made anew reuses sequences as one that lost its tail does, and publishers refill it past the cursor.
	info, err := w.ledger.Input(0).Info(t.Context(), "")
	w.check(err)
	w.check(w.JS.DeleteStream(t.Context(), info.Config.Name))
	_, err = w.JS.CreateStream(t.Context(), info.Config)
	w.check(err)
	for range info.State.LastSeq + 2 {
		w.publish("refill")
	}
	w.mapper(w.dial())
	w.refused("lost its tail")
	w.acceptGap(0)
	w.checkCounts()
}

func TestLedgerThatLostItsTailIsReadAgain(t *testing.T) {
	w := newWorld(t, job.Settings{Limits: job.Limits{TrimDelay: time.Hour}})
	nc, network := w.dialLink()
	stopMapper := w.mapper(w.dial())
	w.reducer(nc)
	w.publish("in the lost tail")
	w.checkCounts()
	network.cutOff()
	stopMapper()

	first, err := w.ledger.Get(t.Context(), 1)
	w.check(err)
	info, err := w.ledger.Info(t.Context(), "")
	w.check(err)
	w.check(w.JS.DeleteStream(t.Context(), info.Config.Name))
	_, err = w.JS.CreateStream(t.Context(), info.Config)
	w.check(err)
	w.store(first.Subject, first.Data)

	w.publish(manyWords("later", 100))
	w.mapper(w.dial())
	natstest.Until(t, "sequences are reused", func() bool { return w.survey().Last > info.State.LastSeq })
	network.heal()
	w.checkCounts()
}

func sourceWorld(t *testing.T, config jetstream.StreamConfig) (*world, jetstream.Stream) {
	w := newWorld(t, job.Settings{Name: "other"})
	config.Name, config.Subjects = "LOGS", []string{"logs.>"}
	source, err := w.JS.CreateStream(t.Context(), config)
	w.check(err)
	return w, source
}

func TestUsersStreamIsCountedAndLeftAlone(t *testing.T) {
	w, source := sourceWorld(t, jetstream.StreamConfig{AllowDirect: true})
	w.publishOn("logs.app", "old line")
	w.create(job.Settings{Source: &job.Source{Stream: "LOGS", Subject: "logs.app"}})
	w.store("logs.other", []byte("not selected"))
	stopMapper, _ := w.startBoth()
	w.checkCounts()
	stopMapper()
	w.publishOn("logs.app", "new line")
	w.mapper(w.dial())
	w.checkCounts()
	w.check(job.Delete(t.Context(), w.JS, w.job.Name))
	if info, err := source.Info(t.Context()); err != nil || info.State.Msgs != 3 {
		t.Fatalf("the source after the job: %+v, %v", info, err)
	}
}

func TestRetentionGapStallsUntilAccepted(t *testing.T) {
	w, source := sourceWorld(t, jetstream.StreamConfig{MaxMsgs: 2})
	w.store("logs.app", []byte("before the job"))
	w.create(job.Settings{Source: &job.Source{Stream: "LOGS", Start: "new"}})
	w.store("logs.app", []byte("removed"))
	w.publishOn("logs.app", "kept")
	w.publishOn("logs.app", "kept")
	stopMapper, _ := w.startBoth()
	w.refused("stream LOGS lost sequences 2 to 2")
	w.acceptGap(job.SourceLane)
	w.checkCounts()

	// A gap at the very end has no later message to reveal it.
	stopMapper()
	w.store("logs.app", []byte("purged"))
	w.check(source.Purge(t.Context()))
	w.mapper(w.dial())
	w.refused("lost sequences 5 to 5")
}
