package producer

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/kernel"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/stream"
	"github.com/jetcount/jetcount/internal/words"
)

// A rig is a job on a server without workers, and a directory for its input.
type rig struct {
	*natstest.Server
	t   *testing.T
	job *job.Job
	dir string

	mu      sync.Mutex
	notices []string
}

func newRig(t *testing.T, settings job.Settings) *rig {
	t.Helper()
	t.Parallel()
	server := natstest.Start(t)
	return &rig{Server: server, t: t, job: server.CreateJob(t, settings), dir: t.TempDir()}
}

func (r *rig) check(err error) {
	r.t.Helper()
	natstest.Check(r.t, err)
}

func (r *rig) notify(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notices = append(r.notices, message)
}

// told returns how many notices hold all the parts.
func (r *rig) told(parts ...string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, notice := range r.notices {
		if holdsAll(notice, parts) {
			n++
		}
	}
	return n
}

func holdsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func (r *rig) wantTold(times int, parts ...string) {
	r.t.Helper()
	if got := r.told(parts...); got != times {
		r.t.Errorf("%d notices hold %q, want %d", got, parts, times)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil || !holdsAll(err.Error(), parts) {
		t.Fatalf("got error %v, want one with %q", err, parts)
	}
}

func (r *rig) publisher(config Config) *Publisher {
	r.t.Helper()
	if config.Conn == nil {
		config.Conn = r.Conn
	}
	config.Notify = r.notify
	p, err := New(r.t.Context(), config)
	r.check(err)
	return p
}

func (r *rig) tryPublish(config Config, paths ...string) (Progress, error) {
	r.t.Helper()
	inputs, err := Resolve(paths)
	r.check(err)
	p := r.publisher(config)
	err = p.Publish(r.t.Context(), inputs)
	return p.Progress(), err
}

func (r *rig) publish(config Config, paths ...string) Progress {
	r.t.Helper()
	progress, err := r.tryPublish(config, paths...)
	r.check(err)
	return progress
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// write replaces a file's text in place.
func (r *rig) write(name, text string) string {
	r.t.Helper()
	r.check(os.WriteFile(r.path(name), []byte(text), 0o600))
	return r.path(name)
}

func (r *rig) append(name, text string) string {
	r.t.Helper()
	file, err := os.OpenFile(r.path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	r.check(err)
	_, err = file.WriteString(text)
	r.check(err)
	r.check(file.Close())
	return r.path(name)
}

func (r *rig) rename(from, to string) {
	r.t.Helper()
	r.check(os.Rename(r.path(from), r.path(to)))
}

// numbered returns a line for each number from first up to last, each a word of its own.
func numbered(first, last int) string {
	var text strings.Builder
	for i := first; i < last; i++ {
		fmt.Fprintf(&text, "line-%d-of-the-log\n", i)
	}
	return text.String()
}

// stored is what a mapper would make of the lanes.
type stored struct {
	words.Tally
	counts, live map[string]int // live leaves out backfill
	chunks       []record.Chunk // without their text
	dropped      uint64
}

// stored reads the lanes as plainly as can be.
func (r *rig) stored() *stored {
	r.t.Helper()
	grammar, err := r.job.Grammar()
	r.check(err)
	s, splitter := &stored{counts: map[string]int{}, live: map[string]int{}}, grammar.NewSplitter()
	count := func(text []byte, open, backfill bool) {
		splitter.Split(text, open, func(text []byte, spans []kernel.Span) {
			for _, span := range spans {
				word := string(text[span.Start:span.End])
				if s.counts[word]++; !backfill {
					s.live[word]++
				}
			}
		})
	}
	for lane := range r.job.Lanes {
		marks := map[record.SourceID]uint64{}
		for _, m := range r.messages(lane) {
			if m.Subject != r.job.ChunkSubject(lane) {
				count(m.Data, false, false)
				continue
			}
			var chunk record.Chunk
			r.check(record.Decode(m.Data, &chunk))
			text, err := chunk.Text(nil)
			r.check(err)
			fresh := false
			for _, segment := range chunk.Segments {
				end, mark := segment.End.Offset, marks[segment.End.Source]
				if fresh = end > mark; fresh {
					count(text[segment.Length-int(min(end-mark, uint64(segment.Length))):segment.Length], segment.Open, chunk.Backfill)
					marks[segment.End.Source] = end
				}
				text = text[segment.Length:]
			}
			if fresh {
				s.dropped += chunk.Dropped
			}
			chunk.Body = nil
			s.chunks = append(s.chunks, chunk)
		}
	}
	s.Tally = splitter.Tally
	return s
}

func (r *rig) messages(lane int) (messages []*stream.Message) {
	r.t.Helper()
	for next := uint64(1); ; {
		m, err := stream.Handle{JS: r.JS, Name: r.job.LaneStream(lane)}.Next(r.t.Context(), ">", next)
		r.check(err)
		if m == nil {
			return messages
		}
		messages, next = append(messages, m), m.Sequence+1
	}
}

func countsOf(texts ...string) map[string]int {
	counts := map[string]int{}
	for _, word := range strings.Fields(strings.Join(texts, "\n")) {
		counts[word]++
	}
	return counts
}

func wantCounts(t *testing.T, got map[string]int, texts ...string) {
	t.Helper()
	want := countsOf(texts...)
	for _, counts := range []map[string]int{want, got} {
		for word := range maps.Keys(counts) {
			if got[word] != want[word] {
				t.Fatalf("%.40q counts %d, want %d (%d words, want %d)", word, got[word], want[word], len(got), len(want))
			}
		}
	}
}

// want checks that the lanes hold the words of texts, and no others.
func (r *rig) want(texts ...string) *stored {
	r.t.Helper()
	s := r.stored()
	wantCounts(r.t, s.counts, texts...)
	return s
}

// await waits for every word of texts, and then checks that there are no others.
func (r *rig) await(texts ...string) *stored {
	r.t.Helper()
	want := countsOf(texts...)
	natstest.Until(r.t, "the words are stored", func() bool {
		got := r.stored().counts
		for word, count := range want {
			if got[word] < count {
				return false
			}
		}
		return true
	})
	return r.want(texts...)
}
