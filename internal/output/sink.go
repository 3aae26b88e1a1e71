package output

import (
	"io"
	"sync"
)

// sinkSize makes system calls rare. More would only fall out of the processor's cache.
const sinkSize = 512 << 10

// A sink writes one buffer in the background while its owner appends to the other.
type sink struct {
	out           io.Writer
	size          int
	buffer, spare []byte
	writing       sync.WaitGroup
	err           error // of the background write
}

// spill starts writing the buffer if it is full. The error is an earlier write's.
func (s *sink) spill() error {
	if len(s.buffer) < s.size {
		return nil
	}
	return s.swap()
}

func (s *sink) swap() error {
	if s.writing.Wait(); s.err != nil {
		return s.err
	}
	full := s.buffer
	s.buffer, s.spare = s.spare[:0], full
	s.writing.Go(func() { _, s.err = s.out.Write(full) })
	return nil
}

// close writes the rest, and returns once nothing is being written.
func (s *sink) close() error {
	if s.writing.Wait(); s.err == nil && len(s.buffer) > 0 {
		_, s.err = s.out.Write(s.buffer)
	}
	return s.err
}
