// Package partition is the state machine that keeps one share of a job's words.
// It has no I/O and no clock: fed the same ledger, any two give the same answers.
package partition

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetcount/jetcount/internal/kernel"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/table"
	"github.com/jetcount/jetcount/internal/window"
)

var (
	// ErrBrokenChain means that a commit does not follow the one applied before it.
	ErrBrokenChain = errors.New("a commit is missing")
	// ErrOverflow means that the partition's words no longer fit one table.
	ErrOverflow = errors.New("the partition holds 4 GiB of words; make a job with more --partitions")
)

// clockSkew is how many minutes buckets outlive their retention, in case a new leader's clock is behind.
const clockSkew = 5

// Config is what a partition knows of its job.
type Config struct {
	Number     int
	Partitions int
	Calendar   window.Calendar
}

// A Partition is fed its parts and all commits, in ledger order, from its
// checkpoint's ReplayFrom. After an error it is good only for Release.
type Partition struct {
	Config
	position uint64 // of the last commit applied
	lanes    []record.LaneState
	held     []heldPart // in ledger order
	totals   *table.Table
	buckets  window.Buckets
	rises    rises
	leaders  leaders
	// knownRefs has a bit for each word's ref while a checkpoint's buckets are loaded.
	knownRefs []uint64

	spans  [table.Block]kernel.Span
	counts [table.Block]uint64
}

// A heldPart waits for its lane's next commit.
type heldPart struct {
	sequence uint64
	record.Part
	damage error
}

// New returns the partition that a checkpoint describes, once Load has been given each of its states.
func New(config Config, checkpoint *record.Checkpoint) *Partition {
	return &Partition{Config: config, position: checkpoint.Position, lanes: slices.Clone(checkpoint.Lanes), totals: table.New(checkpoint.Words)}
}

// Release frees the partition's memory.
func (p *Partition) Release() { p.totals.Release() }

// Memory returns the bytes that the totals and the buckets take.
func (p *Partition) Memory() int { return p.totals.Memory() + p.buckets.Memory() + p.rises.memory() }

// NearlyFull reports whether mappers should pause, so that what is committed still fits.
func (p *Partition) NearlyFull() bool { return len(p.totals.Entries()) > table.MaxBytes/4*3 }

// Totals returns the job counters.
func (p *Partition) Totals() (sum record.Totals) {
	for _, lane := range p.lanes {
		sum = sum.Plus(lane.Totals)
	}
	return sum
}

// Hold keeps a part until a commit lists it or passes it over. Damage matters only in the first case.
func (p *Partition) Hold(sequence uint64, data []byte) {
	p.held = append(p.held, decodePart(sequence, data))
}

func decodePart(sequence uint64, data []byte) heldPart {
	part := heldPart{sequence: sequence}
	part.damage = record.Decode(data, &part.Part)
	return part
}

// Held returns the bytes of the parts that wait for a commit.
func (p *Partition) Held() (bytes int) {
	for _, part := range p.held {
		bytes += len(part.Pairs)
	}
	return bytes
}

// Commit applies exactly the parts that a commit lists, and drops its lane's others.
func (p *Partition) Commit(at record.Position, commit *record.Commit) error {
	if at.Sequence > p.position {
		if err := p.apply(at, commit); err != nil {
			return fmt.Errorf("partition %d: %w", p.Number, err)
		}
		p.position, p.knownRefs = at.Sequence, nil
	}
	// A damaged part's lane is unknown. Dropping it early only changes which error a commit that lists it gets.
	p.held = slices.DeleteFunc(p.held, func(part heldPart) bool { return part.Lane == commit.Lane || part.damage != nil })
	return nil
}

func (p *Partition) apply(at record.Position, commit *record.Commit) error {
	i, known := slices.BinarySearchFunc(p.lanes, commit.Lane, func(l record.LaneState, lane int) int { return cmp.Compare(l.Lane, lane) })
	if !known {
		p.lanes = slices.Insert(p.lanes, i, record.LaneState{Lane: commit.Lane})
	}
	lane := &p.lanes[i]
	if commit.Previous != lane.Commit {
		return fmt.Errorf("lane %d: %w", commit.Lane, ErrBrokenChain)
	}
	now := time.Unix(0, at.Time)
	p.Expire(now)
	if open := p.rises.bucket; open != nil && open.Minute != commit.Minute {
		p.settle()
	}
	if p.Calendar.Retention > 0 && commit.Minute >= p.Calendar.Oldest(now)-clockSkew {
		p.rises.bucket = p.buckets.At(commit.Minute, p.totals.Len())
		p.rises.bucket.Lines += commit.Totals.Lines - lane.Totals.Lines
	}
	lane.Commit, lane.Totals = commit.ID, commit.Totals

	for _, ref := range commit.Parts {
		if ref.Partition != p.Number {
			continue
		}
		part, found := p.part(ref)
		if !found {
			return fmt.Errorf("%w: the part at sequence %d is missing or unreadable", record.ErrDamaged, ref.Sequence)
		}
		err := part.damage
		if err == nil {
			err = p.add(part.Pairs)
		}
		if err != nil {
			return fmt.Errorf("the part at sequence %d: %w", cmp.Or(ref.Sequence, at.Sequence), err)
		}
	}
	return nil
}

func (p *Partition) part(ref record.PartRef) (part heldPart, found bool) {
	if ref.Sequence == 0 {
		return decodePart(0, ref.Inline), true
	}
	i, found := slices.BinarySearchFunc(p.held, ref.Sequence, func(part heldPart, sequence uint64) int { return cmp.Compare(part.sequence, sequence) })
	if found {
		part = p.held[i]
	}
	return part, found
}

// Expire drops the buckets that no query from the ledger's time now on can cover.
func (p *Partition) Expire(now time.Time) {
	oldest := p.Calendar.Oldest(now) - clockSkew
	if open := p.rises.bucket; open != nil && open.Minute < oldest {
		p.settle()
	}
	p.buckets.Expire(oldest)
}

// settle must come before the buckets are read.
func (p *Partition) settle() { p.rises.settle(p.totals.Entries()) }

// add adds pairs to the totals, and so to the open bucket if there is one.
func (p *Partition) add(pairs []byte) error {
	for reader := (record.PairReader{Pairs: pairs}); !reader.Done(); {
		n, err := reader.Read(p.spans[:], p.counts[:])
		if err != nil {
			return err
		}
		if len(p.totals.Entries())+len(pairs) > table.MaxBytes {
			return ErrOverflow
		}
		refs := p.totals.Intern(pairs, p.spans[:n])
		if p.rises.bucket != nil {
			p.rises.note(p.totals.Entries(), refs)
		}
		for i, ref := range refs {
			if total := p.totals.Add(ref, p.counts[i]); p.leaders.tracking && total >= p.leaders.floor.Count {
				p.leaders.consider(p.totals.Entries(), ref, total-p.counts[i])
			}
		}
	}
	return nil
}
