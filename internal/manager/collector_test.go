package manager

import "testing"

func TestALargerHeapIsGivenLessRoomToGrow(t *testing.T) {
	for mebibytes, want := range map[uint64]int{0: 100, 32: 100, 64: 50, 80: 40, 4000: 30} {
		if got := gcPercent(mebibytes << 20); got != want {
			t.Errorf("%d MiB may grow by %d%%, want %d%%", mebibytes, got, want)
		}
	}
}
