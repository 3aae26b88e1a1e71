package producer

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/stream"
)

const (
	longestTrain = 8
	// trainPatience is how long a train's acknowledgement may take.
	trainPatience = 5 * time.Second
	// singlesAfterBreak go one at a time, since what broke a train would break the next.
	singlesAfterBreak = 32
)

// trains stores a lane's chunks several to a round trip. A chunk that got in without
// the one before it would move its source's mark past text that was never stored. So the
// server takes each only right behind the one before, and the last one's acknowledgement
// stands for all. After a failure all go again singly, and the marks drop the repeats.
type trains struct {
	storer  *storer
	subject string
	allowed bool
	singles int
}

// newTrains allows trains on the embedded server alone, whose release is known to keep
// that guard through a refused write, and which has no replicas that could judge it differently.
func (s *storer) newTrains(subject string, wanted bool) *trains {
	return &trains{storer: s, subject: subject, allowed: wanted && job.OnEmbeddedServer(s.js.Conn())}
}

// longest returns how many parcels the next call of store may take.
func (t *trains) longest() int {
	if !t.allowed || t.singles > 0 {
		return 1
	}
	return longestTrain
}

// store stores parcels in order, and passes stored each that is.
func (t *trains) store(ctx context.Context, train []*parcel, stored func(*parcel)) error {
	t.singles--
	var doubt time.Time
	if len(train) > 1 {
		doubt = time.Now().Round(0)
		if t.storeLinked(ctx, train) == nil {
			for _, p := range train {
				stored(p)
			}
			return nil
		}
		t.singles = singlesAfterBreak
	}
	for _, p := range train {
		if _, err := t.storer.storeAgain(ctx, t.message(p), doubt); err != nil {
			return err
		}
		stored(p)
	}
	return nil
}

// storeLinked makes one attempt, in which only the last chunk is acknowledged.
func (t *trains) storeLinked(ctx context.Context, train []*parcel) error {
	ctx, cancel := context.WithTimeout(ctx, trainPatience)
	defer cancel()
	previous := ""
	link := func(p *parcel) *nats.Msg {
		msg, id := t.message(p), rand.Text()
		msg.Header = nats.Header{jetstream.MsgIDHeader: {id}}
		if previous != "" {
			msg.Header.Set(jetstream.ExpectedLastMsgIDHeader, previous)
		}
		previous = id
		return msg
	}
	last := len(train) - 1
	for _, p := range train[:last] {
		if err := t.storer.js.Conn().PublishMsg(link(p)); err != nil {
			return err
		}
	}
	_, err := stream.StoreOnce(ctx, t.storer.js, link(train[last]))
	return err
}

func (t *trains) message(p *parcel) *nats.Msg {
	p.ready.Wait()
	return &nats.Msg{Subject: t.subject, Data: p.encoded}
}
