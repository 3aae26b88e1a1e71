package races

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
)

func TestReducerThatATrimOvertookRestores(t *testing.T) {
	w := newWorld(t, job.Settings{})
	nc, network := w.dialLink()
	w.mapper(w.dial())
	w.reducer(nc)
	w.publish("before")
	w.checkCounts()

	network.cutOff()
	stopOther := w.reducer(w.dial())
	w.publish("missed")
	w.checkCounts()
	w.cutAndTrim()
	stopOther()
	network.heal()
	w.checkCounts()
}

// The chain of commits cannot reveal a skip until the next commit, and a barrier may come first.
func TestOvertakenReducerAnswersNoBarrierFromStaleState(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1})
	nc, network := w.dialLink()
	w.reducer(nc)
	w.export(client.Request{})

	network.cutOff()
	stopOther := w.reducer(w.dial())
	w.commit(0, w.part("missed", 1))
	w.export(client.Request{})
	cut := w.cut()
	answers, err := w.Conn.SubscribeSync("answers")
	w.check(err)
	w.store(w.job.Subject(job.Barriers), record.Encode(&record.Barrier{Reply: "answers", Queries: []record.Query{{Ask: record.AskTotals}}}))
	w.check(w.lane(0).MovePast(t.Context(), cut))
	natstest.Until(t, "the ledger is trimmed", func() bool { return w.survey().First == cut })
	stopOther()
	network.heal()

	if got := w.export(client.Request{}); got["missed"] != 1 {
		t.Fatalf("got %v", got)
	}
	for pending, _, _ := answers.Pending(); pending > 0; pending-- {
		msg, err := answers.NextMsg(natstest.Patience)
		w.check(err)
		var answer record.Answer
		if w.check(record.Decode(msg.Data, &answer)); answer.Results[0].Distinct != 1 {
			t.Fatalf("a reducer answered with %d words, from before the commit that it missed", answer.Results[0].Distinct)
		}
	}
}

func TestCheckpointBetweenPartsAndTheirCommit(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1})
	w.commit(0, w.part("early", 1))
	cut := w.cut()
	w.commit(0, w.part("applied", 1))
	waiting := w.part("waiting", 1)
	stop := w.reducer(w.dial())
	natstest.Until(t, "the ledger is trimmed", func() bool { return w.survey().First == cut })
	if from := w.survey().Checkpoints[0].ReplayFrom; from != waiting.Sequence {
		t.Fatalf("replay starts at %d, want the waiting part at %d", from, waiting.Sequence)
	}
	stop()
	w.commit(0, waiting)
	w.expect("early applied waiting")
	w.startBoth()
	w.checkCounts()
}

func TestSlowOwnersCheckpointNeverReplacesANewerOne(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1})
	nc, network := w.dialLink()
	network.freezeAt("HPUB " + w.job.SubjectOf(job.Checkpoint, 0))
	w.mapper(w.dial())
	w.reducer(nc)
	w.publish("first")
	w.checkCounts()
	w.cut()
	natstest.Until(t, "the first owner is frozen", func() bool { return network.catches() > 0 })

	stopOther := w.reducer(w.dial())
	w.commitLine("second")
	w.cutAndTrim()
	newer := w.survey().Checkpoints[0].Stored
	stopOther()
	network.heal()
	w.checkCounts()
	if stored := w.survey().Checkpoints[0].Stored; stored != newer {
		t.Fatalf("the checkpoint at %d replaced the one at %d", stored.Sequence, newer.Sequence)
	}
}

func TestRestoreThatRacesATrimReadsTheNewerCheckpoint(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1})
	_, stopFirst := w.startBoth()
	w.publish("first")
	w.checkCounts()
	w.cutAndTrim()
	stopFirst()

	nc, network := w.dialLink()
	network.freezeAt(w.job.SubjectOf(job.States, 0)) // it has read the record, and asks for the states
	w.reducer(nc)
	natstest.Until(t, "the restore is frozen", func() bool { return network.catches() > 0 })
	stopOther := w.reducer(w.dial())
	w.commitLine("second")
	w.cutAndTrim()
	stopOther()
	network.heal()
	w.checkCounts()
}

func TestTrimsLagOnAServerThatSyncsLazily(t *testing.T) {
	w := newWorld(t, job.Settings{Limits: job.Limits{TrimDelay: time.Hour}})
	w.startBoth()
	w.publish("one")
	w.publish("two")
	w.checkCounts()
	laneStart := func() uint64 {
		info, err := w.ledger.Input(0).Info(t.Context(), "")
		w.check(err)
		return info.State.FirstSeq
	}
	// By the time a second cut is settled, the keeper has had its chance to trim up to the first.
	var cut uint64
	for range 3 {
		cut = w.cut()
		natstest.Until(t, "the cut is settled", func() bool { return w.survey().FreeBefore(cut) })
	}
	if w.survey().First != 1 || laneStart() != 1 {
		t.Fatalf("trimmed during the delay: the ledger begins at %d and the lane at %d", w.survey().First, laneStart())
	}
	_, err := job.Update(t.Context(), w.JS, w.job.Name, func(l *job.Limits) { l.TrimDelay = 0 })
	w.check(err)
	natstest.Until(t, "both are trimmed", func() bool { return w.survey().First == cut && laneStart() > 1 })
}

func TestDiskFollowsTheVocabulary(t *testing.T) {
	const floor = 64 << 10
	w := newWorld(t, job.Settings{Retention: time.Hour, Limits: job.Limits{CheckpointFloor: floor}})
	_, stopReducer := w.startBoth()
	for range 60 {
		w.publish(manyWords("word", 2000))
		_, err := w.client.Wait(t.Context())
		w.check(err)
	}
	if shuffled := w.survey().Totals().PairBytes; shuffled < 15*floor {
		t.Fatalf("only %d bytes went through the ledger", shuffled)
	}
	natstest.Until(t, "the ledger is small", func() bool { return w.survey().Bytes < 5*floor })
	stopReducer()
	w.reducer(w.dial())
	w.checkCounts()
	if got := w.export(client.Request{Since: client.Duration(time.Hour)}); !maps.Equal(got, w.want) {
		t.Fatalf("the window did not survive the restore: %.200s", fmt.Sprint(got))
	}
}

func TestMemoryLimitPausesMappersAndNotQueries(t *testing.T) {
	w := newWorld(t, job.Settings{Limits: job.Limits{MemoryLimit: 256 << 10}})
	w.startBoth()
	w.publish(manyWords("w", 20_000))
	w.awaitProblem(client.ProblemMemory)
	applied := maps.Clone(w.want)
	w.publish("held back")
	w.refused("memory limit", "job set")
	if got := w.export(client.Request{}); !maps.Equal(got, applied) {
		t.Fatalf("%d words while paused, want the %d committed before", len(got), len(applied))
	}
	_, err := job.Update(t.Context(), w.JS, w.job.Name, func(l *job.Limits) { l.MemoryLimit = 1 << 30 })
	w.check(err)
	w.checkCounts()
}

func TestLargeQueriesDoNotPileUpInTheLedger(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1, Limits: job.Limits{CheckpointFloor: 1 << 20}})
	w.startBoth()
	w.publish("word")
	w.checkCounts()
	for range 120 {
		_, err := w.client.Get(t.Context(), client.Request{Word: strings.Repeat("x", 120<<10)})
		w.check(err)
	}
	natstest.Until(t, "the ledger is trimmed", func() bool { return w.survey().First > 1 })
	w.checkCounts()
}
