package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/words"
)

const (
	// maxReaders is how many inputs are read at once. Each holds two chunks for each lane.
	maxReaders = 8
	// maxSkipNotices is how many skipped files are named before the rest are summed up.
	maxSkipNotices = 5
)

// A run is one call of Publish, PublishReader or Follow.
type run struct {
	*Publisher
	out   *outbox
	marks *markBook // nil if nothing can be resumed
	// lenient makes it step over words and lines that are too long, rather than refuse them.
	lenient bool

	skipNotices, skippedBytes atomic.Int64
}

// start begins a run, whose writes last until writing ends. The caller must close its outbox.
func (p *Publisher) start(ctx, writing context.Context, resumable bool, timeout time.Duration) (*run, error) {
	r, lanes := &run{Publisher: p}, p.job.Lanes
	if resumable {
		j, marks, err := readIntake(ctx, p.js, p.job.Name, p.origin, timeout)
		if err != nil {
			return nil, err
		}
		if j.Incarnation != p.job.Incarnation {
			return nil, goneError(j)
		}
		lanes = j.Lanes
		r.marks = newMarkBook(p.origin, lanes, marks)
	}
	r.out = p.newOutbox(writing, lanes, timeout)
	return r, nil
}

// Publish returns once the server has stored the inputs. Of a file that was
// published from this machine before, it sends only what is missing; so after
// any error it is safe to publish the same files again.
func (p *Publisher) Publish(ctx context.Context, inputs []Input) error {
	hasFiles := false
	for _, in := range inputs {
		hasFiles = hasFiles || !in.isPipe()
	}
	r, err := p.start(ctx, ctx, hasFiles && !p.config.OneShot, p.config.Timeout)
	if err != nil {
		return err
	}
	queue := make(chan Input, len(inputs))
	for _, in := range inputs {
		queue <- in
	}
	close(queue)
	// An input's error stops the reading, but what was read is still stored.
	readers, reading := errgroup.WithContext(r.out.ctx)
	for range min(len(inputs), runtime.GOMAXPROCS(0), maxReaders) {
		readers.Go(func() error { return r.newReader().sendAll(reading, queue) })
	}
	err = readers.Wait()
	r.sumUpSkips()
	return cmp.Or(r.out.close(), err)
}

// PublishReader sends the text of r as it comes, and returns once the server has
// stored it all. It cannot be resumed. Messages call it name, whose extension
// says whether it is compressed. If ctx ends first, a Read of r may be left under way.
func (p *Publisher) PublishReader(ctx context.Context, name string, text io.Reader) error {
	r, err := p.start(ctx, ctx, false, p.config.Timeout)
	if err != nil {
		return err
	}
	err = r.newReader().sendPipe(r.out.ctx, name, text)
	return cmp.Or(r.out.close(), err)
}

func (in Input) isPipe() bool { return in.Size < 0 || in.Path == input.Stdin }

// A reader is one goroutine's share of a run.
type reader struct {
	*run
	batches  []batch
	splitter *words.Splitter
	// stream is the source of all that the reader sends and nobody can resume.
	stream *source
}

func (r *run) newReader() *reader {
	return &reader{run: r, batches: r.out.newBatches(), splitter: r.grammar.NewSplitter(), stream: newStream(len(r.out.lanes))}
}

func (r *reader) sendAll(ctx context.Context, queue <-chan Input) error {
	defer flushAll(r.batches)
	for ctx.Err() == nil {
		in, found := <-queue
		if !found {
			return nil
		}
		send := r.sendFile
		if in.isPipe() {
			send = r.sendNamedPipe
		}
		if err := send(ctx, in); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (r *reader) sendNamedPipe(ctx context.Context, in Input) error {
	if in.Path == input.Stdin {
		return r.sendPipe(ctx, in.name(), os.Stdin)
	}
	pipe := input.OpenPipe(in.Path)
	defer func() { _ = pipe.Close() }()
	return r.sendPipe(ctx, in.Path, pipe)
}

func (r *reader) sendPipe(ctx context.Context, name string, raw io.Reader) error {
	defer flushAll(r.batches)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pipe := input.NewPipe(ctx, input.Text(name, &meter{from: raw, total: &r.read}, r.encoding))
	f := feed{reader: r, name: name, source: r.stream, text: pipe, start: r.stream.Offset, backfill: r.config.Backfill && !r.lenient}
	for {
		if err := f.drain(ctx); !errors.Is(err, input.ErrCaughtUp) {
			return err
		}
		flushAll(r.batches)
		pipe.Wait()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

func (r *reader) sendFile(ctx context.Context, in Input) error {
	file, err := input.OpenRegular(in.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	raw := &meter{total: &r.read}
	open := func() io.Reader {
		raw.from, raw.offset = input.FromStart(ctx, file), 0
		return input.Text(in.Path, raw, r.encoding)
	}
	f := feed{reader: r, name: in.Path, source: r.stream, backfill: r.config.Backfill}
	if r.marks == nil {
		f.start = r.stream.Offset
	} else if f.source, f.text, err = r.locate(r.marks.describe(in.Path, input.Identify(file)), open); err != nil {
		return fmt.Errorf("%s: %w", in.Path, err)
	}
	if f.text == nil {
		f.text = open()
	}
	skipped := f.source.Offset - f.start
	f.resumed = skipped > 0
	r.skipped.Add(int64(skipped))
	if err := f.drain(ctx); err != nil {
		return err
	}
	if skipped > 0 {
		r.noteSkip(in.Path, skipped, !f.sentAny)
	}
	return nil
}

// locate returns a file's source and, if that was begun before, the text after its mark.
func (r *run) locate(file record.File, open func() io.Reader) (*source, io.Reader, error) {
	if r.config.Again {
		return newSource(newStream(1).Source, file, r.marks.lanes), nil, nil
	}
	s, text, err := resume(file, r.marks.find(file.Path, file.Inode), open, r.marks.claim)
	if s == nil {
		s = r.marks.begin(file)
	}
	return s, text, err
}

func (r *run) noteSkip(name string, size uint64, whole bool) {
	message := fmt.Sprintf("%s: skipped the first %s, published before", name, humanize.IBytes(size))
	if whole {
		r.skippedFiles.Add(1)
		message = name + ": skipped, published before; --again counts it again"
	}
	if r.skipNotices.Add(1) <= maxSkipNotices {
		r.notify(message)
	} else {
		r.skippedBytes.Add(int64(size))
	}
}

func (r *run) sumUpSkips() {
	if more := r.skipNotices.Swap(0) - maxSkipNotices; more > 0 {
		r.notify(fmt.Sprintf("skipped %s in %s more files, published before", humanize.IBytes(uint64(r.skippedBytes.Swap(0))), humanize.Comma(more)))
	}
}

// A meter adds to total how far an input has been read, however often that was.
type meter struct {
	from             io.Reader
	total            *atomic.Int64
	offset, furthest int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	if m.offset += int64(n); m.offset > m.furthest {
		m.total.Add(m.offset - m.furthest)
		m.furthest = m.offset
	}
	return n, err
}
