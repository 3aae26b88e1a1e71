package watch

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/internal/output"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// busyView has had two answers, a second apart.
func busyView() *view {
	v := newView(Config{Title: "job logs"}, false)
	trends := &client.Trends{Increases: []client.Trend{{Words: []string{"refused"}, Label: client.TrendNew, Count: 4120}}}
	for i := range uint64(2) {
		v.update(answer{at: noon.Add(time.Duration(i) * time.Second), trends: trends, counts: &client.Counts{
			Words:    []client.WordCount{{Word: "refused", Count: 4000 + 120*i}, {Word: "接続", Count: 2060}, {Word: "\x1b[2J", Count: 1}},
			Snapshot: client.Snapshot{Lines: 5000 + 250*i, TotalWords: 6181, DistinctWords: 3},
		}})
	}
	return v
}

func screen(v *view, width, height int, now time.Time) string {
	lines := v.render(width, height, now)
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n")
}

func TestScreen(t *testing.T) {
	const want = `jetcount job logs  [all] 1m  5m  15m  1h
5,250 lines  6,181 words  3 distinct                     █ 250 lines/s

refused  4,120  ███████████████████████████████      +120/s  ▲ new
接続     2,060  ███████████████▌
\x1b[2J      1  ▏
▲ new refused 4,120, was 0
←→ 1-5 window   q quit`
	if got := screen(busyView(), 70, 8, noon.Add(time.Second)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestEverySizeFits(t *testing.T) {
	for _, v := range []*view{busyView(), newView(Config{}, false)} {
		for width := 1; width < 100; width++ {
			for height := 1; height < 12; height++ {
				lines := v.render(width, height, noon)
				if len(lines) != height {
					t.Fatalf("%d lines at %dx%d", len(lines), width, height)
				}
				for _, line := range lines {
					if output.Width(line) > width || strings.Contains(line, "\x1b") {
						t.Fatalf("%q at %dx%d", line, width, height)
					}
				}
			}
		}
	}
}

func TestOldCountsStayAndLookOld(t *testing.T) {
	v := busyView()
	v.update(answer{err: errors.New("partition 3 has no reducer")})
	got := screen(v, 70, 8, noon.Add(time.Minute))
	if !strings.Contains(got, "no answer for 59s: partition 3 has no reducer") || !strings.Contains(got, "4,120") || strings.Contains(got, "/s") {
		t.Errorf("got\n%s", got)
	}
}

func TestARefusedWindowSaysWhyRatherThanWaits(t *testing.T) {
	v := busyView()
	v.press("3")
	v.update(answer{since: v.since(), err: &client.Error{Code: client.CodeBadRequest, Description: "job logs keeps no time buckets"}})
	if got := screen(v, 70, 8, noon); !strings.Contains(got, "keeps no time buckets") || strings.Contains(got, "answer") {
		t.Errorf("got\n%s", got)
	}
}

func TestKeysChooseTheWindow(t *testing.T) {
	v := newView(Config{Request: client.Request{Since: client.Duration(10 * time.Minute)}}, false)
	for _, step := range []struct {
		key  string
		want time.Duration
	}{{"x", 10 * time.Minute}, {"\x1b[C", 15 * time.Minute}, {"1", 0}, {"\x1b[D", time.Hour}, {"9", time.Hour}, {"\t", 0}} {
		if v.press(step.key); time.Duration(v.since()) != step.want {
			t.Errorf("after %q the window is %s, want %s", step.key, time.Duration(v.since()), step.want)
		}
	}
	if v.update(answer{since: client.Duration(time.Hour), counts: &client.Counts{}}); v.latest.counts != nil {
		t.Error("a late answer for another window is shown")
	}
}
