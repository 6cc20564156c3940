package ramp

import "github.com/tenderfleet/tender/internal/delivery/rollout"

// Rounds returns how many rounds a ramp takes if every cluster succeeds, and all are equally quick.
// changing are the connected clusters that get the change, and all those that have the release. The strategy may be nil.
func Rounds(changing, all int, strategy *rollout.Strategy) (rounds int) {
	limit := strategy.MaxConcurrent(max(all, changing))
	for places := 1; changing > 0; places = min(2*places, limit) {
		changing -= places
		rounds++
	}
	return rounds
}
