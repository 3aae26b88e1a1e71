package producer

import (
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/record"
)

// hashOf is never 0, which a mark reads as unknown.
func hashOf(text string) uint64 { return max(xxh3.HashString(text), 1) }

// family returns what a log's names have in common: app.log, app.log.2.gz and
// app-2026-01-31.log are of one family if they are in one directory.
func family(path string) string {
	dir, name := filepath.Split(path)
	if end := strings.IndexAny(name, ".0123456789"); end >= 0 {
		name = name[:end]
	}
	return dir + strings.TrimRight(name, "-_")
}

// A markBook holds what this machine has sent of its files.
type markBook struct {
	origin  uint64
	lanes   int
	workDir string

	mu    sync.Mutex
	marks map[record.SourceID]record.LaneMark
	// index finds sources by the Dir, Path or Inode that their marks have, or had.
	index map[uint64][]record.SourceID
	// owners holds the Inode of the file that continues a source. Two files that
	// began alike may end differently, so they cannot both continue it.
	owners map[record.SourceID]uint64
}

func newMarkBook(origin uint64, lanes int, marks []record.LaneMark) *markBook {
	b := &markBook{
		origin: origin, lanes: lanes,
		marks: map[record.SourceID]record.LaneMark{}, index: map[uint64][]record.SourceID{}, owners: map[record.SourceID]uint64{},
	}
	b.workDir, _ = os.Getwd() // without it, no relative path can be opened either
	for _, mark := range marks {
		b.put(mark)
	}
	return b
}

func (b *markBook) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(b.workDir, path)
}

// describe returns what a mark says of a file, but for its Sum.
func (b *markBook) describe(path string, id input.Identity) record.File {
	path = b.absolute(path)
	file := record.File{Origin: b.origin, Dir: hashOf("family " + family(path)), Path: hashOf(path)}
	switch inode := strconv.FormatUint(id.Inode, 16); {
	case !id.Birth.IsZero():
		file.Inode = hashOf(inode + " born " + strconv.FormatInt(id.Birth.UnixNano(), 16))
	case id.Inode != 0: // numbers are reused, so one alone is trusted only within a family
		file.Inode = hashOf(inode + " in " + family(path))
	}
	return file
}

func keys(file record.File) [3]uint64 { return [...]uint64{file.Dir, file.Path, file.Inode} }

// put records a mark, unless its source has a higher one.
func (b *markBook) put(mark record.LaneMark) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.marks[mark.Source]
	if mark.Offset < old.Offset {
		return
	}
	b.marks[mark.Source] = mark
	for i, key := range keys(mark.File) {
		if key != keys(old.File)[i] {
			b.index[key] = append(b.index[key], mark.Source)
		}
	}
}

// find returns the marks that have any of the given Dir, Path or Inode hashes.
func (b *markBook) find(hashes ...uint64) (marks []record.LaneMark) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range hashes {
		for _, id := range b.index[key] {
			if key != 0 {
				marks = append(marks, b.marks[id])
			}
		}
	}
	return marks
}

// claim reports whether file may continue a source, which no other file may from then on.
func (b *markBook) claim(id record.SourceID, file record.File) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	self := cmp.Or(file.Inode, file.Path)
	if owner, owned := b.owners[id]; owned {
		return owner == self
	}
	b.owners[id] = self
	return true
}

func (b *markBook) claimed(id record.SourceID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, owned := b.owners[id]
	return owned
}

// release lets another file continue a source.
func (b *markBook) release(id record.SourceID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.owners, id)
}

// begin returns a source for a file that continues none. Publishers that start
// on one file together arrive at the same id, so that the file counts once.
func (b *markBook) begin(file record.File) *source {
	b.mu.Lock()
	defer b.mu.Unlock()
	for generation := uint64(0); ; generation++ {
		seed := make([]byte, 0, 32)
		for _, field := range []uint64{file.Origin, file.Path, file.Inode, generation} {
			seed = binary.LittleEndian.AppendUint64(seed, field)
		}
		id := record.SourceID(xxh3.Hash128(seed).Bytes())
		if _, taken := b.marks[id]; !taken {
			return newSource(id, file, b.lanes)
		}
	}
}
