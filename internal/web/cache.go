package web

import (
	"maps"
	"sync"
	"time"
)

const (
	// freshFor is the page's polling interval, so any number of pages with the
	// same view ask as often as one. Longer would make the counts jump.
	freshFor = time.Second
	// These two hold the cache to 16 MiB. What does not fit is only asked again.
	maxEntries   = 256
	maxEntrySize = 64 << 10
)

// A cache lets identical requests share one call, and its answer for a moment after.
type cache struct {
	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	answer                // set before done closes
	done    chan struct{} // open while the call is in flight
	expires time.Time     // zero while the call is in flight
}

func (e *entry) expired() bool { return !e.expires.IsZero() && time.Now().After(e.expires) }

func newCache() *cache { return &cache{entries: map[string]*entry{}} }

// get returns a recent answer for key, or one that is on its way, or else calls ask.
func (c *cache) get(key string, ask func() answer) answer {
	e, first := c.join(key)
	if first {
		defer c.settle(key, e)
		e.answer = ask()
		return e.answer
	}
	<-e.done
	if e.private {
		return ask()
	}
	return e.answer
}

func (c *cache) join(key string) (e *entry, first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil && !e.expired() {
		return e, false
	}
	maps.DeleteFunc(c.entries, func(_ string, e *entry) bool { return e.expired() })
	e = &entry{done: make(chan struct{})}
	if len(c.entries) < maxEntries {
		c.entries[key] = e
	}
	return e, true
}

func (c *cache) settle(key string, e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.expires = time.Now().Add(freshFor)
	if c.entries[key] == e && (e.private || len(key)+len(e.body) > maxEntrySize) {
		delete(c.entries, key)
	}
	close(e.done)
}
