package intern_test

import (
	"testing"

	"github.com/tenderfleet/tender/internal/intern"
)

func TestACommonValueIsSharedAmongManyThatAreNot(t *testing.T) {
	const clusters = 10000
	var table intern.Table[int]
	copies := map[*int]bool{}
	for own := 1; own <= clusters; own++ {
		common := table.Pointer(0)
		if got := table.Pointer(own); *got != own || *common != 0 {
			t.Fatalf("%d and 0 became %d and %d", own, *got, *common)
		}
		copies[common] = true
	}
	// About five are expected.
	if len(copies) > clusters/100 {
		t.Errorf("%d clusters have %d copies of one value", clusters, len(copies))
	}
}
