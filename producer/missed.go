package producer

import (
	"path/filepath"
	"slices"
	"strings"
)

// adoptMissed opens the files that had t's name only between two looks.
func (f *follower) adoptMissed(t *tail) {
	if !slices.ContainsFunc(f.tails, func(other *tail) bool { return other != t && other.path == t.path && other.named > 0 }) {
		return
	}
	for _, relative := range f.openRelatives(t.path) {
		if !f.wasMissed(relative, t) {
			relative.close()
		}
	}
}

// wasMissed reports whether a relative that continues no source once had current's
// name: it was made after a file that was followed under that name and before
// current, and is no copy. When in doubt it says no, rather than count a file twice.
func (f *follower) wasMissed(relative, current *tail) bool {
	name, born := filepath.Base(current.path), relative.identity.Birth
	suffix, extended := strings.CutPrefix(filepath.Base(relative.file.Name()), name)
	numbered := extended && strings.ContainsAny(suffix, "0123456789")
	if !numbered || relative.archive || born.IsZero() || born.After(current.identity.Birth) || !f.descends(relative, current) {
		return false
	}
	relative.readHead()
	follows := false
	for _, other := range f.tails {
		if other == relative || other.closed || other.feed == nil && other.named == 0 || !f.descends(other, current) {
			continue
		}
		if resembles(relative.head, other.head) {
			return false
		}
		followed := other.feed != nil || f.scans > 1 && other.path == current.path
		hadName := other != current && strings.HasPrefix(filepath.Base(other.file.Name()), name)
		follows = follows || followed && hadName && !other.info.ModTime().After(born)
	}
	return follows
}
