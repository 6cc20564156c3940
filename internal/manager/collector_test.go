package manager

import "testing"

func TestALargerHeapIsGivenLessRoomToGrow(t *testing.T) {
	for mebibytes, want := range map[uint64]int{0: 100, 24: 100, 48: 50, 60: 40, 4000: 20} {
		if got := gcPercent(mebibytes << 20); got != want {
			t.Errorf("%d MiB may grow by %d%%, want %d%%", mebibytes, got, want)
		}
	}
}
