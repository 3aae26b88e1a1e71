package input

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const archiveBuffer = 64 << 10

// An unpacker returns the content of a compressed stream.
type unpacker func(*bufio.Reader) (io.Reader, error)

var unpackers = map[string]unpacker{
	".gz": openGzip, ".gzip": openGzip, ".zst": openZstd, ".zstd": openZstd, ".xz": openXZ,
	".bz2": func(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
}

func openGzip(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) }

// openZstd starts no goroutine, so the decoder needs no closing.
func openZstd(r *bufio.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
}

// openXZ checks for the footer, since the decoder takes a stream that stops between blocks for whole.
func openXZ(r *bufio.Reader) (io.Reader, error) {
	end := &lastBytes{from: r}
	content, err := xz.NewReader(bufio.NewReader(end))
	return readerFunc(func(p []byte) (int, error) {
		n, err := content.Read(p)
		if errors.Is(err, io.EOF) && string(end.last[:]) != "YZ" {
			err = io.ErrUnexpectedEOF
		}
		return n, err
	}), err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// lastBytes remembers the last two bytes read that are not padding.
type lastBytes struct {
	from io.Reader
	last [2]byte
}

func (l *lastBytes) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	for _, b := range p[:n] {
		if b != 0 {
			l.last = [2]byte{l.last[1], b}
		}
	}
	return n, err
}

func unpackerFor(name string) unpacker { return unpackers[strings.ToLower(filepath.Ext(name))] }

// IsArchive reports whether a file of this name is compressed.
func IsArchive(name string) bool { return unpackerFor(name) != nil }

// An archive reads its header at the first Read, so that all its faults are errors of Read.
type archive struct {
	raw     io.Reader
	unpack  unpacker
	content io.Reader
}

func (a *archive) Read(p []byte) (int, error) {
	if a.content == nil {
		buffered := bufio.NewReaderSize(a.raw, archiveBuffer)
		if _, err := buffered.Peek(1); err != nil {
			return 0, damaged(err)
		}
		content, err := a.unpack(buffered)
		if err != nil {
			return 0, damaged(err)
		}
		a.content = content
	}
	n, err := a.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

// damaged never wraps io.EOF, which would pass for the end of the text.
func damaged(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the archive is cut off; fetch it again, or wait until it is written")
	}
	return fmt.Errorf("the archive cannot be unpacked (%w); fetch it again, or rename it if it is not compressed", err)
}
