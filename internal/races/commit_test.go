package races

import (
	"errors"
	"fmt"
	"testing"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

func TestCommitThatTimesOutAndLandsCountsOnce(t *testing.T) {
	w := newWorld(t, job.Settings{})
	nc, network := w.dialLink()
	network.deafenAt("HPUB " + w.job.SubjectOf(job.Commits, 0))
	w.mapper(nc)
	w.reducer(w.dial())
	w.publish("once and once")
	natstest.Until(t, "the commit is sent again", func() bool { return network.catches() >= 2 })
	network.heal()
	w.publish("after")
	w.checkCounts()
}

func TestFrozenMapperIsFencedByItsSuccessor(t *testing.T) {
	w := newWorld(t, job.Settings{})
	nc, network := w.dialLink()
	network.freezeAt("HPUB " + w.job.SubjectOf(job.Commits, 0))
	w.mapper(nc)
	w.publish("contested")
	natstest.Until(t, "the first mapper is frozen", func() bool { return network.catches() > 0 })
	stopSuccessor, _ := w.startBoth()
	w.checkCounts()
	stopSuccessor()
	network.heal()
	w.publish("after")
	w.checkCounts()
}

func TestOnlyListedPartsCount(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1})
	w.part("listed", 1) // the first of two copies
	w.commit(0, w.part("listed", 1))
	w.part("listed", 1) // a copy that arrives after its commit
	w.commit(0, w.part("next", 1<<40))
	w.want = map[string]uint64{"listed": 1, "next": 1 << 40}
	w.startBoth()
	w.checkCounts()
}

func TestTrimNeverEmptiesAnIdleLanesCommits(t *testing.T) {
	w := newWorld(t, job.Settings{Limits: job.Limits{Lanes: 2}})
	sleeper := w.lane(1)
	w.reducer(w.dial()) // with no mapper, the reducer has to move the lanes
	w.cutAndTrim()

	_, err := stream.StoreAfter(t.Context(), w.JS, w.job.SubjectOf(job.Commits, 1), record.Encode(&record.Commit{Lane: 1, ID: 1}), 0)
	if !errors.Is(err, stream.ErrConflict) {
		t.Errorf("a commit that expects an empty subject: %v, want a conflict", err)
	}
	if err := sleeper.Commit(t.Context(), ledger.Step{}); !errors.Is(err, stream.ErrConflict) {
		t.Errorf("a commit from before the trim: %v, want a conflict", err)
	}
}

func chunkOf(source byte, end uint64, text string) []byte {
	mark := record.Mark{Source: record.SourceID{source}, Offset: end, File: record.File{Origin: 1}}
	return record.Encode(&record.Chunk{Segments: []record.Segment{{End: mark, Length: len(text)}}, Body: []byte(text)})
}

func TestMarksDropRepeatsAfterTrimsAndRestarts(t *testing.T) {
	w := newWorld(t, job.Settings{})
	stopMapper, _ := w.startBoth()
	const sources = 100 // more than a commit carries
	for source := range byte(sources) {
		w.store(w.job.ChunkSubject(0), chunkOf(source, 4, "old\n"))
		w.expect("old")
	}
	w.checkCounts()
	w.cutAndTrim()
	stopMapper()
	w.mapper(w.dial())
	for source := range byte(sources) {
		w.store(w.job.ChunkSubject(0), chunkOf(source, 4, "old\n"))
		w.store(w.job.ChunkSubject(0), chunkOf(source, 8, "old\nnew\n"))
		w.expect("new")
	}
	w.checkCounts()
}

func TestFrozenWorkersCannotTouchAJobMadeAgain(t *testing.T) {
	w := newWorld(t, job.Settings{})
	nc, network := w.dialLink()
	network.freezeAt("PUB " + w.job.Subject(job.Pairs))
	w.mapper(nc)
	w.publish("deleted")
	natstest.Until(t, "the mapper is frozen", func() bool { return network.catches() > 0 })
	w.check(job.Delete(t.Context(), w.JS, w.job.Name))
	w.create(job.Settings{})
	clear(w.want)
	network.heal()
	w.reducer(w.dial())
	w.publish("fresh")
	w.checkCounts()
}

func TestMappersPauseAtTwiceTheThresholdAndCheckpointsStillFit(t *testing.T) {
	const floor = 64 << 10
	w := newWorld(t, job.Settings{Limits: job.Limits{CheckpointFloor: floor}})
	w.mapper(w.dial())
	lines := uint64(0)
	for w.survey().Backlog() < 2*floor {
		w.commitLine(manyWords(fmt.Sprint("w", lines, "-"), 2000))
		lines++
	}
	w.publish("held back")
	// A paused mapper still moves past a cut, which shows that it has had time to commit.
	cut := w.cut()
	natstest.Until(t, "the lane is past the cut", func() bool { return w.lane(0).Sequence > cut })
	if cursor := w.lane(0).Cursor.Sequence; cursor != lines {
		t.Fatalf("the mapper went on to %d, past %d", cursor, lines)
	}
	w.reducer(w.dial())
	w.checkCounts()
}
