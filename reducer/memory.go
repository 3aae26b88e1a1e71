package reducer

import (
	"fmt"
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// memoryShare is the part of a container's or machine's memory that counts may
// take by default. The rest is for what is on its way, for an export's frozen
// copy, and for the partitions of a reducer that fails.
const memoryShare = 0.4

// memory weighs a reducer's jobs against their limits. The limits are soft:
// committed batches always apply, and mappers pause.
type memory struct {
	defaultLimit int64

	mu   sync.Mutex
	used map[*share]int64
}

func newMemory() *memory {
	available := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if limit, err := provider(); err == nil {
			available = min(available, limit)
		}
	}
	return &memory{defaultLimit: int64(float64(available) * memoryShare), used: map[*share]int64{}}
}

// check records a job's usage, and returns its limit and, if it has reached that, what to tell the user.
func (m *memory) check(s *share, u usage) (limit int64, full string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used[s] = int64(u.bytes)
	used, limit := int64(u.bytes), s.live.Now().MemoryLimit
	if limit == 0 {
		used, limit = 0, m.defaultLimit
		for _, bytes := range m.used {
			used += bytes
		}
	}
	switch {
	case u.nearlyFull:
		full = "a partition holds 3 GiB of words, which is its limit; count into a new job with more --partitions"
	case used >= limit:
		full = fmt.Sprintf("a reducer holds %s and its memory limit is %s; add reducers, or raise the limit with `jetcount job set %s --memory-limit`",
			humanize.IBytes(uint64(used)), humanize.IBytes(uint64(limit)), s.job.Name)
	}
	return limit, full
}

func (m *memory) forget(s *share) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.used, s)
}
