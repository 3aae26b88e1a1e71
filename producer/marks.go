package producer

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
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
func family(absolute string) string {
	dir, name := filepath.Split(absolute)
	if end := strings.IndexAny(name, ".0123456789"); end >= 0 {
		name = name[:end]
	}
	return dir + strings.TrimRight(name, "-_")
}

// A source is a mark that moves as text is sent.
type source struct {
	record.LaneMark
	sum  *xxh3.Hasher // of the text before the mark; nil unless it is a file's
	last byte         // the byte before the mark
}

// newStream returns a source that nobody can resume.
func newStream(lanes int) *source {
	var id record.SourceID
	_, _ = rand.Read(id[:]) // never fails
	return newSource(id, record.File{}, lanes)
}

func newSource(id record.SourceID, file record.File, lanes int) *source {
	s := &source{}
	s.Source, s.File = id, file
	s.Lane = int(binary.LittleEndian.Uint32(id[:]) >> 1 % uint32(lanes))
	if file != (record.File{}) {
		s.sum = xxh3.New()
	}
	return s
}

// pass moves the mark over text.
func (s *source) pass(text []byte) {
	if len(text) == 0 {
		return
	}
	s.Offset += uint64(len(text))
	s.last = text[len(text)-1]
	if s.sum != nil {
		_, _ = s.sum.Write(text) // never fails
		s.File.Sum = s.sum.Sum64()
	}
}

// passUntil reads text up to an offset, and reports whether there was that much.
func (s *source) passUntil(offset uint64, text io.Reader, buffer []byte) (bool, error) {
	for s.Offset < offset {
		n, err := text.Read(buffer[:min(uint64(len(buffer)), offset-s.Offset)])
		s.pass(buffer[:n])
		if errors.Is(err, io.EOF) || errors.Is(err, input.ErrCaughtUp) {
			break
		}
		if err != nil {
			return false, err
		}
	}
	return s.Offset == offset, nil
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

// verifyBuffer is the step in which text is read to compare it with a mark.
const verifyBuffer = 128 << 10

// resume finds the longest of the candidates that a file begins with and that
// accept allows. It returns that source, and the text after it; or nil if there
// is none. Each call of open must return the file's text from its start.
func resume(file record.File, candidates []record.LaneMark, open func() io.Reader, accept func(record.SourceID, record.File) bool) (*source, io.Reader, error) {
	if len(candidates) == 0 {
		return nil, nil, nil
	}
	// Among equals, the file's own mark sorts last, and so wins.
	kinship := func(m record.LaneMark) (n int) {
		for i, key := range keys(m.File) {
			if key == keys(file)[i] {
				n += i
			}
		}
		return n
	}
	slices.SortFunc(candidates, func(a, b record.LaneMark) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(kinship(a), kinship(b)))
	})
	buffer := make([]byte, min(verifyBuffer, candidates[len(candidates)-1].Offset))
	s, text := newSource(record.SourceID{}, file, 1), open()
	var matches []record.LaneMark
	for _, candidate := range candidates {
		reached, err := s.passUntil(candidate.Offset, text, buffer)
		if err != nil {
			return nil, nil, err
		}
		if !reached {
			break
		}
		if s.Offset > 0 && s.File.Sum == candidate.File.Sum {
			matches = append(matches, candidate)
		}
	}
	for _, match := range slices.Backward(matches) {
		if !accept(match.Source, file) {
			continue
		}
		if s.Offset > match.Offset {
			s, text = newSource(record.SourceID{}, file, 1), open()
			if _, err := s.passUntil(match.Offset, text, buffer); err != nil || s.File.Sum != match.File.Sum {
				return nil, nil, cmp.Or(err, errRewritten)
			}
		}
		s.Source, s.Lane = match.Source, match.Lane
		return s, text, nil
	}
	return nil, nil, nil
}

var errRewritten = errors.New("the file was rewritten while it was being read; run this again")
