package embedded

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapFloor is the heap that may fill before a collection. More means fewer of
	// them, and more memory that has to be faulted in once.
	heapFloor = 128 << 20
	// leastGrowth, in percent, applies to larger heaps. They are mostly message
	// blocks without pointers, which cost little to collect often.
	leastGrowth = 50
)

// SteadyHeap tunes the process's garbage collector for a server, unless GOGC is set.
//
// NATS allocates each message about four times on its way, while little stays
// live. By default the heap would be collected every few megabytes, and handed
// back to the system and faulted in again as the live part rises and falls.
func SteadyHeap() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), 4<<20) // the runtime reckons with no less
	debug.SetGCPercent(max(int(100*heapFloor/live)-100, leastGrowth))
	runtime.AddCleanup(new([64]byte), func(struct{}) { SteadyHeap() }, struct{}{}) // again after the next collection
}
