package partition

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetcount/jetcount/internal/kernel"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/window"
)

var (
	epoch  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	config = Config{Partitions: 1, Calendar: window.Calendar{Began: epoch, Retention: 20 * time.Minute}}
)

// An entry is a ledger record: a part, a commit or, with neither, a cut.
type entry struct {
	record.Position
	part   []byte
	commit *record.Commit
}

// A draft is a mapper's batch on its way. Its mapper may crash, or wake long after another took over.
type draft struct {
	commit record.Commit
	counts map[string]uint64
	unsent [][]byte
}

type stored struct {
	record.Checkpoint
	states [][]byte
}

// A simulation is a ledger with its rules, the mappers that write it, and plain maps of what it should come to.
type simulation struct {
	*testing.T
	*rand.Rand
	now        time.Time
	ledger     []entry // entry i has sequence i+1
	first, cut uint64
	heads      map[int]entry
	drafts     []*draft
	checkpoint stored
	totals     map[string]uint64
	minutes    map[int64]map[string]uint64
}

func (s *simulation) append(e entry) entry {
	s.now = s.now.Add(time.Duration(s.IntN(8000)) * time.Millisecond)
	e.Position = record.Position{Sequence: uint64(len(s.ledger) + 1), Time: s.now.UnixNano()}
	s.ledger = append(s.ledger, e)
	return e
}

func (s *simulation) startDraft() {
	lane := s.IntN(3)
	d := &draft{counts: map[string]uint64{}, commit: record.Commit{Lane: lane, ID: s.Uint64() | 1}}
	if head, ok := s.heads[lane]; ok {
		d.commit.Previous = head.commit.ID
	}
	if s.IntN(8) > 0 { // otherwise it is backfill
		d.commit.Minute = window.Minute(s.now) - int64(s.IntN(1+s.IntN(40)))
	}
	for range s.IntN(4) {
		var pairs []byte
		for range 1 + s.IntN(1+s.IntN(300)) {
			word, count := fmt.Sprint("w", s.IntN(1+s.IntN(5000))), uint64(1+s.IntN(1+s.IntN(3)*s.IntN(200)))
			pairs = record.AppendPair(pairs, []byte(word), count)
			d.counts[word] += count
		}
		d.unsent = append(d.unsent, record.Encode(&record.Part{Lane: lane, Pairs: pairs}))
	}
	s.drafts = append(s.drafts, d)
}

func (s *simulation) advanceDraft() {
	i := s.IntN(len(s.drafts))
	d := s.drafts[i]
	if len(d.unsent) > 0 && s.IntN(30) > 0 {
		if s.IntN(5) == 0 {
			d.commit.Parts, d.unsent = append(d.commit.Parts, record.PartRef{Inline: d.unsent[0]}), d.unsent[1:]
		} else if e := s.append(entry{part: d.unsent[0]}); s.IntN(5) > 0 { // otherwise the acknowledgement is lost, and it is sent again
			d.commit.Parts, d.unsent = append(d.commit.Parts, record.PartRef{Sequence: e.Sequence}), d.unsent[1:]
		}
		return
	}
	s.drafts = slices.Delete(s.drafts, i, i+1)
	if head, ok := s.heads[d.commit.Lane]; len(d.unsent) > 0 || ok && head.commit.ID != d.commit.Previous {
		return // it crashed, or its guard failed
	}
	s.heads[d.commit.Lane] = s.append(entry{commit: &d.commit})
	if s.minutes[d.commit.Minute] == nil {
		s.minutes[d.commit.Minute] = map[string]uint64{}
	}
	for word, count := range d.counts {
		s.totals[word] += count
		s.minutes[d.commit.Minute][word] += count
	}
}

func (s *simulation) trim() {
	for _, head := range s.heads {
		if head.Sequence < s.checkpoint.Cut {
			return
		}
	}
	s.first = max(s.first, s.checkpoint.Cut)
}

// An owner is a reducer's hold on the partition.
type owner struct {
	*Partition
	read, cut uint64
}

func (s *simulation) restore(o *owner) {
	if o.Partition != nil {
		o.Release()
	}
	if s.checkpoint.ReplayFrom < s.first {
		s.Fatalf("replay from %d, but the ledger begins at %d", s.checkpoint.ReplayFrom, s.first)
	}
	*o = owner{Partition: New(config, &s.checkpoint.Checkpoint), read: s.checkpoint.ReplayFrom - 1, cut: s.checkpoint.Cut}
	for _, state := range s.checkpoint.states {
		if err := o.Load(state); err != nil {
			s.Fatal(err)
		}
	}
}

func (s *simulation) feed(o *owner, records int) {
	if o.read+1 < s.first {
		s.restore(o)
	}
	for _, e := range s.ledger[o.read:min(int(o.read)+records, len(s.ledger))] {
		switch o.read = e.Sequence; {
		case e.part != nil:
			o.Hold(e.Sequence, e.part)
		case e.commit == nil:
			o.cut = max(o.cut, e.Sequence)
		default:
			if err := o.Commit(e.Position, e.commit); err != nil {
				s.Fatal(err)
			}
		}
	}
}

func (s *simulation) store(o *owner) {
	if o.cut <= s.checkpoint.Cut || o.read < s.checkpoint.Position {
		return
	}
	if snapshot := o.Snapshot(o.cut, o.read); snapshot != nil {
		defer snapshot.Release()
		s.feed(o, 5) // the partition goes on while it is being stored
		s.checkpoint = stored{Checkpoint: snapshot.Checkpoint}
		for state := range snapshot.States() {
			s.checkpoint.states = append(s.checkpoint.states, bytes.Clone(state))
		}
	}
}

func viewRows(t *testing.T, v *View) (rows []record.Row) {
	defer v.Release()
	v.Sort()
	for last := false; !last; {
		page := v.Page(len(rows), 1000, nil)
		spans, counts := make([]kernel.Span, page.Rows), make([]uint64, page.Rows)
		if _, err := (&record.PairReader{Pairs: page.Pairs}).Read(spans, counts); err != nil {
			t.Fatal(err)
		}
		for i, span := range spans {
			rows = append(rows, record.Row{Word: string(page.Pairs[span.Start:span.End]), Count: counts[i]})
		}
		last = page.Last
	}
	return rows
}

// ask checks a random query against the maps. Owners that have crashed, lagged
// and expired their buckets at different times must all give this one answer.
func (s *simulation) ask(o *owner) {
	s.feed(o, len(s.ledger))
	o.Expire(s.now)
	q := record.Query{N: 1 + s.IntN(1+s.IntN(MaxTop)), ByCount: true, Prefix: []string{"", "", "w1", "w49"}[s.IntN(4)], MinCount: uint64(s.IntN(2) * s.IntN(300)), Exclude: []string{"w0"}}
	counts := s.totals
	if s.IntN(2) == 0 {
		q.Since, counts = time.Duration(1+s.IntN(30))*time.Minute, map[string]uint64{}
		for minute := window.Minute(config.Calendar.Window(s.now, q.Since).From); minute <= window.Minute(s.now); minute++ {
			for word, count := range s.minutes[minute] {
				counts[word] += count
			}
		}
	}
	var want []record.Row
	for word, count := range counts {
		if count >= q.MinCount && strings.HasPrefix(word, q.Prefix) && word != "w0" {
			want = append(want, record.Row{Word: word, Count: count})
		}
	}
	slices.SortFunc(want, func(a, b record.Row) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Word, b.Word)) })
	want = want[:min(len(want), q.N)]

	q.Ask = record.AskTop
	top, _ := o.Answer(&q, s.now)
	q.Ask = record.AskView
	_, view := o.Answer(&q, s.now)
	for _, row := range want {
		q.Words = append(q.Words, row.Word)
	}
	q.Ask = record.AskGet
	get, _ := o.Answer(&q, s.now)
	for name, got := range map[string][]record.Row{"top": top.Rows, "view": viewRows(s.T, view), "get": get.Rows} {
		if !slices.Equal(got, want) || top.Distinct != uint64(len(s.totals)) {
			s.Fatalf("%s since %v: got %.200s, want %.200s", name, q.Since, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}

func TestPartitionAgreesWithMapsThroughAnyFault(t *testing.T) {
	trims := 0
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &simulation{
				T: t, Rand: rand.New(rand.NewPCG(seed, 0)), now: epoch.Add(time.Hour), heads: map[int]entry{},
				totals: map[string]uint64{}, minutes: map[int64]map[string]uint64{}, checkpoint: stored{Checkpoint: record.Checkpoint{ReplayFrom: 1}},
			}
			var owners [3]owner
			for i := range owners {
				s.restore(&owners[i])
				defer func() { owners[i].Release() }()
			}
			for range 2000 {
				o := &owners[s.IntN(1+s.IntN(len(owners)))] // the last is often far behind
				switch n := s.IntN(100); {
				case n < 8 || len(s.drafts) == 0:
					s.startDraft()
				case n < 70:
					s.advanceDraft()
				case n < 82:
					s.feed(o, s.IntN(20))
				case n < 84:
					s.cut = s.append(entry{}).Sequence
				case n < 92:
					s.store(o)
				case n < 96:
					s.trim()
				case n < 97:
					s.restore(o)
				default:
					s.ask(o)
				}
			}
			if s.first > 0 {
				trims++
			}
		})
	}
	if trims < 8 {
		t.Fatalf("only %d runs trimmed the ledger", trims)
	}
}

func TestSkippedCommitBreaksTheChain(t *testing.T) {
	p := New(config, &record.Checkpoint{})
	defer p.Release()
	if err := p.Commit(record.Position{Sequence: 1}, &record.Commit{ID: 1}); err != nil {
		t.Fatal(err)
	}
	if err := p.Commit(record.Position{Sequence: 3}, &record.Commit{ID: 3, Previous: 2}); !errors.Is(err, ErrBrokenChain) {
		t.Fatalf("got %v", err)
	}
}

func TestLargeCheckpointComesBackWhole(t *testing.T) {
	p := New(config, &record.Checkpoint{})
	defer p.Release()
	var pairs []byte
	for i := range 400_000 {
		pairs = record.AppendPair(pairs, fmt.Append(nil, i), uint64(i+1))
	}
	p.Hold(1, record.Encode(&record.Part{Pairs: pairs}))
	commit := &record.Commit{ID: 1, Minute: window.Minute(epoch), Parts: []record.PartRef{{Sequence: 1}}, Totals: record.Totals{Lines: 9}}
	if err := p.Commit(record.Position{Sequence: 2, Time: epoch.UnixNano()}, commit); err != nil {
		t.Fatal(err)
	}
	snapshot := p.Snapshot(0, 2)
	defer snapshot.Release()
	restored := New(config, &snapshot.Checkpoint)
	defer restored.Release()
	for state := range snapshot.States() {
		if err := restored.Load(state); err != nil || len(state) > record.MaxSize {
			t.Fatalf("a state of %d bytes: %v", len(state), err)
		}
	}
	q := &record.Query{Ask: record.AskView, Since: time.Minute}
	want, wantView := p.Answer(q, epoch)
	got, gotView := restored.Answer(q, epoch)
	if rows := viewRows(t, gotView); len(rows) != 400_000 || !slices.Equal(rows, viewRows(t, wantView)) || got.WindowLines != 9 || got.WindowWords != want.WindowWords {
		t.Fatalf("%d rows and %+v, want %+v", len(rows), got, want)
	}
}

func FuzzLoad(f *testing.F) {
	pairs := record.AppendPair(nil, []byte("word"), 3)
	f.Add(pairs, "\x18\x03")
	f.Add(pairs, "\x1a\x03")
	f.Fuzz(func(t *testing.T, pairs []byte, entries string) {
		p := New(config, &record.Checkpoint{})
		defer p.Release()
		buckets := []record.BucketPiece{{Minute: window.Minute(epoch), Entries: []byte(entries)}}
		if p.Load(record.Encode(&record.State{Pairs: pairs})) != nil || p.Load(record.Encode(&record.State{Buckets: buckets})) != nil {
			return
		}
		known := maps.Collect(p.totals.Entries().All())
		result, _ := p.Answer(&record.Query{Ask: record.AskTop, N: 10, Since: time.Minute}, epoch)
		for _, row := range result.Rows {
			if known[p.totals.Find([]byte(row.Word))] == nil {
				t.Fatalf("the window counts %q, which the totals do not hold", row.Word)
			}
		}
	})
}
