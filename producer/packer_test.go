package producer

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/roster"
	"github.com/jetcount/jetcount/internal/status"
	"github.com/jetcount/jetcount/internal/stream"
)

const linesSubject = "jetcount.default.lines"

var packed = job.Settings{Packed: true}

func (r *rig) packer() (p *Packer, stop func()) {
	r.t.Helper()
	p, err := NewPacker(PackerConfig{Conn: r.Dial(r.t)})
	r.check(err)
	return p, natstest.Go(r.t, p.Run)
}

func (r *rig) listener(subjects ...string) *Packer {
	r.t.Helper()
	p, err := NewListener(r.t.Context(), ListenerConfig{Conn: r.Dial(r.t), Subjects: subjects, Notify: r.notify})
	r.check(err)
	natstest.Go(r.t, p.Run)
	return p
}

func (r *rig) flush(packers ...*Packer) {
	r.t.Helper()
	for _, p := range packers {
		reply, err := r.Conn.Request(job.FlushSubject(r.job.Name, p.roster.ID), nil, natstest.Patience)
		r.check(err)
		if len(reply.Data) > 0 {
			r.t.Fatalf("flush: %s", reply.Data)
		}
	}
}

func (r *rig) send(subject, text string) {
	r.t.Helper()
	r.check(r.Conn.Publish(subject, []byte(text)))
}

func (r *rig) request(text string, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	return r.JS.Publish(r.t.Context(), linesSubject, []byte(text), options...)
}

func wantRefusal(t *testing.T, err error, code int) {
	t.Helper()
	if api, ok := errors.AsType[*jetstream.APIError](err); !ok || api.Code != code {
		t.Errorf("got %v, want a refusal with code %d", err, code)
	}
}

func TestPackerJoinsMessagesAndFlushes(t *testing.T) {
	r := newRig(t, packed)
	p, _ := r.packer()
	const lines = 50000
	for i := range lines {
		r.send([]string{linesSubject, linesSubject + ".a.b"}[i%2], fmt.Sprintf("line-%d-of-the-log", i))
	}
	r.send(linesSubject, "\ufefftwo\nlines\n")
	r.flush(p)
	if s := r.want(numbered(0, lines), "two lines"); s.Lines != lines+2 || len(s.chunks) > lines/2 {
		t.Errorf("%d lines in %d chunks", s.Lines, len(s.chunks))
	}
}

func TestPackerAcknowledgesWhatIsStored(t *testing.T) {
	r := newRig(t, packed)
	r.packer()
	ack, err := r.request("hello")
	r.check(err)
	if ack.Stream != r.job.LaneStream(0) || ack.Sequence != 1 {
		t.Errorf("ack is %+v", ack)
	}
	r.want("hello")
	for _, duplicate := range []bool{false, true} {
		ack, err := r.request("once", jetstream.WithMsgID("id"))
		if r.check(err); ack.Duplicate != duplicate {
			t.Errorf("ack is %+v, want Duplicate %v", ack, duplicate)
		}
	}
	large := strings.Repeat(rand.Text()+" ", 2*record.MaxSize/27)
	_, err = r.request(large)
	r.check(err)
	r.want("hello once", large)
}

func TestPackerNeverRepliesIntoAStream(t *testing.T) {
	r := newRig(t, packed)
	p, _ := r.packer()
	r.check(r.Conn.PublishRequest(linesSubject, r.job.TextSubject(), []byte("first")))
	_, err := r.request("second")
	r.check(err)
	r.flush(p)
	r.want("first second")
}

func TestPackerFollowsJobs(t *testing.T) {
	r := newRig(t, packed)
	p, _ := r.packer()
	for _, settings := range []job.Settings{packed, {}, packed} {
		r.check(job.Delete(t.Context(), r.JS, r.job.Name))
		_, err := r.request("nowhere")
		wantRefusal(t, err, 404)
		r.job = r.CreateJob(t, settings)
		_, err = r.request("here")
		r.check(err)
		r.flush(p)
		r.want("here")
	}
	r.check(job.Delete(t.Context(), r.JS, r.job.Name))
	r.job = r.CreateJob(t, packed)
	_, err := r.request("remade")
	r.check(err)
	r.want("remade")
}

func TestPackerRefusesOrCountsWhatItCannotTake(t *testing.T) {
	r := newRig(t, job.Settings{Packed: true, Limits: job.Limits{LaneSize: job.MinLaneSize}})
	p, _ := r.packer()
	noise := make([]byte, job.MinLaneSize)
	_, _ = rand.Read(noise)
	_, err := r.request(string(noise))
	wantRefusal(t, err, 400)

	p.mu.Lock()
	p.limit = 0
	p.mu.Unlock()
	_, err = r.request("refused")
	wantRefusal(t, err, 429)
	r.send(linesSubject, "two\nlines")
	r.flush(p)
	if s := r.want(); s.dropped != 2 {
		t.Errorf("%d lines dropped, want 2", s.dropped)
	}
}

func TestStatusShowsDropsThatAFullLaneCannotRecord(t *testing.T) {
	r := newRig(t, job.Settings{Packed: true, Limits: job.Limits{LaneSize: job.MinLaneSize}})
	members, err := roster.Join(r.Conn, roster.Observer)
	r.check(err)
	natstest.Go(t, func(ctx context.Context) error { members.Run(ctx); return nil })
	p, _ := r.packer()
	for size := job.MinLaneSize / 8; size > 0; {
		_, err := stream.StoreOnce(t.Context(), r.JS, &nats.Msg{Subject: r.job.TextSubject(), Data: bytes.Repeat([]byte{' '}, size)})
		if errors.Is(err, stream.ErrFull) {
			size /= 8
		} else {
			r.check(err)
		}
	}
	p.mu.Lock()
	p.limit = 0
	p.mu.Unlock()
	r.send(linesSubject, "two\nlines")
	natstest.Until(t, "status shows the drops", func() bool {
		report, err := status.Read(t.Context(), r.JS, r.job, members)
		r.check(err)
		return report.DroppedLines == 2
	})

	r.job, err = job.Update(t.Context(), r.JS, r.job.Name, func(limits *job.Limits) { limits.LaneSize *= 2 })
	r.check(err)
	r.flush(p)
	if s := r.want(); s.dropped != 2 {
		t.Errorf("the lane records %d dropped lines, want 2", s.dropped)
	}
}

func TestPackerCountsWhatItsClientDrops(t *testing.T) {
	r := newRig(t, packed)
	nc, err := r.Connect(nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	r.check(err)
	t.Cleanup(nc.Close)
	p, err := NewPacker(PackerConfig{Conn: nc})
	r.check(err)
	natstest.Go(t, p.Run)
	r.check(p.subs[0].SetPendingLimits(10, -1))
	const lines = 100
	p.mu.Lock()
	for range lines {
		r.send(linesSubject, "word")
	}
	r.check(errors.Join(r.Conn.Flush(), nc.Flush()))
	p.mu.Unlock()
	r.flush(p)
	if s := r.stored(); s.dropped == 0 || s.dropped+s.Lines != lines {
		t.Errorf("%d lines stored and %d dropped of %d", s.Lines, s.dropped, lines)
	}
}

func TestPackerDrains(t *testing.T) {
	r := newRig(t, packed)
	_, stop := r.packer()
	text := numbered(0, 20000)
	for line := range strings.Lines(text) {
		r.send(linesSubject, line)
	}
	r.check(r.Conn.Flush())
	stop()
	r.want(text)
}

func TestListenersCountOnceAndNeverReply(t *testing.T) {
	r := newRig(t, job.Settings{})
	listeners := []*Packer{r.listener("logs.>", "logs.app", "*.app"), r.listener("logs.*", "web.app")}
	replies, err := r.Conn.SubscribeSync(nats.NewInbox())
	r.check(err)
	text := numbered(0, 300)
	for i, line := range slices.Collect(strings.Lines(text)) {
		r.check(r.Conn.PublishRequest([]string{"logs.app", "logs.db.slow", "web.app"}[i%3], replies.Subject, []byte(line)))
	}
	r.flush(listeners...)
	r.want(text)
	if n, _, _ := replies.Pending(); n > 0 {
		t.Errorf("%d replies", n)
	}
	r.wantTold(0, "--from-stream")
}

func TestListeningToEverythingTakesOnlyUsersMessages(t *testing.T) {
	r := newRig(t, job.Settings{})
	logs, err := r.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOGS", Subjects: []string{"logs.>"}})
	r.check(err)
	p := r.listener(">")
	r.wantTold(1, "--from-stream")
	r.wantTold(1, "--from-stream LOGS")

	custom, err := r.Connect(nats.CustomInboxPrefix("replies.mine"))
	r.check(err)
	defer custom.Close()
	_, err = custom.Request("logs.app", []byte("counted"), natstest.Patience)
	r.check(err)
	consumer, err := logs.OrderedConsumer(t.Context(), jetstream.OrderedConsumerConfig{})
	r.check(err)
	_, err = consumer.Next()
	r.check(err)
	r.send(linesSubject, "captured")
	r.flush(p, p)
	r.await("counted captured")

	for _, subject := range []string{"jetcount.>", "$SYS.>", "a..b"} {
		_, err := NewListener(t.Context(), ListenerConfig{Conn: r.Conn, Subjects: []string{subject}})
		wantError(t, err, subject)
	}
}
