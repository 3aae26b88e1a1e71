package reducer

import (
	"testing"
	"time"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/partition"
	"github.com/jetcount/jetcount/internal/record"
)

func TestOnlyViewsThatNobodyClaimedGiveWay(t *testing.T) {
	v, err := serveViews(natstest.Start(t).Conn, 1)
	natstest.Check(t, err)
	defer v.close()
	p := partition.New(partition.Config{Partitions: 1}, &record.Checkpoint{})
	defer p.Release()
	add := func(barrier time.Time) (record.ViewRef, string) {
		_, frozen := p.Answer(&record.Query{Ask: record.AskView}, barrier)
		return v.add(&job.Job{}, 0, barrier, frozen)
	}
	read := func(ref record.ViewRef) bool { return !v.page(record.PageRequest{View: ref, Size: 1}, nil).Gone }

	first := time.Now()
	abandoned, _ := add(first)
	for range maxViews - 1 {
		if ref, refusal := add(first); refusal != "" || !read(ref) {
			t.Fatalf("a view below the limit cannot be read: %q", refusal)
		}
	}
	if _, refusal := add(first.Add(claimTime)); refusal == "" {
		t.Fatal("a view gave way before its reader had time to come")
	}
	newer, refusal := add(first.Add(2 * claimTime))
	if refusal != "" || !read(newer) || read(abandoned) {
		t.Fatalf("the abandoned view did not give way: %q", refusal)
	}
	if _, refusal := add(first.Add(time.Hour)); refusal == "" {
		t.Fatal("a view that is being read gave way")
	}
}
