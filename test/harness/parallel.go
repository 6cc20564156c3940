package harness

import "golang.org/x/sync/errgroup"

// Parallel calls work for each number from 0 to count-1, with limited concurrency, and fails on the first error.
func Parallel(t T, count, workers int, work func(i int) error) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	Must(t, group.Wait())
}
