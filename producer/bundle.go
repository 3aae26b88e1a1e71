package producer

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/job"
	"github.com/jetcount/jetcount/internal/record"
)

const (
	// bundleText is the most text that a packer joins. A longer message goes alone.
	bundleText = record.MaxSize - segmentSize - chunkFrame
	// bundleCost and replyCost are what a bundle and a reply subject are reckoned to hold beside their bytes.
	bundleCost = 256
	replyCost  = 32
)

var (
	errBufferFull = errors.New("jetcount's buffer for lines is full; wait, and send this again")
	errTooLarge   = errors.New("the message is too large to store; send its lines in several messages")
)

// A bundle is what a packer stores in one write, or else a flush.
type bundle struct {
	text    []byte
	id      string // the Nats-Msg-Id of its only message, if that had one
	replies []string
	// unasked counts the lines whose senders would never hear that they were lost.
	unasked uint64
	cost    int    // against the packer's buffer
	flush   string // the reply subject of a flush
}

func (b *bundle) hasRoom(text []byte) bool {
	return b.flush == "" && b.id == "" && len(b.text)+len(text) < bundleText
}

// add appends a message, and returns what that costs.
func (b *bundle) add(text []byte, reply string) int {
	cost := len(text) + 1
	if b.cost == 0 {
		cost += bundleCost
	}
	if need := len(b.text) + len(text) + 1; need > cap(b.text) {
		// append would grow a large buffer by quarters, copying it over and over.
		b.text = append(make([]byte, 0, max(need, min(4*cap(b.text), bundleText))), b.text...)
	}
	b.text = append(b.text, text...)
	if len(text) == 0 || text[len(text)-1] != '\n' {
		b.text = append(b.text, '\n')
	}
	if reply == "" {
		b.unasked += countLines(text)
	} else {
		b.replies = append(b.replies, reply)
		cost += len(reply) + replyCost
	}
	b.cost += cost
	return cost
}

func countLines(message []byte) uint64 {
	return uint64(bytes.Count(message[:max(len(message)-1, 0)], []byte{'\n'}) + 1)
}

// refusal returns err as JetStream would, so that any client's publish fails with it.
func refusal(err error) []byte {
	api := jetstream.APIError{Code: 503, Description: err.Error()}
	switch {
	case errors.Is(err, errBufferFull):
		api.Code = 429
	case errors.Is(err, errTooLarge):
		api.Code = 400
	case errors.Is(err, job.ErrNotFound):
		api.Code = 404
	}
	answer, _ := json.Marshal(map[string]jetstream.APIError{"error": api}) // plain fields cannot fail
	return answer
}
