package producer

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/words"
)

func TestLineEndsSurviveEveryCut(t *testing.T) {
	r := newRig(t, job.Settings{})
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	lines := uint64(0)
	for ; text.Len() < 3*chunkText; lines++ {
		text.WriteString("abc"[:1+random.IntN(3)] + []string{"\r\n", "\r\n", "\r", "\n"}[random.IntN(4)])
	}
	const trickle = "a\r\nb\r\n\r\nc\rd"
	r.publish(Config{}, r.write("mixed", text.String()))
	r.check(r.publisher(Config{}).PublishReader(t.Context(), "pipe", iotest.OneByteReader(strings.NewReader(trickle))))
	if s := r.want(text.String(), trickle); s.Lines != lines+5 {
		t.Errorf("%d lines, want %d", s.Lines, lines+5)
	}
}

func TestALongLineIsCutBetweenWords(t *testing.T) {
	r := newRig(t, job.Settings{})
	longest := strings.Repeat("x", words.MaxWord)
	line := strings.Repeat(strings.Repeat("some wörds ", 30000)+longest+" ", 6)
	r.publish(Config{}, r.write("long", line+"\n"+line))
	if s := r.want(line, line); s.Lines != 2 {
		t.Errorf("%d lines, want 2", s.Lines)
	}
	r.wantTold(0, "UTF-8")
}

var wholeLines = job.Settings{Rules: words.Rules{Match: "."}}

func TestWhatIsTooLongIsRefusedWithItsPosition(t *testing.T) {
	for name, c := range map[string]struct {
		settings job.Settings
		long     string
		want     string
	}{
		"word":      {job.Settings{}, strings.Repeat("x", words.MaxWord+1), "word at byte 8 "},
		"huge word": {job.Settings{}, strings.Repeat("x", 3*maxUncut), "word at byte 8 "},
		"line":      {wholeLines, strings.Repeat("x ", words.MaxLine/2) + "x", "line at byte 8 "},
		"huge line": {wholeLines, strings.Repeat("x ", maxUncut), "line at byte 8 "},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.settings)
			_, err := r.tryPublish(Config{}, r.write("in", "before\n"+c.long+"\nafter\n"))
			wantError(t, err, r.path("in"), c.want)
			r.want("before")
		})
	}
}

func TestTheLongestWholeLineIsNotCut(t *testing.T) {
	r := newRig(t, wholeLines)
	line := strings.Repeat("four ", words.MaxLine/5) + "\r\n"
	r.publish(Config{}, r.write("in", "a\n"+line+line+"z"))
	if s := r.want("a z", line, line); s.Lines != 4 {
		t.Errorf("%d lines, want 4", s.Lines)
	}
}

func (r *rig) sendLeniently(text io.Reader) {
	r.t.Helper()
	ctx := r.t.Context()
	run, err := r.publisher(Config{}).start(ctx, ctx, false, forever)
	r.check(err)
	run.lenient = true
	r.check(run.newReader().sendPipe(ctx, "pipe", text))
	r.check(run.out.close())
}

func TestALenientFeedLeavesAHugeWordToTheMapper(t *testing.T) {
	r := newRig(t, job.Settings{})
	r.sendLeniently(strings.NewReader("before " + strings.Repeat("x", 3*maxUncut) + " after\n"))
	if s := r.want("before after"); s.TooLong != 1 || s.Lines != 1 || s.dropped != 0 {
		t.Errorf("%+v and %d dropped", s.Tally, s.dropped)
	}
}

func TestALenientFeedDropsAHugeWholeLine(t *testing.T) {
	r := newRig(t, wholeLines)
	huge := strings.Repeat("x ", maxUncut)
	r.sendLeniently(strings.NewReader("before\n" + huge + "\r\nafter\n" + huge))
	if s := r.want("before after"); s.Lines != 2 || s.dropped != 2 {
		t.Errorf("%+v and %d dropped", s.Tally, s.dropped)
	}
}
