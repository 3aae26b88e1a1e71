// Package producer sends text to a jetcount job so that it is counted exactly once.
//
// A [Publisher] sends files and pipes, and follows files as they grow and
// rotate. A [Packer] does the same for messages on plain NATS subjects.
package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/words"
)

const defaultTimeout = time.Minute

// Config configures a Publisher.
type Config struct {
	Conn *nats.Conn
	Job  string // "default" if empty
	// Encoding names the encoding of text that has no BOM; UTF-8 if empty.
	Encoding string
	// Again makes Publish count files from their start, whatever was sent before.
	Again bool
	// Backfill adds the text to the totals but to no time window. For Follow,
	// that is the text which is there when it starts.
	Backfill bool
	// OneShot is for a server in this process and a job that nobody will publish
	// to again: nothing is compressed, and nothing can be resumed.
	OneShot bool
	// Origin names this machine, whose files are told from those of others; the host name if empty.
	Origin string
	// Timeout is how long the server may be unreachable; a minute if 0. Follow never gives up.
	Timeout time.Duration
	// Notify is told, one call at a time, what a user should know. Its messages
	// are single lines that hold file names as they are. It may be nil.
	Notify func(message string)
}

// An Input is a file or a pipe.
type Input struct {
	Path string // "-" is the standard input
	Size int64  // on disk; -1 if unknown
}

// Progress is what a Publisher has done so far.
type Progress struct {
	Read         int64 // bytes on disk, comparable with Input.Size
	Sent         int64 // bytes of text that the server has stored
	Skipped      int64 // bytes of text that it had before
	Files        int   // inputs read to their end, or being followed
	SkippedFiles int   // those of them that held nothing new
}

// Resolve expands directories and globs, and checks that every file can be read.
// No paths at all mean the standard input.
func Resolve(paths []string) ([]Input, error) {
	if len(paths) == 0 {
		paths = []string{input.Stdin}
	}
	var inputs []Input
	for _, pattern := range paths {
		if pattern == input.Stdin {
			inputs = append(inputs, Input{Path: input.Stdin, Size: -1})
			continue
		}
		if err := input.CheckLocal(pattern); err != nil {
			return nil, err
		}
		var unreadable error
		err := input.Walk(pattern, func(path string, info fs.FileInfo) {
			in := Input{Path: path, Size: -1}
			if info.Mode().IsRegular() {
				in.Size = info.Size()
			}
			inputs = append(inputs, in)
			unreadable = cmp.Or(unreadable, input.CheckReadable(path, info))
		})
		if err := cmp.Or(err, unreadable); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func (in Input) name() string {
	if in.Path == input.Stdin {
		return "standard input"
	}
	return in.Path
}

// Open returns an input's text, unpacked and decoded to UTF-8.
func Open(in Input, encoding string) (io.ReadCloser, error) {
	enc, err := input.ParseEncoding(encoding)
	if err != nil {
		return nil, err
	}
	raw := io.NopCloser(os.Stdin)
	if in.Path != input.Stdin {
		if raw, err = os.Open(in.Path); err != nil {
			return nil, input.Unreadable(in.Path, err)
		}
	}
	return &namedText{Closer: raw, name: in.name(), text: input.Text(in.Path, raw, enc)}, nil
}

// namedText puts an input's name in its errors.
type namedText struct {
	io.Closer
	name string
	text io.Reader
}

func (t *namedText) Read(p []byte) (int, error) {
	n, err := t.text.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s: %w", t.name, err)
	}
	return n, err
}

// A Publisher sends text to one job. Its methods may be called from any goroutine.
type Publisher struct {
	config   Config
	js       jetstream.JetStream
	job      *job.Job
	grammar  *words.Grammar
	encoding input.Encoding
	origin   uint64

	notifying                                sync.Mutex
	read, sent, skipped, files, skippedFiles atomic.Int64
}

// New returns a Publisher for a job that exists.
func New(ctx context.Context, config Config) (*Publisher, error) {
	config.Job = cmp.Or(config.Job, job.DefaultName)
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	p := &Publisher{config: config}
	var err error
	if p.encoding, err = input.ParseEncoding(config.Encoding); err != nil {
		return nil, err
	}
	if config.Origin == "" {
		if config.Origin, err = os.Hostname(); err != nil {
			return nil, fmt.Errorf("this machine has no name (%w); set one", err)
		}
	}
	p.origin = hashOf(config.Origin)
	if p.js, err = jetstream.New(config.Conn); err != nil {
		return nil, err
	}
	if p.job, _, err = readIntake(ctx, p.js, config.Job, 0, config.Timeout); err != nil {
		return nil, err
	}
	if p.grammar, err = p.job.Grammar(); err != nil {
		return nil, err
	}
	return p, nil
}

// Progress returns the sums over all calls so far.
func (p *Publisher) Progress() Progress {
	return Progress{
		Read: p.read.Load(), Sent: p.sent.Load(), Skipped: p.skipped.Load(),
		Files: int(p.files.Load()), SkippedFiles: int(p.skippedFiles.Load()),
	}
}

func (p *Publisher) notify(message string) {
	if p.config.Notify != nil {
		p.notifying.Lock()
		defer p.notifying.Unlock()
		p.config.Notify(message)
	}
}
