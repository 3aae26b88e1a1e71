package producer

import (
	"bytes"
	"encoding/json"
	"errors"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/roster"
)

// errCaptured means that the job's own stream has stored the message and answered it.
var errCaptured = errors.New("a lane captures the subject")

var utf8BOM = []byte("\uFEFF")

// A queue holds one job's messages in a packer.
type queue struct {
	packer *Packer
	name   string

	// The packer's mu guards these.
	waiting      []*bundle
	running      bool
	dropped      uint64 // lines lost, and in no chunk yet
	dropsUntried bool   // some were lost since the last write began
	reported     uint64

	// These belong to run.
	storer    *storer // nil until the job is looked up
	source    *source
	parcel    parcel
	complaint string // the last write's error
}

// add returns what the message costs. Like report, it needs the packer's mu.
func (q *queue) add(msg *nats.Msg) int {
	text, id := bytes.TrimPrefix(msg.Data, utf8BOM), msg.Header.Get(jetstream.MsgIDHeader)
	if n := len(q.waiting); n == 0 || id != "" || !q.waiting[n-1].hasRoom(text) {
		q.waiting = append(q.waiting, &bundle{id: id})
	}
	return q.waiting[len(q.waiting)-1].add(text, msg.Reply)
}

// report lets status show drops while the lane has no room to record them.
func (q *queue) report() {
	if q.reported == q.dropped {
		return
	}
	q.reported = q.dropped
	if p := q.packer; q.dropped == 0 && p.serves == allJobs {
		p.roster.Forget(q.name)
	} else {
		p.roster.Report(q.name, roster.Report{Dropped: q.dropped})
	}
}

// run stores bundles until none waits.
func (q *queue) run() {
	p := q.packer
	for {
		b, dropped := q.next()
		if b == nil {
			return
		}
		if b.flush != "" {
			p.reply([]string{b.flush}, []byte(q.complaint))
			continue
		}
		ack, err := q.store(b, dropped)
		q.settle(b, dropped, err)
		// The next write does not wait for these replies.
		p.busy.Go(func() {
			p.answer(b.replies, ack, err)
			p.mu.Lock()
			defer p.mu.Unlock()
			p.held -= b.cost
		})
	}
}

// next returns a bundle and the drops to record with it, or nil once run must end.
func (q *queue) next() (b *bundle, dropped uint64) {
	p := q.packer
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case len(q.waiting) > 0 && q.waiting[0].flush == "" && q.waiting[0].id == "":
		b, dropped, q.dropsUntried = q.pop(), q.dropped, false
	case q.dropsUntried:
		b, dropped, q.dropsUntried = &bundle{}, q.dropped, false
	case len(q.waiting) > 0:
		b = q.pop()
	default:
		q.running = false
		if q.storer == nil && q.dropped == 0 {
			delete(p.queues, q.name)
			p.recent = nil
		}
	}
	return b, dropped
}

func (q *queue) pop() *bundle {
	b := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	return b
}

// store finds the job first, and again if it was deleted meanwhile.
func (q *queue) store(b *bundle, dropped uint64) (*jetstream.PubAck, error) {
	for {
		if q.storer == nil {
			if err := q.findJob(); err != nil {
				return nil, err
			}
		}
		msg, err := q.message(b, dropped)
		if err != nil {
			return nil, err
		}
		ack, err := q.storer.store(q.packer.work, msg)
		if !errors.Is(err, errJobGone) {
			return ack, err
		}
		q.storer = nil
	}
}

func (q *queue) findJob() error {
	p := q.packer
	if job.CheckName(q.name) != nil {
		return job.NotFound(q.name)
	}
	j, _, err := readIntake(p.work, p.js, q.name, 0, forever)
	if err != nil {
		return err
	}
	if p.serves == allJobs && !j.Packed {
		return errCaptured
	}
	q.storer = &storer{js: p.js, job: j, timeout: forever, onFull: sync.OnceFunc(func() { p.log.Warn(fullMessage(j)) })}
	q.source = newStream(j.Lanes)
	return nil
}

func (q *queue) message(b *bundle, dropped uint64) (*nats.Msg, error) {
	j := q.storer.job
	msg := &nats.Msg{Subject: j.TextSubject(), Data: b.text}
	if len(b.text) > record.MaxChunkText {
		return nil, errTooLarge
	}
	if b.id != "" {
		msg.Header = nats.Header{jetstream.MsgIDHeader: {b.id}}
	} else {
		// The mapper takes a chunk's drops only if the mark moves, even without text.
		q.source.Offset += uint64(max(len(b.text), 1))
		q.parcel.text = b.text
		q.parcel.chunk = record.Chunk{Dropped: dropped, Segments: []record.Segment{{End: q.source.Mark, Length: len(b.text)}}}
		q.parcel.encode(true)
		q.parcel.text = nil
		msg.Subject, msg.Data = j.ChunkSubject(q.source.Lane), q.parcel.encoded
	}
	// A lane keeps the message at its cursor, so it must have room for two.
	if size := int64(msg.Size()); size > q.packer.nc.MaxPayload() || size > j.LaneSize/2-segmentSize {
		return nil, errTooLarge
	}
	return msg, nil
}

// settle counts what a write recorded or lost.
func (q *queue) settle(b *bundle, recorded uint64, err error) {
	p := q.packer
	noJob := errors.Is(err, job.ErrNotFound) || errors.Is(err, errCaptured)
	p.mu.Lock()
	switch {
	case err == nil:
		q.dropped -= recorded
	case noJob:
		q.dropped = 0
	default:
		q.dropped += b.unasked
		q.dropsUntried = q.dropsUntried || len(b.text) > 0 && q.dropped > 0
	}
	q.report()
	// A mistyped job name is told once, not for every message.
	repeated := err != nil && err.Error() == p.complaint
	if err != nil {
		p.complaint = err.Error()
	}
	p.mu.Unlock()
	q.complaint = ""
	if err == nil || errors.Is(err, errCaptured) {
		return
	}
	if !errors.Is(err, errTooLarge) {
		q.complaint = err.Error()
	}
	if !repeated {
		p.log.Warn("cannot store lines", zap.Error(err))
	}
}

func (p *Packer) answer(replies []string, ack *jetstream.PubAck, err error) {
	switch {
	case len(replies) == 0 || errors.Is(err, errCaptured):
	case err != nil:
		p.reply(replies, refusal(err))
	default:
		answer, _ := json.Marshal(ack) // plain fields cannot fail
		p.reply(replies, answer)
	}
}
