package producer

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetcount/jetcount/internal/record"
)

func (f *follower) describe(t *tail) record.File { return f.marks.describe(t.path, t.identity) }

// origins returns the families that a file may have been rotated from: its own,
// and that of its name one directory up, as with logrotate's olddir.
func (f *follower) origins(t *tail) []uint64 {
	dir, name := filepath.Split(f.marks.absolute(t.path))
	return []uint64{f.describe(t).Dir, f.marks.describe(filepath.Join(dir, "..", name), t.identity).Dir}
}

// descends reports whether a file has a name that original's rotation could give.
func (f *follower) descends(t, original *tail) bool {
	return slices.Contains(f.origins(t), f.describe(original).Dir)
}

// resume attaches a file that has no feed to a candidate, if it begins with the
// very text that was sent. It reports whether it could read enough to tell.
func (f *follower) resume(t *tail, candidates []record.LaneMark) (decided bool) {
	if t.feed != nil {
		return true
	}
	accept := f.marks.claim
	if t.archive && t.named > 0 {
		// The file that was packed may still be open. Both then send the same bytes under the same offsets.
		accept = func(id record.SourceID, file record.File) bool {
			f.marks.claim(id, file)
			return true
		}
	}
	s, text, err := resume(f.describe(t), candidates, func() io.Reader { return t.rewind(f.ctx) }, accept)
	if err != nil && f.ctx.Err() == nil {
		f.complain(fmt.Errorf("%s: %w", t.file.Name(), err))
	}
	if s != nil {
		f.attach(t, s, text)
	}
	return err == nil
}

func (f *follower) begin(t *tail) {
	file := f.describe(t)
	s := f.marks.begin(file)
	f.marks.claim(s.Source, file)
	f.attach(t, s, t.rewind(f.ctx))
}

// recognize gives a file its feed, unless it is too soon to tell what it is.
func (f *follower) recognize(t *tail) {
	if t.look(); !t.unread {
		return
	}
	if t.readHead(); len(t.head) == 0 && !t.archive {
		t.unread, t.emptied = false, true
		return
	}
	if f.mayBeCopy(t) {
		return
	}
	var candidates []record.LaneMark
	switch file := f.describe(t); {
	case t.archive:
		candidates = f.marks.find(append(f.origins(t), file.Inode)...)
	case !t.emptied:
		candidates = f.marks.find(file.Inode)
	}
	if !f.resume(t, candidates) {
		t.unread = false // until it changes
	} else if t.feed == nil {
		f.begin(t)
	}
}

// mayBeCopy reports whether a file may be a step in the rotation of another.
func (f *follower) mayBeCopy(t *tail) bool {
	fresh := time.Since(t.changed) < f.graces.copy && time.Since(t.appeared) < f.graces.writer
	if !fresh && !t.archive {
		return false
	}
	return fresh && t.archive || slices.ContainsFunc(f.tails, func(other *tail) bool {
		if other == t || other.closed || other.archive || !resembles(t.head, other.head) || !f.descends(t, other) {
			return false
		}
		if t.archive { // its original's mark must first reach the end
			return other.unread
		}
		return other.feed != nil && other.file.Name() != t.path // or else t is its successor
	})
}

// recoverFromCopy deals with a truncation. What the file held and was not yet
// read is taken from its copy, if there is one; and the file starts afresh.
func (f *follower) recoverFromCopy(t *tail) {
	opened := f.openRelatives(t.path)
	heir := f.bestCopy(t, opened)
	sent := t.feed.source.LaneMark
	f.marks.release(sent.Source)
	if heir != nil {
		heir.history = t.history
		if sent.Offset == 0 {
			f.begin(heir)
		}
		f.resume(heir, []record.LaneMark{sent})
	}
	if heir == nil || heir.feed == nil {
		f.finishLine(t)
	}
	if heir != nil && heir.feed == nil {
		f.markAsSent(heir, sent.Offset)
	}
	for _, relative := range opened {
		if relative.feed == nil {
			relative.close()
		}
	}
	t.feed, t.emptied, t.history, t.appeared = nil, true, 0, time.Time{}
}

func (f *follower) bestCopy(t *tail, relatives []*tail) (best *tail) {
	for _, other := range f.tails {
		if other.feed != nil || other.closed || other.named > 0 && !f.descends(other, t) || other.named == 0 && !slices.Contains(relatives, other) {
			continue
		}
		other.look()
		if other.info.ModTime().Before(t.attached) || best != nil && betterCopy(best, other) {
			continue
		}
		if other.readHead(); resembles(t.head, other.head) {
			best = other
		}
	}
	return best
}

// betterCopy prefers the newer file; but a plain one to any archive, which may be that file half packed.
func betterCopy(a, b *tail) bool {
	if a.archive != b.archive {
		return b.archive
	}
	return a.info.ModTime().After(b.info.ModTime())
}

// markAsSent gives a mark to a copy that is shorter than what was sent of its
// original, which was written to between the copy and the truncation.
func (f *follower) markAsSent(short *tail, sent uint64) {
	s, text := f.marks.begin(f.describe(short)), short.rewind(f.ctx)
	if longer, err := s.passUntil(sent, text, make([]byte, verifyBuffer)); longer || err != nil {
		return
	}
	f.marks.claim(s.Source, s.File)
	f.attach(short, s, text)
	short.feed.batch().room(0, false)
	short.feed.batch().add(record.Segment{End: s.Mark}, 0)
}

// openRelatives opens the files of a path's family that are not open yet. They
// go by that path, so that their marks are found by a follower of it.
func (f *follower) openRelatives(path string) (opened []*tail) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	for _, relative := range listFamily(filepath.Dir(target), family(filepath.Base(target)), 1) {
		t, err := openTail(relative, f.encoding)
		if err != nil {
			continue // it may well be none of this user's business
		}
		if f.holder(t.info) != nil {
			t.close()
			continue
		}
		t.path = path
		f.tails, opened = append(f.tails, t), append(opened, t)
	}
	return opened
}

// listFamily returns a family's files in a directory, and in those up to depth levels below it.
func listFamily(dir, kin string, depth int) (paths []string) {
	entries, _ := os.ReadDir(dir) // a directory that cannot be listed shows no relatives
	for _, entry := range entries {
		switch {
		case entry.Type().IsRegular() && family(entry.Name()) == kin:
			paths = append(paths, filepath.Join(dir, entry.Name()))
		case entry.IsDir() && depth > 0:
			paths = append(paths, listFamily(filepath.Join(dir, entry.Name()), kin, depth-1)...)
		}
	}
	return paths
}
