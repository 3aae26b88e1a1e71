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
	return &trains{storer: s, subject: subject, allowed: wanted && s.js.Conn().ConnectedServerName() == job.EmbeddedServerName}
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
	var doubt time.Time
	whole := false
	if t.singles--; len(train) > 1 {
		doubt = time.Now().Round(0)
		if whole = t.storeLinked(ctx, train) == nil; !whole {
			t.singles = singlesAfterBreak
		}
	}
	for _, p := range train {
		if !whole {
			if _, err := t.storer.storeAgain(ctx, t.message(p), doubt); err != nil {
				return err
			}
		}
		stored(p)
	}
	return nil
}

func (t *trains) storeLinked(ctx context.Context, train []*parcel) (err error) {
	ctx, cancel := context.WithTimeout(ctx, trainPatience)
	defer cancel()
	previous := ""
	for i := 0; i < len(train) && err == nil; i++ {
		msg, id := t.message(train[i]), rand.Text()
		if msg.Header = (nats.Header{jetstream.MsgIDHeader: {id}}); i > 0 {
			msg.Header.Set(jetstream.ExpectedLastMsgIDHeader, previous)
		}
		if previous = id; i < len(train)-1 {
			err = t.storer.js.Conn().PublishMsg(msg)
		} else {
			_, err = stream.StoreOnce(ctx, t.storer.js, msg)
		}
	}
	return err
}

func (t *trains) message(p *parcel) *nats.Msg {
	p.ready.Wait()
	return &nats.Msg{Subject: t.subject, Data: p.encoded}
}
