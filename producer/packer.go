package producer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/roster"
)

const (
	// packerBuffer is what a packer holds, for all jobs, of messages that are not yet stored.
	packerBuffer = 512 << 20
	// clientMessages and clientBytes bound what waits in the NATS client for the packer to take it.
	clientMessages = 4 << 20
	clientBytes    = 512 << 20
	// maxQueues bounds the jobs, real or mistyped, for which messages are held at once.
	maxQueues = 4096
	// drainLimit is how long a packer that is stopping waits for the server.
	drainLimit = 10 * time.Second
	// dropCheck is how often the NATS client is asked what it has dropped.
	dropCheck = 250 * time.Millisecond
	// allJobs is the job name of a packer that serves every job.
	allJobs = "*"
)

// PackerConfig configures a Packer for the jobs' lines subjects.
type PackerConfig struct {
	Conn *nats.Conn
	Log  *zap.Logger // may be nil
}

// A Packer stores plain NATS messages, many in one write: those that arrived
// while the write before was under way.
type Packer struct {
	nc     *nats.Conn
	js     jetstream.JetStream
	log    *zap.Logger
	roster *roster.Roster
	// serves is a listener's job, or allJobs.
	serves  string
	subs    []*nats.Subscription
	flushes *nats.Subscription
	// work outlasts the context of Run by the time it takes to drain.
	work    context.Context
	abandon context.CancelFunc
	busy    sync.WaitGroup

	mu          sync.Mutex
	limit, held int // bytes
	queues      map[string]*queue
	recent      *queue // took the last message
	clientDrops int    // those that have been counted
	complaint   string // the last error that was logged
	stopped     bool
}

// NewPacker subscribes to jetcount.<job>.lines and the subjects below it, for
// every job whose lines no stream captures. A message with a reply subject gets
// a JetStream PubAck once it is stored. The caller must then call Run.
func NewPacker(config PackerConfig) (*Packer, error) {
	p, err := newPacker(config.Conn, config.Log, allJobs)
	if err != nil {
		return nil, err
	}
	return p.subscribe(job.LinesSubjects(allJobs), "", func(msg *nats.Msg) {
		if !job.CanReplyTo(msg.Reply) {
			msg.Reply = ""
		}
		p.take(job.NameIn(msg.Subject), msg)
	})
}

func newPacker(nc *nats.Conn, log *zap.Logger, serves string) (*Packer, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	if log == nil {
		log = zap.NewNop()
	}
	p := &Packer{nc: nc, js: js, log: log, serves: serves, limit: packerBuffer, queues: map[string]*queue{}}
	if p.roster, err = roster.Join(nc, roster.Packer); err != nil {
		return nil, err
	}
	p.work, p.abandon = context.WithCancel(context.Background())
	return p, nil
}

// subscribe returns once the server knows the subscriptions. After an error the packer is stopped.
func (p *Packer) subscribe(subjects []string, group string, handle nats.MsgHandler) (_ *Packer, err error) {
	defer func() {
		if err != nil {
			ended, end := context.WithCancel(context.Background())
			end()
			err = errors.Join(err, p.Run(ended))
		}
	}()
	before := p.nc.LastError()
	if p.flushes, err = p.nc.Subscribe(job.FlushSubject(p.serves, p.roster.ID), p.flush); err != nil {
		return nil, err
	}
	p.roster.Report(p.serves, roster.Report{})
	p.roster.Announce()
	for _, subject := range subjects {
		sub, err := p.nc.QueueSubscribe(subject, group, handle)
		if err != nil {
			return nil, fmt.Errorf("subscribe to %s: %w", subject, err)
		}
		p.subs = append(p.subs, sub)
		if err := sub.SetPendingLimits(clientMessages, clientBytes); err != nil {
			return nil, err
		}
	}
	if err := p.nc.Flush(); err != nil {
		return nil, err
	}
	if err := p.nc.LastError(); errors.Is(err, nats.ErrPermissionViolation) && !errors.Is(err, before) {
		return nil, fmt.Errorf("%w; let this user subscribe to that subject", err)
	}
	return p, nil
}

// Run serves until ctx ends, and then stores what it holds. It fails if it cannot.
func (p *Packer) Run(ctx context.Context) error {
	var beating sync.WaitGroup
	beating.Go(func() { p.roster.Run(p.work) })
	ticker := time.NewTicker(dropCheck)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
			p.countClientDrops()
		case <-ctx.Done():
		}
	}
	deadline := time.AfterFunc(drainLimit, p.abandon)
	defer deadline.Stop()
	p.drain()
	p.abandon()
	beating.Wait()
	if p.nc.IsConnected() {
		_ = p.nc.FlushTimeout(time.Second) // for the last replies, which a requester must be able to do without
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var lost uint64
	for _, q := range p.queues {
		lost += q.dropped
	}
	if lost > 0 {
		return fmt.Errorf("stopped with %d lines that could not be stored; publish with acknowledgements to lose none", lost)
	}
	return nil
}

func (p *Packer) drain() {
	p.countClientDrops()
	for _, sub := range p.subs {
		closed := make(chan struct{})
		sub.SetClosedHandler(func(string) { close(closed) })
		stop := sub.Drain
		if !p.nc.IsConnected() {
			stop = sub.Unsubscribe
		}
		if stop() == nil {
			select {
			case <-closed:
			case <-p.work.Done():
			}
		}
	}
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	p.busy.Wait()
	_ = p.flushes.Unsubscribe() // fails only if there is nothing to end
}

// take is all the work that is done for each message before its reply.
func (p *Packer) take(name string, msg *nats.Msg) {
	p.mu.Lock()
	q := p.queueFor(name)
	taken := q != nil && p.held+len(msg.Data) <= p.limit
	switch {
	case taken:
		p.held += q.add(msg)
		p.wake(q)
	case q != nil && msg.Reply == "":
		p.drop(q, countLines(msg.Data))
	}
	p.mu.Unlock()
	if !taken && msg.Reply != "" {
		p.reply([]string{msg.Reply}, refusal(errBufferFull))
	}
}

// queueFor returns nil if the packer can take nothing for that job. Like wake and drop, it needs mu.
func (p *Packer) queueFor(name string) *queue {
	if p.stopped {
		return nil
	}
	if p.recent == nil || p.recent.name != name {
		if p.queues[name] == nil {
			if len(p.queues) == maxQueues {
				return nil
			}
			p.queues[name] = &queue{packer: p, name: name}
		}
		p.recent = p.queues[name]
	}
	return p.recent
}

func (p *Packer) wake(q *queue) {
	if !q.running {
		q.running = true
		p.busy.Go(q.run)
	}
}

func (p *Packer) drop(q *queue, lines uint64) {
	q.dropped += lines
	q.dropsUntried = true
	p.wake(q)
}

// countClientDrops charges what the NATS client dropped to the job that was
// busy last, a line for a message; and reports the drops that no chunk holds yet.
func (p *Packer) countClientDrops() {
	total := 0
	for _, sub := range p.subs {
		n, _ := sub.Dropped() // a subscription that has ended drops no more
		total += max(n, 0)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if total > p.clientDrops && p.recent != nil && !p.stopped {
		p.drop(p.recent, uint64(total-p.clientDrops))
		p.clientDrops = total
	}
	for _, q := range p.queues {
		q.report()
	}
}

// flush answers once all that the server delivered before the request is stored.
func (p *Packer) flush(request *nats.Msg) {
	if !job.CanReplyTo(request.Reply) {
		return
	}
	// The error is that of a closed connection, on which nobody can be answered.
	_ = p.nc.Barrier(func() {
		p.countClientDrops()
		p.mu.Lock()
		q := p.queues[job.NameIn(request.Subject)]
		busy := q != nil && q.running
		if busy {
			q.waiting = append(q.waiting, &bundle{flush: request.Reply})
		}
		p.mu.Unlock()
		if !busy {
			p.reply([]string{request.Reply}, nil)
		}
	})
}

func (p *Packer) reply(subjects []string, answer []byte) {
	for _, subject := range subjects {
		_ = p.nc.Publish(subject, answer) // a requester that hears nothing asks again
	}
}
