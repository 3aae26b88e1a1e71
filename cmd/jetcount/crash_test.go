package main_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

var (
	seed  = flag.Uint64("seed", 1, "seeds the moments of the kills")
	kills = flag.Int("kills", 8, "how often a process is killed")
)

func stored(reply *nats.Msg) bool {
	var ack jetstream.PubAck
	return json.Unmarshal(reply.Data, &ack) == nil && ack.Sequence > 0
}

// A growingFile knows its own counts.
type growingFile struct {
	path   string
	counts map[string]int
}

func (f *growingFile) grow(t *testing.T, random *rand.Rand, lines int) {
	t.Helper()
	var text []byte
	for range lines {
		word := fmt.Sprint("file", random.IntN(20_000))
		text = append(text, word+" file\n"...)
		f.counts[word]++
		f.counts["file"]++
	}
	file, err := os.OpenFile(f.path, os.O_APPEND|os.O_WRONLY, 0)
	natstest.Check(t, err)
	_, err = file.Write(text)
	natstest.Check(t, err)
	natstest.Check(t, file.Close())
}

// check publishes what is missing of the file, and compares the job with it.
func (f *growingFile) check(t *testing.T, s *service) {
	t.Helper()
	wantOutput(t, s.run("", "publish", "--wait", f.path), "")
	var want strings.Builder
	for _, word := range slices.Sorted(maps.Keys(f.counts)) {
		fmt.Fprintf(&want, "%s\t%d\n", word, f.counts[word])
	}
	wantOutput(t, s.run("", "export", "--prefix", "file"), want.String())
}

func TestKillingServeLosesAndRepeatsNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	s := serve(t, "--checkpoint-floor", "64KiB")
	nc := s.dial(nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond), nats.ReconnectJitter(0, 0), nats.ReconnectBufSize(-1))

	// Each line is sent once and has a word of its own, so an unanswered one may count or not.
	ctx, stop := context.WithCancel(t.Context())
	var (
		sending      sync.WaitGroup
		acknowledged [8][]string
		answers      atomic.Int64
	)
	for sender := range acknowledged {
		sending.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				word := fmt.Sprintf("line%d.%d", sender, i)
				if reply, err := nc.Request("jetcount.default.lines", []byte(word+" all"), 300*time.Millisecond); err == nil && stored(reply) {
					acknowledged[sender] = append(acknowledged[sender], word)
					answers.Add(1)
				} else {
					time.Sleep(5 * time.Millisecond)
				}
			}
		})
	}
	file := growingFile{write(t, "app.log", ""), map[string]int{}}
	for range *kills {
		file.grow(t, random, 100_000)
		before := answers.Load()
		natstest.Until(t, "lines flow", func() bool { return answers.Load() > before })
		publisher := proctest.Start(t, "publish", "--server", s.url, file.path)
		time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
		s.Kill()
		s.start()
		publisher.Wait() // it may have found no server
	}
	stop()
	sending.Wait()

	file.check(t, s)
	counts := map[string]string{}
	for row := range strings.Lines(s.run("", "export", "--wait", "--prefix", "line").Stdout) {
		word, count, _ := strings.Cut(row, "\t")
		if counts[word] = count; count != "1\n" {
			t.Errorf("%s is counted %s", word, count)
		}
	}
	for _, word := range slices.Concat(acknowledged[:]...) {
		if counts[word] == "" {
			t.Errorf("%s was acknowledged and is lost", word)
		}
	}
	wantOutput(t, s.run("", "get", "all"), fmt.Sprintf("all\t%d\n", len(counts)))
}

func TestKillingPublishLosesAndRepeatsNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 1))
	s := serve(t, "--lane-size", "4MiB", "--checkpoint-floor", "64KiB")
	chunks, err := s.dial().SubscribeSync("jetcount.default.chunks.>")
	natstest.Check(t, err)
	file, cutShort := growingFile{write(t, "app.log", ""), map[string]int{}}, 0
	for range *kills {
		file.grow(t, random, 300_000)
		before, _, _ := chunks.Pending()
		publisher := proctest.Start(t, "publish", "--server", s.url, file.path)
		natstest.Until(t, "a chunk is sent", func() bool {
			sent, _, _ := chunks.Pending()
			return sent > before
		})
		time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
		if publisher.Kill(); publisher.Wait().Code != 0 {
			cutShort++
		}
	}
	t.Logf("%d of %d runs were cut short", cutShort, *kills)
	file.check(t, s)
}

func TestServeDrainsWhenInterrupted(t *testing.T) {
	s := serve(t)
	nc := s.dial(nats.NoReconnect())
	for range 50_000 {
		natstest.Check(t, nc.Publish("jetcount.default.lines", []byte("unacknowledged")))
	}
	natstest.Check(t, nc.Flush())
	wantMessage(t, s.Stop(), 0, "draining")
	s.start()
	wantOutput(t, s.run("", "export", "--wait"), "unacknowledged\t50000\n")
}
