package races

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/window"
	"github.com/jetcount/jetcount/internal/words"
	"github.com/jetcount/jetcount/reducer"
)

func (w *world) request(endpoint, body string) *nats.Msg {
	w.Helper()
	reply, err := w.Conn.Request(job.QuerySubject(w.job.Name, endpoint), []byte(body), natstest.Patience)
	w.check(err)
	return reply
}

func TestStaleOwnersAnswerIsIgnored(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 2})
	w.startBoth()
	w.publish("word")
	w.checkCounts()

	// It sees each barrier on its way in, so it answers first, but for another position.
	stale := w.dial()
	_, err := stale.Subscribe(w.job.Subject(job.Barriers), func(msg *nats.Msg) {
		var barrier record.Barrier
		if record.Decode(msg.Data, &barrier) == nil {
			_ = stale.Publish(barrier.Reply, record.Encode(&record.Answer{Barrier: record.Position{Sequence: 1}, Results: []record.Result{{Partition: 0}, {Partition: 1}}}))
		}
	})
	w.check(err)
	w.check(stale.Flush())
	for range 50 {
		if counts, err := w.client.Get(t.Context(), client.Request{Word: "word"}); err != nil || counts.Words[0].Count != 1 {
			t.Fatalf("got %+v, %v", counts, err)
		}
	}
}

func TestTimeoutNamesTheMissingPartitions(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 2})
	// A member that takes its share and never serves it.
	idler, err := roster.Join(w.dial(), roster.Reducer)
	w.check(err)
	stopIdler := natstest.Go(t, func(ctx context.Context) error { idler.Run(ctx); return nil })
	w.mapper(w.dial())
	nc := w.dial()
	natstest.Go(t, func(ctx context.Context) error { return reducer.Run(ctx, reducer.Config{Conn: nc}) })
	natstest.Until(t, "only one partition is served", func() bool {
		partitions := w.status().Partitions
		return len(partitions[0].Owners)+len(partitions[1].Owners) == 1
	})
	missing := slices.Index(roster.Assign(idler.Members(roster.Reducer), w.job.Incarnation, 2), idler.ID)
	w.refused(fmt.Sprintf("partition %d has no reducer", missing))
	stopIdler()
	w.checkCounts()
}

func TestLongListingsArePagedFromOneSnapshot(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 3})
	w.startBoth()
	w.publish(manyWords("w", 60_000))
	w.publish(manyWords("w", 5))
	for i := range 12 { // each is six times as long in JSON
		w.publish(strings.Repeat("\x01", words.MaxWord-2) + fmt.Sprint(i))
	}
	w.checkCounts()

	for _, query := range []struct {
		endpoint, body string
		rows           int
	}{{"export", "", len(w.want)}, {"top", `{"n":30000}`, 30_000}, {"top", `{"n":17}`, 17}} {
		want := slices.Sorted(maps.Keys(w.want))
		if query.endpoint == "top" {
			slices.SortStableFunc(want, func(a, b string) int { return int(w.want[b]) - int(w.want[a]) })
		}
		var got []string
		pages := 0
		for body := query.body; ; pages++ {
			var page client.Counts
			w.check(json.Unmarshal(w.request(query.endpoint, body).Data, &page))
			for _, row := range page.Words {
				if got = append(got, row.Word); row.Count != w.want[row.Word] {
					t.Fatalf("%.20q has count %d", row.Word, row.Count)
				}
			}
			if body = fmt.Sprintf(`{"cursor":%q}`, page.Cursor); page.Cursor == "" {
				break
			}
			w.store("jetcount.default.lines", []byte("zz")) // counting goes on meanwhile
		}
		if pages == 0 || !slices.Equal(got, want[:query.rows]) {
			t.Fatalf("%s %s: %d rows on %d pages, or in the wrong order", query.endpoint, query.body, len(got), pages+1)
		}
		w.want["zz"] += uint64(pages)
		w.checkCounts()
	}
}

func TestListingFlags(t *testing.T) {
	w := newWorld(t, job.Settings{Rules: words.Rules{Lower: true}})
	w.startBoth()
	w.publish("b b b ab ab c c aa")
	for want, request := range map[string]client.Request{
		"[{b 3} {ab 2} {c 2} {aa 1}]": {},
		"[{ab 2} {b 3}]":              {N: 2, Sort: client.ByWord},
		"[{ab 2} {aa 1}]":             {Prefix: "A"},
		"[{ab 2} {c 2}]":              {MinCount: 2, Exclude: []string{"B"}},
	} {
		for _, n := range []int{request.N, 5000} { // through the short path, and through a view
			if request.Wait = true; request.N == 0 {
				request.N = n
			}
			if counts, err := w.client.Top(t.Context(), request); err != nil || fmt.Sprint(counts.Words) != want {
				t.Errorf("%+v: got %v, %v; want %s", request, counts, err, want)
			}
		}
	}
}

func TestBadRequestsSayWhatToSend(t *testing.T) {
	w := newWorld(t, job.Settings{})
	w.startBoth()
	w.checkCounts()
	for _, bad := range []struct{ endpoint, body, want string }{
		{"get", "", "no word"},
		{"get", `{"words":`, "bare word"},
		{"get", "two words", "two words"},
		{"top", `{"window":"5m"}`, "window"},
		{"top", `{"since":5}`, "not a duration"},
		{"top", `{"since":"5m"}`, "keeps no time buckets"},
		{"top", "{\"a\\r\\nb\":1}", "unknown field"},
		{"top", `{"since":"7d"}`, "keeps no time buckets"},
		{"top", `{"exclude":["two words"]}`, "is 2 words"},
		{"top", `{"n":-1}`, "negative"},
		{"export", `{"cursor":"x"}`, "cursor"},
	} {
		reply := w.request(bad.endpoint, bad.body)
		var failure struct{ Error client.Error }
		w.check(json.Unmarshal(reply.Data, &failure))
		if reply.Header.Get(micro.ErrorCodeHeader) != "400" || failure.Error.Code != 400 || !strings.Contains(failure.Error.Description, bad.want) {
			t.Errorf("%s %s: got %s", bad.endpoint, bad.body, reply.Data)
		}
	}
	_, err := client.New(w.Conn, client.Config{Job: "absent"}).Top(t.Context(), client.Request{})
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Code != client.CodeNoJob {
		t.Errorf("a job that does not exist: %v", err)
	}
}

func TestRepliesNeverGoIntoTheLedger(t *testing.T) {
	w := newWorld(t, job.Settings{})
	_, stopReducer := w.startBoth()
	w.checkCounts()
	for _, subject := range []string{job.QuerySubject("default", "top"), job.IntakeSubject("default")} {
		w.check(w.Conn.PublishRequest(subject, w.job.SubjectOf(job.Commits, 0), []byte("{}")))
	}
	w.checkCounts()
	stopReducer()
	w.reducer(w.dial())
	w.checkCounts()
}

// backdate makes the job look older than it is, so that it has a baseline.
func (w *world) backdate(age time.Duration) {
	w.job.Began = w.job.Began.Add(-age)
	settings, err := json.Marshal(w.job)
	w.check(err)
	w.store(job.InternalPrefix+"settings."+w.job.Name, record.Encode(&record.Settings{JSON: settings}))
}

func TestWindowsTrendsAndHistory(t *testing.T) {
	w := newWorld(t, job.Settings{Partitions: 1, Retention: time.Hour})
	w.backdate(3 * time.Hour)
	now := window.Minute(time.Now())
	w.commit(now-120, w.part("expired", 7))
	w.commit(0, w.part("refused", 1000)) // backfill
	for ago := int64(40); ago >= 2; ago-- {
		parts := []record.PartRef{w.part("steady", 100)}
		if ago >= 10 {
			parts = append(parts, w.part("healthy", 100))
		}
		w.commit(now-ago, parts...)
	}
	w.commit(now-2, w.part("refused", 4120), w.part("connection", 4120))
	w.startBoth()

	trends, err := w.client.Trending(t.Context(), client.Request{})
	w.check(err)
	if len(trends.Increases) != 1 || !reflect.DeepEqual(trends.Increases[0], client.Trend{Words: []string{"connection", "refused"}, Label: "new", Count: 4120, Score: 4120}) {
		t.Errorf("increases: %+v", trends.Increases)
	}
	if len(trends.Decreases) != 1 || trends.Decreases[0].Words[0] != "healthy" || trends.Decreases[0].Label != "gone" {
		t.Errorf("decreases: %+v", trends.Decreases)
	}
	if covered := trends.Window.To.Sub(trends.Window.From); covered < 5*time.Minute || covered >= 6*time.Minute || trends.Baseline.To != trends.Window.From {
		t.Errorf("window %+v, baseline %+v", trends.Window, trends.Baseline)
	}

	history, err := w.client.History(t.Context(), client.Request{Word: "refused"})
	w.check(err)
	busy := slices.DeleteFunc(slices.Clone(history.Points), func(p client.Point) bool { return p.Count == 0 })
	if history.Total != 5120 || len(history.Points) != 61 || len(busy) != 1 || !busy[0].Time.Equal(window.Start(now-2)) || busy[0].Count != 4120 {
		t.Errorf("history: total %d, %d points, of which %v", history.Total, len(history.Points), busy)
	}

	counts, err := w.client.Get(t.Context(), client.Request{Words: []string{"expired", "steady"}, Since: client.Duration(24 * time.Hour)})
	w.check(err)
	if fmt.Sprint(counts.Words) != "[{expired 0} {steady 3900}]" || counts.Window.Lines != 40 || counts.Window.To.Sub(counts.Window.From) > 61*time.Minute {
		t.Errorf("beyond the retention: %v in %+v", counts.Words, counts.Window)
	}
}

func TestYoungJobHasNoBaseline(t *testing.T) {
	w := newWorld(t, job.Settings{Retention: time.Hour})
	w.startBoth()
	w.publish(strings.Repeat("burst ", 100))
	trends, err := w.client.Trending(t.Context(), client.Request{Wait: true})
	if err != nil || trends.Baseline != nil || !strings.Contains(trends.Note, "no baseline") || len(trends.Increases) > 0 || trends.Window.TotalWords != 100 {
		t.Fatalf("got %+v, %v", trends, err)
	}
}
