package serve

import (
	"math"
	"runtime/metrics"
	"sync"
	"syscall"
)

// hasMemory reports whether what the process needs is well below GOMEMLIMIT. The rest is for garbage, and for the peak of a rollout.
func hasMemory() bool {
	samples := []metrics.Sample{{Name: "/gc/gomemlimit:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	limit, live, stacks := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
	return live+stacks < limit/10*7
}

// maxHolds is how many long polls a process with that limit on open files may hold, and still take pulls and events.
func maxHolds(openFiles int64) int64 {
	const ownFiles = 256
	return max(openFiles-int64(DefaultLimits().Connections)-ownFiles, openFiles/2)
}

var openFilesLimit = sync.OnceValue(func() int64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It fails only for an unknown resource.
	return int64(min(limit.Cur, math.MaxInt32))
})
