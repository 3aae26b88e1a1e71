package producer

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/embedded"
	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
)

// A stepper runs a follower by hand, so that a test decides what happens between two polls.
type stepper struct {
	*follower
	rig *rig
}

func (r *rig) stepper(config Config, patterns ...string) *stepper {
	r.t.Helper()
	ctx := r.t.Context()
	run, err := r.publisher(config).start(ctx, ctx, true, forever)
	r.check(err)
	run.lenient = true
	for i, pattern := range patterns {
		patterns[i] = r.path(pattern)
	}
	s := &stepper{rig: r, follower: run.newFollower(ctx, patterns)}
	s.graces = graces{copy: time.Hour, line: time.Hour, writer: time.Hour}
	s.scan()
	s.pickUp()
	s.poll()
	return s
}

func (s *stepper) poll() {
	s.scan()
	for s.round() {
	}
	flushAll(s.batches)
}

// pollLate polls as if every grace period had passed.
func (s *stepper) pollLate() {
	long := s.graces
	s.graces = graces{}
	s.poll()
	s.graces = long
}

// stop returns once all that was read is stored.
func (s *stepper) stop() {
	s.rig.t.Helper()
	s.close()
	s.rig.check(s.out.close())
}

func (r *rig) copyFile(from, to string) {
	r.t.Helper()
	text, err := os.ReadFile(r.path(from))
	r.check(err)
	if input.IsArchive(to) {
		text = []byte(gzipped(r.t, string(text)))
	}
	r.write(to, string(text))
}

// A log writes lines that are all different.
type log struct {
	*rig
	lines int
}

func (l *log) add(name string, lines int) {
	l.t.Helper()
	l.append(name, numbered(l.lines, l.lines+lines))
	l.lines += lines
}

var rotations = map[string]func(*log){
	"rename": func(l *log) {
		l.rename("app.log", "app.log.1")
		l.add("app.log.1", 2)
	},
	"rename with a date": func(l *log) { l.rename("app.log", "app-2026-01-31.log") },
	"rename and compress": func(l *log) {
		l.copyFile("app.log", "app.log.1.gz")
		l.check(os.Remove(l.path("app.log")))
	},
	"copy and truncate": func(l *log) {
		l.copyFile("app.log", "app.log.1")
		l.write("app.log", "")
	},
	"copy, truncate and compress": func(l *log) {
		l.copyFile("app.log", "app.log.1")
		l.write("app.log", "")
		l.copyFile("app.log.1", "app.log.1.gz")
	},
	"rename into a directory and compress": func(l *log) {
		l.check(os.Mkdir(l.path("app-old"), 0o700))
		l.copyFile("app.log", "app-old/app.log.1.gz")
		l.check(os.Remove(l.path("app.log")))
	},
	"copy into a directory and truncate": func(l *log) {
		l.check(os.Mkdir(l.path("app-old"), 0o700))
		l.copyFile("app.log", "app-old/app.log.1")
		l.write("app.log", "")
	},
	"compress and truncate": func(l *log) {
		l.copyFile("app.log", "app.log.1.gz")
		l.write("app.log", "")
	},
}

func TestFollowCountsOnceThroughEveryRotation(t *testing.T) {
	for name, rotate := range rotations {
		for _, pattern := range []string{"app.log", "app*"} {
			for _, down := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/%s/down=%v", name, pattern, down), func(t *testing.T) {
					l := &log{rig: newRig(t, job.Settings{Limits: job.Limits{Lanes: 2}})}
					l.add("app.log", 300)
					s := l.stepper(Config{}, pattern)
					if down {
						s.stop()
					}
					l.add("app.log", 10) // not read before the rotation
					rotate(l)
					l.add("app.log", 400) // past the old offset
					if down {
						s = l.stepper(Config{}, pattern)
					}
					s.poll()
					l.add("app.log", 1)
					s.pollLate()
					s.stop()
					l.want(numbered(0, l.lines))
					l.stepper(Config{}, pattern).stop()
					l.want(numbered(0, l.lines))
				})
			}
		}
	}
}

func TestFollowWaitsToSeeWhetherACopyIsARotation(t *testing.T) {
	l := &log{rig: newRig(t, job.Settings{})}
	l.add("app.log", 100)
	s := l.stepper(Config{}, "app.log*")
	l.copyFile("app.log", "app.log.1")
	l.add("app.log", 5) // in no copy
	s.poll()
	l.write("app.log", "")
	l.add("app.log", 3)
	s.poll()
	l.copyFile("app.log.1", "app.log.2.gz")
	l.check(os.Remove(l.path("app.log.1")))
	s.pollLate()
	s.stop()
	s = l.stepper(Config{}, "app.log*")
	l.await(numbered(0, l.lines))

	l.copyFile("app.log", "app.log.kept")
	s.poll()
	s.pollLate()
	s.stop()
	l.want(numbered(0, l.lines), numbered(105, l.lines))
}

func TestFollowWaitsForAnArchiveThatIsBeingWritten(t *testing.T) {
	l := &log{rig: newRig(t, job.Settings{})}
	l.add("app.log.1", 1000)
	s := l.stepper(Config{}, "app.log*")
	packed := gzipped(t, numbered(0, l.lines))
	l.write("app.log.1.gz", packed[:len(packed)/2])
	s.pollLate()
	l.write("app.log.1.gz", packed)
	s.pollLate()
	s.stop()
	l.want(numbered(0, l.lines))
}

func TestFollowTakesUnreadLinesFromACopyThatIsBeingPacked(t *testing.T) {
	l := &log{rig: newRig(t, job.Settings{})}
	l.add("app.log", 5000)
	s := l.stepper(Config{}, "app.log")
	l.add("app.log", 10)
	l.copyFile("app.log", "app.log.1")
	l.write("app.log", "")
	packed := gzipped(t, numbered(0, l.lines))
	l.write("app.log.1.gz", packed[:len(packed)/2])
	s.poll()
	s.stop()
	l.want(numbered(0, l.lines))
}

func TestFollowTellsFilesWithTheSameLinesApart(t *testing.T) {
	r := newRig(t, job.Settings{})
	r.write("app.log", "same\n")
	s := r.stepper(Config{}, "app.log", "other.log")
	r.check(os.Remove(r.path("app.log")))
	r.write("app.log", "same\nsame\n")
	r.write("other.log", "same\n")
	s.poll()
	r.write("app.log", "")
	s.poll()
	r.append("app.log", "same\nsame\nsame\n")
	s.poll()
	s.stop()
	r.want(strings.Repeat("same ", 7))

	r.rename("app.log", "app.log.1")
	r.write("app.log", strings.Repeat("same\n", 4))
	r.stepper(Config{}, "app.log").stop()
	r.want(strings.Repeat("same ", 11))
}

func TestFollowHoldsAHalfLineUntilItsFileIsGone(t *testing.T) {
	r := newRig(t, job.Settings{})
	r.write("app.log", "\xff\xfea\x00\n\x00t\x00i\x00m")
	s := r.stepper(Config{}, "app.log")
	s.pollLate()
	r.append("app.log", "\x00e\x00")
	s.stop()
	s = r.stepper(Config{}, "app.log")
	r.append("app.log", "\n\x00z\x00")
	r.check(os.Remove(r.path("app.log")))
	s.poll()
	r.await("a time")
	s.pollLate()
	s.stop()
	r.want("a time z")
	if len(s.tails) > 0 {
		t.Error("the deleted file is still open")
	}
}

func TestFollowStepsOverTheHoleOfAWriterThatKeptItsOffset(t *testing.T) {
	r := newRig(t, job.Settings{})
	r.write("app.log", "before\n")
	s := r.stepper(Config{}, "app.log")
	r.write("app.log", strings.Repeat("\x00", 7)+"after\n")
	s.poll()
	s.stop()
	r.stepper(Config{}, "app.log").stop()
	r.want("before after")
}

func TestFollowSendsHistoryAsBackfill(t *testing.T) {
	for _, backfill := range []bool{false, true} {
		t.Run(fmt.Sprint("backfill=", backfill), func(t *testing.T) {
			r := newRig(t, job.Settings{})
			long := time.Now().Add(-time.Hour)
			r.check(os.Chtimes(r.write("old.log", "history\nha"), long, long))
			r.write("new.log", "recent\n")
			s := r.stepper(Config{Backfill: backfill}, "*.log")
			r.append("old.log", "lf\n")
			r.write("later.log", "later\n")
			s.poll()
			s.stop()
			live, notices := "half later recent", 1
			if backfill {
				live, notices = "half later", 0
			}
			wantCounts(t, r.want("history half later recent").live, live)
			r.wantTold(notices, "old.log: ", "backfill")
		})
	}
}

// A restartable is a server that a connection finds again after a restart.
type restartable struct {
	config embedded.Config
	*embedded.Server
}

func (s *restartable) start(t *testing.T) {
	t.Helper()
	var err error
	s.Server, err = embedded.Start(s.config)
	natstest.Check(t, err)
	natstest.Check(t, s.Listen())
	address, err := url.Parse(s.URL())
	natstest.Check(t, err)
	s.config.Port, err = strconv.Atoi(address.Port())
	natstest.Check(t, err)
}

func TestFollowOutlastsTheServer(t *testing.T) {
	t.Parallel()
	server := &restartable{config: embedded.Config{Dir: t.TempDir(), Port: -1}}
	server.start(t)
	t.Cleanup(func() { natstest.Check(t, server.Close()) })
	nc, err := nats.Connect(server.URL(), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))
	natstest.Check(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	natstest.Check(t, err)
	l := &log{rig: &rig{t: t, dir: t.TempDir(), Server: &natstest.Server{Conn: nc, JS: js}}}
	l.job = l.CreateJob(t, job.Settings{})

	p := l.publisher(Config{})
	natstest.Go(t, func(ctx context.Context) error { return p.Follow(ctx, []string{l.path("*.log")}) })
	natstest.Until(t, "the follower waits", func() bool { return l.told("waiting") == 1 })
	l.add("app.log", 10)
	l.await(numbered(0, l.lines))

	l.check(server.Close())
	l.add("app.log", manyLines)
	l.rename("app.log", "app.log.1")
	l.add("app.log", 10)
	natstest.Until(t, "the follower has read on", func() bool { return p.Progress().Read > chunkText })
	server.start(t)
	l.await(numbered(0, l.lines))
}

func TestFollowEndsWhenItsJobIsDeleted(t *testing.T) {
	r := newRig(t, job.Settings{})
	p, path, done := r.publisher(Config{}), r.write("app.log", "a\n"), make(chan error)
	go func() { done <- p.Follow(t.Context(), []string{path}) }()
	r.await("a")
	r.check(job.Delete(t.Context(), r.JS, r.job.Name))
	r.append("app.log", "b\n")
	if err := <-done; !errors.Is(err, errJobGone) {
		t.Errorf("got %v", err)
	}
}
