package input

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// OpenRegular opens a regular file. O_NONBLOCK means nothing to one, and spares
// the four system calls with which the os package would set and clear it.
func OpenRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, Unreadable(path, err)
	}
	return file, nil
}

// An Identity tells a file from every other, whatever it is renamed to.
// What the system does not tell is zero.
type Identity struct {
	Inode uint64
	Birth time.Time
}

// FromStart reads a regular file from its start until ctx ends, whatever else reads it.
func FromStart(ctx context.Context, file *os.File) io.Reader {
	var offset int64
	ended := false
	return readerFunc(func(p []byte) (int, error) {
		if ended {
			return 0, io.EOF
		}
		n, err := file.ReadAt(p, offset)
		offset += int64(n)
		ended = errors.Is(err, io.EOF)
		// A file that one read takes whole is never interrupted.
		if err == nil {
			err = context.Cause(ctx)
		}
		return n, err
	})
}

// OpenPipe returns a named pipe or a device. It is opened by the first Read, since that waits for a writer.
func OpenPipe(path string) io.ReadCloser {
	pipe := &namedPipe{}
	pipe.open = sync.OnceValues(func() (*os.File, error) {
		file, err := os.Open(path)
		pipe.file.Store(file)
		return file, err
	})
	return pipe
}

type namedPipe struct {
	open func() (*os.File, error)
	file atomic.Pointer[os.File]
}

func (n *namedPipe) Read(p []byte) (int, error) {
	file, err := n.open()
	if err != nil {
		return 0, err
	}
	return file.Read(p)
}

func (n *namedPipe) Close() error { return n.file.Load().Close() }
