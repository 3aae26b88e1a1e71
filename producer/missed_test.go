package producer

import (
	"fmt"
	"os"
	"testing"

	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
)

// tick waits until the file system's clock, which is coarse, has moved.
func (r *rig) tick() {
	r.t.Helper()
	now := func() int64 {
		info, err := os.Stat(r.write("clock", "tick"))
		r.check(err)
		return info.ModTime().UnixNano()
	}
	before := now()
	natstest.Until(r.t, "the clock moves", func() bool { return now() > before })
}

func TestFollowCountsAFileThatCameAndWentUnseen(t *testing.T) {
	for _, down := range []bool{false, true} {
		t.Run(fmt.Sprintf("down=%v", down), func(t *testing.T) {
			l := &log{rig: newRig(t, job.Settings{})}
			older, err := os.Open(l.write("app.log.9", "before the follower\n"))
			l.check(err)
			born := input.Identify(older).Birth
			if l.check(older.Close()); born.IsZero() {
				t.Skip("this file system does not say when a file was made")
			}
			l.tick()
			l.add("app.log", 100)
			s := l.stepper(Config{}, "app.log")
			if down {
				s.stop()
			}
			l.copyFile("app.log", "app.log.2026")
			l.write("app.log.pos", "no log\n")
			l.write("app.err", "another log\n")
			for _, name := range []string{"app.log.2", "app.log.1"} {
				l.rename("app.log", name)
				l.add("app.log", 100)
			}
			if down {
				s = l.stepper(Config{}, "app.log")
			}
			s.poll()
			s.pollLate()
			s.stop()
			l.want(numbered(0, l.lines))
			l.stepper(Config{}, "app.log").stop()
			l.want(numbered(0, l.lines))
		})
	}
}
