package window

import "time"

// minBaseline is the shortest baseline that says anything once it is scaled up.
const minBaseline = 30 * time.Second

// A Calendar knows which times a job has buckets for.
type Calendar struct {
	Began     time.Time
	Retention time.Duration
}

// A Period is the time that some whole buckets really cover.
type Period struct{ From, To time.Time }

// Minute returns the bucket of a time, in minutes since 1970.
func Minute(t time.Time) int64 { return t.Unix() / 60 }

// Start returns when a bucket begins.
func Start(minute int64) time.Time { return time.Unix(minute*60, 0).UTC() }

// Oldest returns the first minute that a query made now can cover.
func (c Calendar) Oldest(now time.Time) int64 { return Minute(now.Add(-c.Retention)) }

// reach returns the period from the start of from's bucket, as far as there are buckets.
func (c Calendar) reach(now, from, to time.Time) Period {
	from = Start(max(Minute(from), c.Oldest(now)))
	if from.Before(c.Began) {
		from = c.Began
	}
	if from.After(to) {
		from = to
	}
	return Period{from.UTC(), to.UTC()}
}

// Window returns the fewest buckets that cover the time since.
func (c Calendar) Window(now time.Time, since time.Duration) Period {
	return c.reach(now, now.Add(-since), now)
}

// Baseline returns the period of about a length before a window, and whether it is long enough to compare with.
func (c Calendar) Baseline(window Period, length time.Duration) (Period, bool) {
	baseline := c.reach(window.To, window.From.Add(-length), window.From)
	return baseline, baseline.length() >= minBaseline
}

func (p Period) length() time.Duration { return p.To.Sub(p.From) }
