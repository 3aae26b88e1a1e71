package producer

import (
	"strings"
	"testing"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
)

// trainOf returns a parcel for each text, as consecutive parts of one source.
func trainOf(texts []string) (train []*parcel) {
	var end record.Mark
	for _, text := range texts {
		end.Offset += uint64(len(text))
		p := &parcel{text: []byte(text)}
		p.chunk.Segments = []record.Segment{{End: end, Length: len(text)}}
		p.encode(false)
		train = append(train, p)
	}
	return train
}

func TestNothingInATrainPassesARefusedChunk(t *testing.T) {
	r := newRig(t, job.Settings{Limits: job.Limits{LaneSize: job.MinLaneSize}})
	const fitting = 4
	var texts []string
	for _, letter := range "abcde" {
		texts = append(texts, strings.Repeat(strings.Repeat(string(letter), 1023)+"\n", 900))
	}
	texts = append(texts, "small enough to fit\n")
	s := storer{js: r.JS, job: r.job, timeout: natstest.Patience}
	trains, train := s.newTrains(r.job.ChunkSubject(0), true), trainOf(texts)
	if trains.longest() < len(train) {
		t.Fatalf("trains may be %d long, want at least %d", trains.longest(), len(train))
	}

	if trains.storeLinked(t.Context(), train) == nil {
		t.Fatal("a train was acknowledged that the lane has no room for")
	}
	r.want(texts[:fitting]...)

	_, err := job.Update(t.Context(), r.JS, r.job.Name, func(limits *job.Limits) { limits.LaneSize *= 4 })
	r.check(err)
	stored := 0
	r.check(trains.store(t.Context(), train, func(*parcel) { stored++ }))
	if r.want(texts...); stored != len(train) {
		t.Errorf("%d chunks were reported as stored, want %d", stored, len(train))
	}
}
