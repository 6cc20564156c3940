package rollout

import (
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Revision names one revision of a SyncedObject. Only SyncedObject is set for one that Tender generates, which has none.
type Revision struct {
	SyncedObject string
	Number       int32
	Hash         string
	// Recorded says that it is stored. Until then, Number is the one that it is going to get.
	Recorded bool
}

// Version is one revision of a release, as it was rendered for one cluster. It is immutable.
type Version struct {
	// SyncedObject and Number name the revision. Number is 0 if the hub does not know it, or if the SyncedObject has no revisions.
	SyncedObject string
	Number       int32
	// Empty says that this is the empty release, with which a cluster prunes the objects.
	Empty  bool
	Digest string
	// ContentHash identifies the objects and options, whichever way they are packed. It is empty if the hub does not know it.
	ContentHash string
}

// Is reports whether this is a version of that revision. The receiver may be nil.
func (v *Version) Is(syncedObject string, number int32) bool {
	return v != nil && number > 0 && v.Number == number && v.SyncedObject == syncedObject
}

// HasDigest reports whether the version has that digest. The receiver may be nil.
func (v *Version) HasDigest(digest string) bool {
	return v != nil && digest != "" && v.Digest == digest
}

// UninstallHash is the ContentHash of each step in which Helm uninstalls a release. They are a part of the removal that follows.
const UninstallHash = "uninstall"

// SameContent reports whether two versions put the same on a cluster. The receiver may be nil.
func (v *Version) SameContent(other Version) bool {
	return v.HasDigest(other.Digest) ||
		v != nil && (other.ContentHash != "" && v.ContentHash == other.ContentHash || v.ContentHash == UninstallHash && other.Empty)
}

// Known is what the hub knows about one release on one cluster.
type Known struct {
	// Has is the version that the cluster last reported on, whether it applied it or not. It is nil if there is none.
	Has *Version
	// Applied says that the cluster's last report on Has was a success.
	Applied bool
	// Running is the last version that it applied, or nil.
	Running *Version
	// Failure is the reason of its last report, if that was about the version that it is told to run.
	Failure fleetv1.ReleaseReason

	// Offered is the version that the cluster's last index names, or nil.
	Offered *Version
	// Exact says that this process published Offered as the version to run, and not as one for a machine that lacks the release.
	Exact bool
	// Promoted says that Offered stands outside the cluster's window.
	Promoted bool
	// PromotedGoal is a digest that was promoted, and could not be offered yet.
	PromotedGoal string
	// Withdrawn is an earlier offer that the cluster may have fetched, and has not reported on.
	Withdrawn *Version

	// InDoubt says that Has may be out of date, as when it was read from a status. The cluster's next report tells.
	InDoubt bool
	// FirstContact says that the hub has had no word of the cluster's releases. It is either new, or the hub was restored without statuses.
	FirstContact bool
	// PlannedAt is when the inputs of the cluster's last index were read.
	PlannedAt time.Time

	Restore
	Inputs
}

// Restore is what a hub that may have been restored knows about one release on one cluster.
type Restore struct {
	// Suspected says that the cluster may run something newer than the hub has. KeptAt is the last plan's, if there was one.
	Suspected bool
	KeptAt    string
	// Report says how the cluster's last report compares with what the hub has stored.
	Report Report
	// Rendered is from the flux.Mark of that report, or 0.
	Rendered uint64
	// Absent says that the cluster did not have the release, so that it has nothing to lose, and may never report on it.
	Absent bool
}

// Report says whether a cluster has reported what the hub expected.
type Report uint8

// The kinds of report.
const (
	// NoReport has come since the manager started.
	NoReport Report = iota
	// Expected is about a digest that the hub has offered, or that the Cluster's status had.
	Expected
	// Unexpected is about another digest.
	Unexpected
	// Foreign names a revision that the hub does not have.
	Foreign
)

// Inputs is what a ramp needs to know about one release on one cluster.
type Inputs struct {
	// Changed is the Cluster's own input that has changed since the last plan. Outstanding is the input of the last plan's change,
	// if the cluster has yet to apply that.
	Changed, Outstanding fleetv1.ChangedInput
	// Pinned says that the last index told the cluster to run Offered.
	Pinned bool
	// Ran has the last two versions that the cluster has applied. Going back to one is an undo. They may be nil.
	Ran [2]*Version
	// StopsRamp says that the cluster fails on a change of an input.
	StopsRamp bool
}

// Unanswered returns the offers that the cluster may have taken since it reported on Has.
func (k *Known) Unanswered() []*Version {
	var offers []*Version
	if k.Withdrawn != nil {
		offers = append(offers, k.Withdrawn)
	}
	if k.Exact && !k.Has.SameContent(*k.Offered) {
		offers = append(offers, k.Offered)
	}
	return offers
}

// HasOnly reports whether the cluster has reported on a version's content, and cannot have taken another offer since.
func (k *Known) HasOnly(version Version) bool {
	return k.Has.SameContent(version) && len(k.Unanswered()) == 0
}

// HasNothingToLose reports whether the cluster is known to lack the release's objects.
func (k *Known) HasNothingToLose() bool {
	if k.Has != nil {
		return k.Has.Empty
	}
	return k.Offered == nil && k.Withdrawn == nil && !k.InDoubt
}

// SafeToOffer reports whether the cluster is known to have nothing newer than Has, other than a version of the given revision.
// Only then can a revision that is not the newest be offered, without a risk of taking the cluster backwards.
func (k *Known) SafeToOffer(syncedObject string, number int32) bool {
	for _, offer := range k.Unanswered() {
		if !offer.Is(syncedObject, number) {
			return false
		}
	}
	return !k.InDoubt && !k.FirstContact && (k.Has == nil || k.Has.Empty || k.Has.Number > 0)
}
