package producer

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/record"
)

// pickUp carries on from the marks of an earlier run, with the files that the
// first scan found and those that they were rotated to in the meantime.
func (f *follower) pickUp() {
	named := slices.Clone(f.tails)
	former, rotated := f.findFormer()
	for _, t := range f.tails {
		t.appeared = time.Time{}
		t.readHead()
		if f.config.Backfill || t.isOld() {
			t.history = t.info.Size()
		}
	}
	// Files have the first claim on their own marks, since a successor may begin with the same lines.
	for _, t := range named {
		if !f.standsBesideOriginal(t) {
			f.resume(t, f.marks.find(f.describe(t).Inode))
		}
	}
	for _, t := range rotated {
		file := f.describe(t)
		f.resume(t, slices.DeleteFunc(slices.Clone(former[file.Dir]), func(m record.LaneMark) bool { return m.File.Inode != file.Inode }))
	}
	for _, t := range named {
		if origins := f.origins(t); t.archive {
			f.resume(t, f.marks.find(origins...))
		} else if t.feed == nil {
			t.emptied = f.resume(t, f.withoutPredecessors(f.describe(t), slices.Concat(former[origins[0]], former[origins[1]])))
		}
	}
	for _, t := range rotated {
		f.resume(t, slices.Clone(former[f.describe(t).Dir]))
	}
	for _, t := range rotated {
		if t.feed == nil && !slices.ContainsFunc(named, func(current *tail) bool { return f.wasMissed(t, current) }) {
			t.close()
		}
	}
	f.announce(named)
}

// standsBesideOriginal reports whether t is an archive whose plain file is followed
// too. That one must claim their mark first, since only an archive can share one.
func (f *follower) standsBesideOriginal(t *tail) bool {
	return t.archive && f.byPath[strings.TrimSuffix(t.path, filepath.Ext(t.path))] != nil
}

// withoutPredecessors leaves out the marks of a file's own path if one of them
// lives on in another file: this one then came by rotation, and is no restored original.
func (f *follower) withoutPredecessors(file record.File, marks []record.LaneMark) []record.LaneMark {
	samePath := func(m record.LaneMark) bool { return m.File.Path == file.Path }
	if slices.ContainsFunc(marks, func(m record.LaneMark) bool { return samePath(m) && f.marks.claimed(m.Source) }) {
		return slices.DeleteFunc(marks, samePath)
	}
	return marks
}

// findFormer returns, by family, the marks of the names that are followed; and
// opens the other files of those families, which may hold the text that went on from them.
func (f *follower) findFormer() (former map[uint64][]record.LaneMark, rotated []*tail) {
	paths := slices.Clone(f.patterns) // a file may be missing just now
	for _, t := range f.tails {
		paths = append(paths, t.path)
	}
	slices.Sort(paths)
	former = map[uint64][]record.LaneMark{}
	for _, path := range slices.Compact(paths) {
		file := f.marks.describe(path, input.Identity{})
		marks := f.marks.find(file.Path)
		if len(marks) > 0 && len(former[file.Dir]) == 0 {
			rotated = append(rotated, f.openRelatives(path)...)
		}
		former[file.Dir] = append(former[file.Dir], marks...)
	}
	return former, rotated
}

// announce says what is skipped, and what is history.
func (f *follower) announce(named []*tail) {
	var old []string
	for _, t := range named {
		if t.history > 0 && (t.feed == nil || !t.archive && t.raw.Offset < t.history) {
			old = append(old, t.path)
		}
		if t.feed != nil {
			f.skipped.Add(int64(t.feed.source.Offset))
			f.noteSkip(t.path, t.feed.source.Offset, false)
		}
	}
	f.sumUpSkips()
	if len(old) == 0 || f.config.Backfill {
		return
	}
	which := old[0]
	if len(old) > 1 {
		which = fmt.Sprintf("%s and %d more", which, len(old)-1)
	}
	f.notify(which + ": older than five minutes, so the text already there is backfill, which counts in the totals but in no time window")
}
