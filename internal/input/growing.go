package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
)

// witnessSize is how many of the bytes before its offset a Growing checks at each read.
const witnessSize = 4 << 10

// ErrTruncated means that a file no longer holds what was read from it.
var ErrTruncated = errors.New("the file was truncated")

// Growing reads a regular file that is being written. It returns ErrCaughtUp at
// the end, and ErrTruncated rather than any byte that was written after a
// truncation, even if the file has grown past the old offset since.
type Growing struct {
	Offset int64
	Limit  int64 // if not 0, the offset at which to return ErrCaughtUp

	ctx              context.Context
	file             *os.File
	witness, scratch []byte
}

// NewGrowing reads a file from its start until ctx ends.
func NewGrowing(ctx context.Context, file *os.File) *Growing { return &Growing{ctx: ctx, file: file} }

func (g *Growing) Read(p []byte) (int, error) {
	if err := context.Cause(g.ctx); err != nil {
		return 0, err
	}
	if g.Limit > 0 {
		p = p[:min(int64(len(p)), max(g.Limit-g.Offset, 0))]
	}
	n, err := g.file.ReadAt(p, g.Offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	// Checked after the read, the witness proves that no truncation came before it.
	if err := g.checkWitness(); err != nil {
		return 0, err
	}
	g.Offset += int64(n)
	added := p[max(n-witnessSize, 0):n]
	kept := g.witness[max(len(g.witness)+len(added)-witnessSize, 0):]
	g.witness = append(g.witness[:copy(g.witness, kept)], added...)
	if n == 0 || err != nil {
		return n, ErrCaughtUp
	}
	return n, nil
}

func (g *Growing) checkWitness() error {
	g.scratch = append(g.scratch[:0], g.witness...)
	_, err := g.file.ReadAt(g.scratch, g.Offset-int64(len(g.witness)))
	if errors.Is(err, io.EOF) || err == nil && !bytes.Equal(g.scratch, g.witness) {
		return ErrTruncated
	}
	return err
}
