package manager

import "testing"

func TestALargerHeapIsGivenLessRoomToGrow(t *testing.T) {
	for mebibytes, want := range map[uint64]int{0: 100, 28: 100, 56: 50, 70: 40, 4000: 25} {
		if got := gcPercent(mebibytes << 20); got != want {
			t.Errorf("%d MiB may grow by %d%%, want %d%%", mebibytes, got, want)
		}
	}
}
