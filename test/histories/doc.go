// Package histories runs random histories of a fleet through the real delivery and syncedObject controllers, on the clock of
// testing/synctest. Users edit, relabel, approve and abort, while watches lag, revisions get lost, links fail, and the manager
// crashes or is restored. A history that breaks a promise is cut down to the steps that matter, and printed.
//
// The API server is in memory, and the clusters are test/simulated's Flux. manager_test.go is the only file that knows how the
// controllers are wired.
//
// The judges know what users did, what the clusters hold and what the API server has stored, and nothing of the manager's memory.
// A seed fixes what happens and when, but not the order of goroutines, so a promise must hold for every order. A change on a
// cluster is therefore judged by every moment since the manager was last at rest, and a removal must follow from a single one.
//
// To run more histories, or one again:
//
//	go test ./test/histories -seeds 500
//	go test ./test/histories -first-seed 17 -seeds 1
package histories
