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
	result  func() answer // blocks while the call is in flight
	expires time.Time     // zero while the call is in flight
}

func (e *entry) expired() bool { return !e.expires.IsZero() && time.Now().After(e.expires) }

func newCache() *cache {
	return &cache{entries: map[string]*entry{}}
}

// get returns a recent answer for key, or one that is on its way, or else calls ask.
func (c *cache) get(key string, ask func() answer) answer {
	e, first := c.join(key, ask)
	got := e.result()
	if first {
		c.settle(key, e, !got.private && len(key)+len(got.body) <= maxEntrySize)
	} else if got.private {
		return ask()
	}
	return got
}

func (c *cache) join(key string, ask func() answer) (e *entry, first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil && !e.expired() {
		return e, false
	}
	maps.DeleteFunc(c.entries, func(_ string, e *entry) bool { return e.expired() })
	e = &entry{result: sync.OnceValue(ask)}
	if len(c.entries) < maxEntries {
		c.entries[key] = e
	}
	return e, true
}

func (c *cache) settle(key string, e *entry, keep bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.expires = time.Now().Add(freshFor)
	if !keep && c.entries[key] == e {
		delete(c.entries, key)
	}
}
