package manager

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// gcPercent returns how far the heap may grow between two garbage collections. Go's default of 100% suits a small heap. A large heap is
// mostly caches, and letting it double would nearly double the process's memory.
func gcPercent(liveBytes uint64) int {
	const room, least, most = 24 << 20, 20, 100
	return int(min(max(100*room/max(liveBytes, 1), least), most))
}

// paceCollector keeps the garbage collector set to gcPercent until ctx ends. It does nothing if GOGC is set.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, gcPercent(0)
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(live)
		if percent := gcPercent(live[0].Value.Uint64()); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	}
}
