package producer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	// pollInterval is how often a follower looks at its patterns and its files.
	pollInterval = 100 * time.Millisecond
	// congestionPause is how long it waits for the lanes to take more.
	congestionPause = 2 * time.Millisecond
	// historyAge is the age from which a file's text is taken to predate the follower.
	historyAge = 5 * time.Minute
	// followDrain is how long a follower that is stopping waits for the server.
	followDrain = 3 * time.Second
)

// graces are how long a follower gives other programs to finish what they do.
type graces struct {
	// copy is the time between a file's copy and its truncation.
	copy time.Duration
	// line is the silence after which a rotated or deleted file's last line counts without an end.
	line time.Duration
	// writer is the silence after which such a file is closed.
	writer time.Duration
}

var defaultGraces = graces{copy: 5 * time.Second, line: 5 * time.Second, writer: time.Minute}

// Follow sends the files that the patterns name, now or later, and the lines that
// are added to them, each once, through rotations and restarts. It returns nil
// when ctx ends, or when all the patterns are pipes and those have ended.
func (p *Publisher) Follow(ctx context.Context, patterns []string) error {
	if p.config.Again {
		return errors.New("--again and --follow do not go together; publish with --again first, then follow")
	}
	pipes, patterns, err := splitPatterns(patterns)
	if err != nil {
		return err
	}
	// The writes outlast ctx, for the sake of what was read from pipes.
	writing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() {
		stream.Sleep(writing, followDrain)
		abandon()
	})()
	r, err := p.start(ctx, writing, len(patterns) > 0, forever)
	if err != nil {
		return unlessEnded(ctx, err)
	}
	r.lenient = true
	reading, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(r.out.ctx, stop)()
	readers, reading := errgroup.WithContext(reading)
	for _, in := range pipes {
		readers.Go(func() error { return r.newReader().sendNamedPipe(reading, in) })
	}
	if len(patterns) > 0 {
		readers.Go(r.newFollower(reading, patterns).follow)
	}
	err = readers.Wait()
	return unlessEnded(ctx, cmp.Or(r.out.close(), err))
}

func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func splitPatterns(patterns []string) (pipes []Input, files []string, err error) {
	if len(patterns) == 0 {
		patterns = []string{input.Stdin}
	}
	for _, pattern := range patterns {
		if err := input.CheckLocal(pattern); err != nil {
			return nil, nil, err
		}
		if info, err := os.Stat(pattern); pattern == input.Stdin || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			pipes = append(pipes, Input{Path: pattern, Size: -1})
		} else {
			files = append(files, pattern)
		}
	}
	return pipes, files, nil
}

// A follower polls files. It holds each one open, so that it can finish one that is renamed or deleted.
type follower struct {
	*reader
	ctx      context.Context
	graces   graces
	patterns []string

	tails  []*tail
	byPath map[string]*tail // as of the last scan
	// complaints holds the scan in which each problem was last seen, so that it is told once.
	complaints map[string]int
	scans      int
	scanned    time.Time
}

func (r *run) newFollower(ctx context.Context, patterns []string) *follower {
	return &follower{reader: r.newReader(), ctx: ctx, graces: defaultGraces, patterns: patterns, complaints: map[string]int{}}
}

func (f *follower) close() {
	flushAll(f.batches)
	for _, t := range f.tails {
		t.close()
	}
}

func (f *follower) follow() error {
	defer f.close()
	f.scan()
	f.pickUp()
	for f.ctx.Err() == nil {
		more, rest := f.round(), time.Until(f.scanned.Add(pollInterval))
		if more && rest > 0 {
			continue
		}
		flushAll(f.batches)
		stream.Sleep(f.ctx, rest)
		f.scan()
	}
	return nil
}

// round gives each file a turn, and reports whether any has more to read at once.
func (f *follower) round() (more bool) {
	for _, t := range f.tails {
		if t.feed != nil && f.awaitRoom() {
			more = f.turn(t) || more
		}
	}
	// New files come last, since one may be the copy of a file that was just found truncated.
	for _, t := range f.tails {
		if t.feed == nil && !t.closed && f.awaitRoom() {
			f.recognize(t)
			more = more || t.feed != nil
		}
	}
	for _, t := range f.tails {
		f.retireIfIdle(t)
	}
	f.tails = slices.DeleteFunc(f.tails, func(t *tail) bool { return t.closed })
	return more
}

// awaitRoom goes on opening new files while the server takes nothing, so that no rotation is missed meanwhile.
func (f *follower) awaitRoom() bool {
	for f.out.congested() && stream.Sleep(f.ctx, congestionPause) {
		if time.Since(f.scanned) >= pollInterval {
			f.scan()
		}
	}
	return f.ctx.Err() == nil
}

// scan opens the new files that the patterns name, and notes which of the old ones they still do.
func (f *follower) scan() {
	f.scans++
	byPath := make(map[string]*tail, len(f.byPath))
	for _, pattern := range f.patterns {
		err := input.Walk(pattern, func(path string, info fs.FileInfo) {
			if t := f.tailFor(path, info); t != nil {
				byPath[path] = t
				if t.named != f.scans {
					t.path, t.named = path, f.scans
				}
			}
		})
		switch missing := errors.Is(err, input.ErrNoMatch); {
		case missing && f.scans == 1:
			f.notify(pattern + ": no such file yet; waiting for one")
		case err != nil && !missing:
			f.complain(err)
		}
	}
	maps.DeleteFunc(f.complaints, func(_ string, scan int) bool { return scan < f.scans-1 })
	f.byPath, f.scanned = byPath, time.Now()
}

// tailFor returns the tail that holds a file, or a new one; or nil if it cannot be opened.
func (f *follower) tailFor(path string, info fs.FileInfo) *tail {
	if t := f.byPath[path]; t != nil && t.holds(info) {
		return t
	}
	if t := f.holder(info); t != nil || !info.Mode().IsRegular() {
		return t
	}
	t, err := openTail(path, f.encoding)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			f.complain(err)
		}
		return nil
	}
	// The name may have gone to another file since info was read.
	if held := f.holder(t.info); held != nil {
		t.close()
		return held
	}
	f.tails = append(f.tails, t)
	if f.scans > 1 {
		f.adoptMissed(t)
	}
	return t
}

func (f *follower) holder(info fs.FileInfo) *tail {
	for _, t := range f.tails {
		if t.holds(info) {
			return t
		}
	}
	return nil
}

func (f *follower) complain(err error) {
	if _, told := f.complaints[err.Error()]; !told {
		f.notify(err.Error())
	}
	f.complaints[err.Error()] = f.scans
}

// retireIfIdle lets go of a file that no pattern names any more, once its writer has fallen silent.
func (f *follower) retireIfIdle(t *tail) {
	if t.named == f.scans || t.closed || t.unread {
		t.active = time.Now()
		return
	}
	idle := min(time.Since(t.active), time.Since(t.changed))
	if t.feed != nil && idle > f.graces.line {
		f.finishLine(t)
	}
	if idle > f.graces.writer {
		f.detach(t)
		t.close()
	}
}
