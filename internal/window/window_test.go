package window

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jetcount/jetcount/internal/record"
)

func TestBucketsAgreeWithMapsAndStayBounded(t *testing.T) {
	const distinct = 3000
	r := rand.New(rand.NewPCG(1, 0))
	var buckets Buckets
	want := map[int64]map[uint32]uint64{1: {}, 2: {}, 3: {}}
	for range 2000 {
		minute := int64(1 + r.IntN(1+r.IntN(3)))
		bucket := buckets.At(minute, distinct)
		for range r.IntN(400) {
			ref, count := uint32(1+r.IntN(distinct))*1_000_003, uint64(1+r.IntN(9))
			bucket.Add(ref, count)
			want[minute][ref] += count
		}
	}
	sum := buckets.Between(1, 3).Sum()
	for _, entry := range sum {
		if total := want[1][entry.Ref] + want[2][entry.Ref]; entry.Count != total || buckets.Between(1, 3).Count(entry.Ref) != total {
			t.Fatalf("ref %d sums to %d, want %d", entry.Ref, entry.Count, total)
		}
	}
	if len(sum) != distinct || buckets.Between(1, 4).Count(7) != 0 {
		t.Fatalf("%d words, want %d", len(sum), distinct)
	}
	if memory := buckets.Memory(); memory > 3*distinct*40 {
		t.Errorf("%d bytes for %d words in 3 minutes", memory, distinct)
	}
	if buckets.Expire(4); buckets.Memory() != 0 {
		t.Errorf("%d bytes with no bucket", buckets.Memory())
	}
}

func TestPeriodsAreWholeBucketsThatTheJobHas(t *testing.T) {
	at := func(clock string) time.Time {
		parsed, err := time.Parse(time.DateTime, "2030-01-01 "+clock)
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	for _, c := range []struct {
		began, window, baseline string
		since                   time.Duration
		usable                  bool
	}{
		{"01:00:00", "11:55:00", "11:25:00", 5 * time.Minute, true},
		{"11:40:10", "11:55:00", "11:40:10", 5 * time.Minute, true},
		{"11:54:50", "11:55:00", "11:54:50", 5 * time.Minute, false},
		{"11:58:10", "11:58:10", "11:58:10", 5 * time.Minute, false},
		{"01:00:00", "11:00:00", "11:00:00", 9 * time.Hour, false},
	} {
		calendar := Calendar{at(c.began), time.Hour}
		window := calendar.Window(at("12:00:30"), c.since)
		baseline, usable := calendar.Baseline(window, 30*time.Minute)
		if !window.From.Equal(at(c.window)) || !baseline.From.Equal(at(c.baseline)) || usable != c.usable {
			t.Errorf("%+v: window from %v, baseline from %v, usable %v", c, window.From, baseline.From, usable)
		}
	}
}

func TestTrendsScaleGroupAndRank(t *testing.T) {
	now := time.Now()
	comparison := Compare(Period{now, now.Add(5 * time.Minute)}, Period{now.Add(-30 * time.Minute), now}, 0)
	for _, quiet := range [][2]uint64{{100, 600}, {9, 0}, {1900, 6000}, {12, 30}} {
		if score := comparison.Score(quiet[0], quiet[1]); score != 0 {
			t.Errorf("%d after %d scores %v", quiet[0], quiet[1], score)
		}
	}
	increases, decreases := comparison.Strongest([]record.Row{
		{Word: "weak", Count: 10}, {Word: "refused", Count: 500}, {Word: "gone", Before: 600},
		{Word: "connection", Count: 500}, {Word: "rising", Count: 1000, Before: 594},
	}, 2)
	if got := fmt.Sprint(increases, decreases); got != "[[{connection 500 0} {refused 500 0}] [{rising 1000 594}]] [[{gone 0 600}]]" {
		t.Error(got)
	}
}
