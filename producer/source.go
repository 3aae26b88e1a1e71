package producer

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/record"
)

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
