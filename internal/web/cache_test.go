package web

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestManyPagesCostAsMuchAsOne(t *testing.T) {
	const pages, polls = 100, 10
	for _, test := range []struct {
		name  string
		reply answer
		most  int64
	}{
		{"kept", answer{body: []byte("{}")}, polls + 1},
		{"too large to keep", answer{body: make([]byte, maxEntrySize+1)}, pages * polls / 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newCache()
			var calls atomic.Int64
			var open sync.WaitGroup
			for page := range pages {
				open.Go(func() {
					time.Sleep(time.Duration(page) * freshFor / pages)
					for range polls {
						got := c.get("top", func() answer { calls.Add(1); time.Sleep(freshFor / 10); return test.reply })
						if len(got.body) != len(test.reply.body) {
							t.Errorf("%s: got %d bytes", test.name, len(got.body))
						}
						time.Sleep(freshFor)
					}
				})
			}
			open.Wait()
			if n := calls.Load(); n < polls-1 || n > test.most {
				t.Errorf("%s: %d pages polling %d times made %d calls", test.name, pages, polls, n)
			}
		})
	}
}

func TestAPrivateAnswerIsNotShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache()
		var callers sync.WaitGroup
		for caller := range byte(5) {
			callers.Go(func() {
				got := c.get("top", func() answer { time.Sleep(time.Second); return answer{body: []byte{caller}, private: true} })
				if got.body[0] != caller {
					t.Errorf("caller %d got the answer of caller %d", caller, got.body[0])
				}
			})
		}
		callers.Wait()
	})
}

func TestTheCacheIsBounded(t *testing.T) {
	c := newCache()
	for i := range 3 * maxEntries {
		key := strconv.Itoa(i)
		if got := c.get(key, func() answer { return answer{body: []byte(key)} }); string(got.body) != key || len(c.entries) > maxEntries {
			t.Fatalf("key %s: got %s, with %d entries", key, got.body, len(c.entries))
		}
	}
}
