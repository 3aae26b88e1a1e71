package producer

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/ledger"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
)

// manyLines fills several chunks.
const manyLines = 3 * chunkText / 20

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	natstest.Check(t, errors.Join(err, w.Close()))
	return packed.String()
}

func TestLargeFileFillsChunksThatPromiseMore(t *testing.T) {
	r := newRig(t, job.Settings{})
	text := numbered(0, manyLines)
	progress := r.publish(Config{}, r.write("big", text))
	if size := int64(len(text)); progress != (Progress{Read: size, Sent: size, Files: 1}) {
		t.Errorf("progress is %+v for %d bytes", progress, size)
	}
	chunks := r.want(text).chunks
	if len(chunks) != len(text)/chunkText+1 {
		t.Errorf("%d chunks for %d bytes", len(chunks), len(text))
	}
	for i, chunk := range chunks {
		if chunk.More != (i < len(chunks)-1) || !chunk.Compressed {
			t.Errorf("chunk %d of %d: More %v, Compressed %v", i, len(chunks), chunk.More, chunk.Compressed)
		}
	}
}

func TestSmallFilesShareChunksAndAreSkippedInBrief(t *testing.T) {
	r := newRig(t, job.Settings{Limits: job.Limits{Lanes: 3}})
	const files = 300
	for i := range files {
		r.write(fmt.Sprint(i), strings.TrimSpace(numbered(i, i+1)))
	}
	r.write("_SUCCESS", "hidden")
	r.publish(Config{}, r.dir)
	progress := r.publish(Config{}, r.dir)
	s := r.want(numbered(0, files))
	if len(s.chunks) > 3*maxReaders || s.Lines != files || progress.SkippedFiles != files || progress.Sent != 0 {
		t.Errorf("%d chunks, %d lines, and then %+v", len(s.chunks), s.Lines, progress)
	}
	r.wantTold(maxSkipNotices+1, "skipped")
	r.wantTold(1, "295 more files")
}

func TestOneShotLeavesNoMarks(t *testing.T) {
	r := newRig(t, job.Settings{Ephemeral: true})
	text := numbered(0, 500)
	path := r.write("a", text)
	r.publish(Config{OneShot: true}, path, r.write("b", "no end"), path)
	for _, chunk := range r.want(text, text, "no end").chunks {
		if chunk.Compressed || chunk.Segments[0].End.File != (record.File{}) {
			t.Errorf("chunk %+v is compressed or names a file", chunk)
		}
	}
}

func TestResuming(t *testing.T) {
	r := newRig(t, job.Settings{Limits: job.Limits{Lanes: 2}})
	first, more, other := numbered(0, 10), numbered(10, 20), numbered(100, 130)
	path := r.write("log", first)
	r.publish(Config{}, path)

	r.append("log", more)
	if got := r.publish(Config{}, path); got.Skipped != int64(len(first)) || got.Sent != int64(len(more)) {
		t.Errorf("a grown file gave %+v", got)
	}
	r.wantTold(1, path, "skipped the first")
	r.want(first, more)

	r.write("log", other)
	r.publish(Config{}, path)
	r.want(first, more, other)

	r.check(os.Remove(path))
	r.write("log", first+more) // the shorter of the path's two marks
	if got := r.publish(Config{}, path); got.SkippedFiles != 1 || got.Read != int64(len(first+more)) {
		t.Errorf("a restored file gave %+v", got)
	}

	r.publish(Config{}, r.write("copy", first))
	r.rename("copy", "copy.1")
	r.publish(Config{}, r.path("copy.1"))
	r.want(first, more, other, first)

	r.publish(Config{Again: true}, r.path("copy.1"))
	r.publish(Config{}, r.path("copy.1"))
	r.publish(Config{Origin: "elsewhere"}, r.path("copy.1"))
	r.want(first, more, other, first, first, first)
}

func TestResumingAfterAnUnfinishedLine(t *testing.T) {
	r := newRig(t, job.Settings{})
	for _, added := range []string{"one", "\r\ntwo\r", "\nthree", "\n", "time"} {
		r.publish(Config{}, r.append("log", added))
	}
	if s := r.want("one two three time"); s.Lines != 4 {
		t.Errorf("%d lines, want 4", s.Lines)
	}
	r.wantTold(0, "counted as two")
	r.publish(Config{}, r.append("log", "out\n"))
	r.wantTold(1, "counted as two")
}

func TestConcurrentPublishersCountAFileOnce(t *testing.T) {
	r := newRig(t, job.Settings{Limits: job.Limits{Lanes: 4}})
	text := numbered(0, manyLines)
	inputs, err := Resolve([]string{r.write("big", text)})
	r.check(err)
	var group errgroup.Group
	for range 3 {
		p := r.publisher(Config{Conn: r.Dial(t)})
		group.Go(func() error { return p.Publish(t.Context(), inputs) })
	}
	r.check(group.Wait())
	r.want(text)
}

func TestCutOffArchiveIsRefusedAndResumedOnceWhole(t *testing.T) {
	r := newRig(t, job.Settings{})
	text := numbered(0, 20000)
	packed := gzipped(t, text)
	progress, err := r.tryPublish(Config{}, r.write("log.gz", packed[:len(packed)/2]))
	wantError(t, err, "log.gz", "cut off")
	if progress.Sent == 0 {
		t.Error("nothing before the cut was stored")
	}
	r.want(text[:progress.Sent])
	r.publish(Config{}, r.write("log.gz", packed))
	r.want(text)
}

func TestEncodings(t *testing.T) {
	r := newRig(t, job.Settings{})
	r.publish(Config{}, r.write("utf16", "\xff\xfeh\x00\xe9\x00"), r.write("bom", "\ufeffhé"))
	r.publish(Config{Encoding: "latin1"}, r.write("latin1", "h\xe9"))
	r.wantTold(0, "--encoding")
	r.publish(Config{}, r.write("bad", strings.Repeat("h\xe9\n", chunkText/2)), r.write("nul", "h\x00"))
	r.want("hé hé hé h\x00", strings.Repeat("h\ufffd ", chunkText/2))
	r.wantTold(1, r.path("bad"), "--encoding")
	r.wantTold(1, r.path("nul"), "--encoding")
	_, err := New(t.Context(), Config{Conn: r.Conn, Encoding: "klingon"})
	wantError(t, err, "encoding", "klingon")
}

func TestSlowPipe(t *testing.T) {
	r := newRig(t, job.Settings{})
	from, to := io.Pipe()
	defer func() { _ = to.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	p, done := r.publisher(Config{}), make(chan error)
	go func() { done <- p.PublishReader(ctx, "pipe", from) }()
	for _, step := range []struct{ write, want string }{{"a\n", "a"}, {"b\ntime", "a b"}, {"out\nhalf", "a b timeout"}} {
		_, err := io.WriteString(to, step.write)
		r.check(err)
		for _, chunk := range r.await(step.want).chunks {
			if chunk.More {
				t.Error("a dry pipe promised more")
			}
		}
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gave %v", err)
	}
}

func TestFullLanePushesBackAndAnInterruptedPublishResumes(t *testing.T) {
	r := newRig(t, job.Settings{Limits: job.Limits{LaneSize: job.MinLaneSize}})
	var text strings.Builder
	for text.Len() < 2*job.MinLaneSize {
		text.WriteString(rand.Text() + rand.Text() + rand.Text() + "\n")
	}
	inputs, err := Resolve([]string{r.write("big", text.String())})
	r.check(err)
	ctx, cancel := context.WithCancel(t.Context())
	p, done := r.publisher(Config{}), make(chan error)
	go func() { done <- p.Publish(ctx, inputs) }()
	natstest.Until(t, "the user is told why it waits", func() bool { return r.told("no room", "jetcount status") > 0 })
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatalf("a waiting publish gave %v", err)
	}

	r.job, err = job.Update(t.Context(), r.JS, r.job.Name, func(limits *job.Limits) { limits.LaneSize *= 4 })
	r.check(err)
	if got := r.publish(Config{}, r.path("big")); got.Skipped < p.Progress().Sent || got.Skipped+got.Sent != int64(text.Len()) {
		t.Errorf("after %+v, the second run gave %+v", p.Progress(), got)
	}
	r.want(text.String())
}

func TestMarksComeFromWorkersInPages(t *testing.T) {
	r := newRig(t, job.Settings{})
	paths := []string{r.write("a", "a"), r.write("b", "b"), r.write("c", "c")}
	r.publish(Config{}, paths...)
	worker, err := r.Conn.Subscribe(job.IntakeSubject(r.job.Name), func(msg *nats.Msg) {
		var request ledger.IntakeRequest
		err := json.Unmarshal(msg.Data, &request)
		page, readErr := ledger.ReadIntake(t.Context(), r.JS, r.job.Name, request)
		if len(page.Marks) > 1 {
			page.Marks, page.More = page.Marks[:1], true
		}
		if err := errors.Join(err, readErr, msg.Respond(record.Encode(page))); err != nil {
			t.Error(err)
		}
	})
	r.check(err)
	progress := r.publish(Config{}, paths...)
	if requests, _ := worker.Delivered(); progress.SkippedFiles != 3 || requests < 4 {
		t.Errorf("%+v after %d requests", progress, requests)
	}
}

func TestMissingJobAndServer(t *testing.T) {
	r := newRig(t, job.Settings{})
	if _, err := New(t.Context(), Config{Conn: r.Conn, Job: "other"}); !errors.Is(err, job.ErrNotFound) {
		t.Errorf("an unknown job gave %v", err)
	}
	p := r.publisher(Config{})
	impatient := r.publisher(Config{})
	impatient.config.Timeout = 100 * time.Millisecond
	r.check(r.JS.DeleteStream(t.Context(), r.job.LaneStream(0)))
	wantError(t, impatient.PublishReader(t.Context(), "text", strings.NewReader("a")), "stored nothing", "check that it runs")

	r.check(job.Delete(t.Context(), r.JS, r.job.Name))
	r.CreateJob(t, job.Settings{})
	wantError(t, p.PublishReader(t.Context(), "text", strings.NewReader("a")), "was deleted")
}

func TestAChunkInDoubtForAWeekIsNotSentAgain(t *testing.T) {
	r := newRig(t, job.Settings{})
	s := storer{js: r.JS, job: r.job, timeout: forever}
	doubt := time.Now().Add(-resendLimit - time.Hour)
	_, err := s.reach(t.Context(), &nats.Msg{Subject: r.job.ChunkSubject(0)}, &doubt)
	wantError(t, err, "a week")
	if stream.Transient(err) || len(r.messages(0)) > 0 {
		t.Errorf("the chunk was, or would be, sent: %v", err)
	}
}

func TestResolve(t *testing.T) {
	r := &rig{t: t, dir: t.TempDir()}
	r.check(os.Mkdir(r.path("sub"), 0o700))
	r.check(os.Symlink(r.dir, r.path("sub/loop")))
	a, b, odd := r.write("a.txt", "a"), r.write("sub/b.txt", "bb"), r.write("[x].log", "")
	r.write(".hidden.txt", "")
	inputs, err := Resolve([]string{r.dir, r.path("*.txt"), odd, "-"})
	r.check(err)
	if got, want := fmt.Sprint(inputs), fmt.Sprint([]Input{{odd, 0}, {a, 1}, {b, 2}, {a, 1}, {odd, 0}, {"-", -1}}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for path, want := range map[string]string{r.path("none"): "no such file", r.path("*.gz"): "matches", "hdfs://a/b": "hdfs dfs -cat"} {
		_, err := Resolve([]string{a, path})
		wantError(t, err, path, want)
	}
}

func TestOpen(t *testing.T) {
	r := &rig{t: t, dir: t.TempDir()}
	packed := gzipped(t, "caf\xe9")
	text, err := Open(Input{Path: r.write("a.gz", packed+packed[:12])}, "latin1")
	r.check(err)
	defer func() { _ = text.Close() }()
	got, err := io.ReadAll(text)
	wantError(t, err, "a.gz", "cut off")
	if string(got) != "café" {
		t.Errorf("read %q", got)
	}
}
