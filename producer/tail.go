package producer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/jetcount/jetcount/internal/input"
)

// headSize is how much of a file's start tells it from others, and shows a copy of it.
const headSize = 1 << 10

// A tail is a file that a follower holds open.
type tail struct {
	file     *os.File
	identity input.Identity
	encoding input.Encoding
	archive  bool
	path     string // the last name by which a pattern knew it
	named    int    // the last scan in which one did
	closed   bool

	info    fs.FileInfo // as of the last look
	changed time.Time   // when a look last found it different
	unread  bool        // it may hold text that has not been read
	active  time.Time   // when it was last named, or had text to read
	// appeared is when it turned up; zero if it cannot be a copy in the making.
	appeared time.Time
	// emptied means that whatever marks it has are about text that is gone.
	emptied bool
	// history is how many of its bytes on disk go to no time window.
	history int64
	head    []byte // its first text

	// feed is nil until it is known which source the file continues.
	feed *feed
	raw  *input.Growing // nil for an archive
	// attached is the file's time of modification when it got its feed.
	attached time.Time
}

func openTail(path string, encoding input.Encoding) (*tail, error) {
	file, err := input.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	t := &tail{
		file: file, identity: input.Identify(file), encoding: encoding, archive: input.IsArchive(path), path: path,
		changed: now, unread: true, active: now, appeared: now,
	}
	if t.info, err = file.Stat(); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *tail) close() {
	_ = t.file.Close() // nothing was written
	t.closed = true
}

func (t *tail) holds(info fs.FileInfo) bool { return !t.closed && os.SameFile(t.info, info) }

// look sets unread if the file has changed.
func (t *tail) look() {
	info, err := t.file.Stat()
	if err == nil && (info.Size() != t.info.Size() || !info.ModTime().Equal(t.info.ModTime())) {
		t.info, t.changed, t.unread = info, time.Now(), true
	}
}

// text returns a new reader of the file's text, from its start.
func (t *tail) text(ctx context.Context) (io.Reader, *input.Growing) {
	if t.archive {
		return input.Text(t.file.Name(), input.FromStart(ctx, t.file), t.encoding), nil
	}
	raw := input.NewGrowing(ctx, t.file)
	return input.Text(t.file.Name(), raw, t.encoding), raw
}

// rewind returns the text for the file's feed.
func (t *tail) rewind(ctx context.Context) (text io.Reader) {
	text, t.raw = t.text(ctx)
	return text
}

// readHead reports whether the file still begins as it did.
func (t *tail) readHead() (same bool) {
	text, _ := t.text(context.Background())
	head := make([]byte, headSize)
	n, err := io.ReadFull(text, head)
	if err != nil && !t.archive && !errors.Is(err, input.ErrCaughtUp) {
		return true // the feed will meet the same error
	}
	same = bytes.HasPrefix(head[:n], t.head)
	if same || t.feed == nil {
		t.head = head[:n]
	}
	return same
}

// resembles reports whether one of two heads could be a copy of the other.
func resembles(a, b []byte) bool {
	n := min(len(a), len(b))
	return n > 0 && bytes.Equal(a[:n], b[:n])
}

// isOld reports whether the file's text may well be older than historyAge.
func (t *tail) isOld() bool {
	born := t.identity.Birth
	if born.IsZero() || t.info.ModTime().Before(born) {
		born = t.info.ModTime()
	}
	return time.Since(born) > historyAge
}

// turn gives a file one step, and reports whether it has more at once.
func (f *follower) turn(t *tail) (more bool) {
	if t.look(); !t.unread {
		return false
	}
	err := input.ErrTruncated
	if t.archive || t.readHead() {
		err = f.step(t)
	}
	switch {
	case err == nil:
		return true
	case errors.Is(err, input.ErrTruncated):
		f.recoverFromCopy(t)
		return true
	case errors.Is(err, input.ErrCaughtUp):
		t.unread, t.history = t.history > 0, 0
		return t.unread
	case !errors.Is(err, io.EOF) && f.ctx.Err() == nil:
		f.complain(err)
	}
	// An archive cannot be read on from its end. If it changes, it is recognized anew.
	if t.archive {
		f.detach(t)
		t.unread, t.history = !t.info.ModTime().Equal(t.attached), 0
	}
	return false
}

func (f *follower) step(t *tail) error {
	t.feed.backfill = t.history > 0
	if !t.archive {
		t.raw.Limit = t.history
		before := t.raw.Offset
		defer func() { f.read.Add(t.raw.Offset - before) }()
	}
	if t.named == f.scans && t.path != t.feed.name {
		f.rename(t)
	}
	defer func() { f.marks.put(t.feed.source.LaneMark) }()
	return t.feed.step()
}

// rename puts a file's new name in its marks.
func (f *follower) rename(t *tail) {
	file := f.marks.describe(t.path, t.identity)
	file.Sum = t.feed.source.File.Sum
	t.feed.name, t.feed.source.File = t.path, file
}

// attach makes a file continue a source, with the text after its mark.
func (f *follower) attach(t *tail, s *source, text io.Reader) {
	t.feed = &feed{reader: f.reader, name: t.path, source: s, text: text, resumed: s.Offset > 0, inHole: s.Offset == 0}
	t.unread, t.attached = true, t.info.ModTime()
	f.marks.put(s.LaneMark)
	f.files.Add(1)
}

// finishLine counts a last line that has no end. Should the end still come, it is stepped over.
func (f *follower) finishLine(t *tail) {
	if len(t.feed.carry) > 0 {
		t.feed.finish()
		t.feed.resumed = true
		f.marks.put(t.feed.source.LaneMark)
	}
}

// detach lets another file continue what this one was sending.
func (f *follower) detach(t *tail) {
	if t.feed != nil {
		f.marks.release(t.feed.source.Source)
		t.feed = nil
	}
}
