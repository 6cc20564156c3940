// Package config holds what the versions of the manager's configuration share.
package config

import "fmt"

// Older is a version of the configuration that can be converted to a newer one.
type Older interface {
	// Upgrade returns a pointer to the same configuration in the next version,
	// with that version's defaults for the fields that this one does not set.
	Upgrade(report *Report) any
}

// Report is what one conversion did. Paths are dotted, as in cache.syncPeriod.
type Report struct {
	// Moves are the fields that have a new place.
	Moves []Move
	// Losses are the values that were dropped or changed.
	Losses []Loss
}

// Move is a field's path in one version and in the next.
type Move struct{ From, To string }

// Loss is a value that the conversion dropped or changed.
type Loss struct{ Path, Why string }

// Moved records a field's new place.
func (r *Report) Moved(from, to string) { r.Moves = append(r.Moves, Move{From: from, To: to}) }

// Lost records that the value at a path of the older version was dropped or changed.
func (r *Report) Lost(path, format string, args ...any) {
	r.Losses = append(r.Losses, Loss{Path: path, Why: fmt.Sprintf(format, args...)})
}
