package harness

import "golang.org/x/sync/errgroup"

// Parallel calls work for 0 to count-1, that many at once, and fails on the first error.
func Parallel(t T, count, workers int, work func(i int) error) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	Must(t, group.Wait())
}
