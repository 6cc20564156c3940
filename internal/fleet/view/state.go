// Package view says what state a cluster or a release is in, and why. The syncedObject controller and
// every tenderctl command ask it, so they cannot disagree.
//
// It is pure: Clusters and SyncedObjects go in, and states, counts and explanations come out.
package view

import (
	"cmp"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// State is the state of a release on a cluster, or of a cluster as a whole.
type State string

// The states are those that a Cluster's status has for a release, and Offline.
const (
	Failed   = State(fleetv1.ReleaseFailed)
	Held     = State(fleetv1.ReleaseHeld)
	Offline  = State(fleetv1.ProblemOffline)
	Removing = State(fleetv1.ReleaseRemoving)
	Pending  = State(fleetv1.ReleasePending)
	Waiting  = State(fleetv1.ReleaseWaiting)
	Applied  = State(fleetv1.ReleaseApplied)
)

// States returns all the states, worst first.
func States() []State { return []State{Failed, Held, Offline, Removing, Pending, Waiting, Applied} }

// WorseFirst compares two states for sorting.
func WorseFirst(a, b State) int {
	return cmp.Compare(slices.Index(States(), a), slices.Index(States(), b))
}

// Delivery holds the facts about a cluster that affect every one of its releases.
// tenderctl reads them from a Cluster's status with [DeliveryOf]. The controller has them in memory, before they are written there.
type Delivery struct {
	// Offline says that the cluster is not connected, and OfflineMessage says why.
	Offline        bool
	OfflineMessage string
	// IndexFailure is what the cluster reported when it could not apply its index.
	IndexFailure string
	// PublishFailure is why the hub could not publish the cluster's current index. The releases are then those of the index before.
	PublishFailure string
}

// IsHeld reports whether the hub sends nothing new for a release. Its state is then Held, or Failed if it had failed before.
func IsHeld(release fleetv1.ReleaseStatus) bool {
	return release.State == fleetv1.ReleaseHeld || release.Held != ""
}

// ReleaseState returns the state of one of the cluster's releases, and a message that explains it, if there is anything to explain.
func (d Delivery) ReleaseState(release fleetv1.ReleaseStatus) (State, string) {
	state, message := State(release.State), release.Message
	if release.Held != "" {
		message += " (the release is also held): " + release.Held
	} else if release.Waiting != "" {
		message += " (the next change is " + release.Waiting + ")"
	}
	if release.NotReportedSince != nil && !d.Offline && state != Failed && state != Held {
		message = strings.TrimPrefix(message+"; ", "; ") + explainNotReported(release)
	}
	if d.PublishFailure != "" && state != Failed && state != Removing {
		// What the cluster runs, or is held at, may no longer be what the spec asks for.
		state, message = Pending, d.PublishFailure
	}
	switch {
	case state == Failed && d.Offline && IsHeld(release):
		// Offline would promise that the cluster catches up when it returns, and a held one does not.
		return Held, message
	case state == Failed && d.Offline && message != "":
		return Offline, d.OfflineMessage + "; its last report was a failure: " + message
	case (state == Failed || state == Pending) && d.Offline:
		return Offline, d.OfflineMessage
	case state == Pending && d.IndexFailure != "":
		return Failed, d.IndexFailure
	}
	return state, message
}
