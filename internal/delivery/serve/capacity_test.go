package serve

import "testing"

func TestHoldsLeaveFilesForPullsAndEvents(t *testing.T) {
	for openFiles, want := range map[int64]int64{1024: 512, 20000: 17696} {
		if got := maxHolds(openFiles); got != want {
			t.Errorf("a process with %d files holds %d long polls, want %d", openFiles, got, want)
		}
	}
}
