package v1alpha1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Token selects the credential that the hub derives for a cluster.
type Token struct {
	// Generation numbers the token. Increase it to rotate the token. It cannot be lowered.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:XValidation:rule="self >= oldSelf",message="token.generation cannot be lowered: that would bring an old token back to life"
	// +optional
	Generation int64 `json:"generation,omitempty"`

	// RevokeOlder refuses every older token at once, so the cluster must be joined
	// again. Without it, the old token works until the new one is used.
	// +optional
	RevokeOlder bool `json:"revokeOlder,omitempty"`
}

// EarlierToken is the last token of a Cluster that was deleted. `tenderctl cluster readmit` makes the hub accept it again.
type EarlierToken struct {
	// Generation numbers the token.
	Generation int64 `json:"generation"`

	// Revoked says that the token was revoked before the deletion, so it cannot be readmitted.
	// +optional
	Revoked bool `json:"revoked,omitempty"`
}

// ReleaseState is the state of a release on one cluster.
// +kubebuilder:validation:Enum=Pending;Applied;Failed;Held;Removing;Waiting
type ReleaseState string

// The states of a release.
const (
	// ReleasePending means that the release is published, and the cluster has not reported on it yet.
	ReleasePending ReleaseState = "Pending"
	// ReleaseApplied means that the cluster has applied the release and, if spec.wait is true, found it healthy.
	ReleaseApplied ReleaseState = "Applied"
	// ReleaseFailed means that the cluster could not pull or apply the release. It stays failed if it is then held.
	ReleaseFailed ReleaseState = "Failed"
	// ReleaseHeld means that the hub offers no update of the release, so the cluster keeps what it has.
	ReleaseHeld ReleaseState = "Held"
	// ReleaseRemoving means that the cluster is offered an empty release, and has not yet confirmed that it pruned the objects.
	ReleaseRemoving ReleaseState = "Removing"
	// ReleaseWaiting has a change that the cluster is not offered yet. The cluster keeps what it has, and the message says what it waits for.
	ReleaseWaiting ReleaseState = "Waiting"
)

// LongPollState says whether a cluster hears of a change at once. A later version may add states.
type LongPollState string

// The states of a long poll. In all but LongPollWorking, the cluster polls at the configured interval.
const (
	// LongPollOffered means that the cluster's index has a long poll, which has yet to show that it works.
	LongPollOffered LongPollState = "Offered"
	// LongPollWorking means that the cluster has come back after a hold, and is not overdue.
	LongPollWorking LongPollState = "Working"
	// LongPollInterrupted means that the holds kept breaking off, as behind a proxy with a short timeout. The hub tries again later.
	LongPollInterrupted LongPollState = "Interrupted"
	// LongPollNoCapacity means that the manager lacked the memory or the file descriptors to hold it. The hub tries again later.
	LongPollNoCapacity LongPollState = "NoCapacity"
)

// DeliveryStatus is what a cluster is offered, and what it has reported.
type DeliveryStatus struct {
	// Digest identifies the cluster's current index, which is the artifact that lists its releases.
	// +optional
	Digest string `json:"digest,omitempty"`

	// IndexFailure says whether pulling or applying the index has failed, while the Applied condition has the reason IndexFailed.
	// +optional
	IndexFailure ReleaseReason `json:"indexFailure,omitempty"`

	// TokenGeneration is the newest token that the cluster has used. Older ones are refused.
	// +optional
	TokenGeneration int64 `json:"tokenGeneration,omitempty"`

	// Incarnation sets the Cluster's tokens apart from those of earlier Clusters of its name, which the hub refuses.
	// It is absent for the first Cluster that had the name.
	// +optional
	Incarnation int64 `json:"incarnation,omitempty"`

	// EarlierToken is the token that died with an earlier Cluster of this name.
	// +optional
	EarlierToken EarlierToken `json:"earlierToken,omitzero"`

	// HubIdentity is a fingerprint of the Secret tender-identity as it was when the hub last heard from the cluster. The hub uses
	// it to detect that the Secret has been lost or replaced.
	// +optional
	HubIdentity string `json:"hubIdentity,omitempty"`

	// HubRestoredAt is the last time that the hub started after a long absence, and so may have been restored. The hub uses it
	// to tell whether this status has taken that into account.
	// +optional
	HubRestoredAt metav1.Time `json:"hubRestoredAt,omitzero"`

	// PollInterval is the interval in the last index that the cluster fetched: ten times the setting while the long poll works.
	// The hub measures the cluster's silence by it, so changing delivery.pollInterval disconnects no cluster. It is unset with a registry.
	// +optional
	PollInterval metav1.Duration `json:"pollInterval,omitzero"`

	// LongPoll is Offered, Working, Interrupted or NoCapacity. It is absent if the settings give the cluster no long poll.
	// +optional
	LongPoll LongPollState `json:"longPoll,omitempty"`

	// LastSeen is when the hub last heard from a cluster that is no longer connected. It is absent while the cluster is connected,
	// so that a poll costs no write, and if the cluster went silent while no manager ran.
	// +optional
	LastSeen metav1.Time `json:"lastSeen,omitzero"`

	// Releases are the releases in the index, sorted by name.
	// +listType=atomic
	// +optional
	Releases []ReleaseStatus `json:"releases,omitempty"`

	// OrphanedCharts names the HelmReleases of the releases that have left the index, until the cluster has suspended them.
	// +listType=atomic
	// +optional
	OrphanedCharts []string `json:"orphanedCharts,omitempty"`

	// History has the last 20 changes of the releases, oldest first.
	// +listType=atomic
	// +optional
	History []ReleaseChange `json:"history,omitempty"`
}

// ReleaseStatus is one release on one cluster.
type ReleaseStatus struct {
	// Name is the release's name.
	Name string `json:"name"`

	// SyncedObject names the SyncedObject that supplies the release to this cluster, or that asked for its removal.
	SyncedObject string `json:"syncedObject"`

	// Revision is the digest of the release's artifact. While the release is held, it is
	// the one that fails on the cluster, or else the last that the cluster applied.
	// +optional
	Revision string `json:"revision,omitempty"`

	// ContentHash identifies the objects in that artifact, whichever way they are packed. It is set where changes are gradual.
	// +optional
	ContentHash string `json:"contentHash,omitempty"`

	// State is the release's state on this cluster.
	State ReleaseState `json:"state"`

	// Reason names why the release is held, is waiting or has failed.
	// +optional
	Reason ReleaseReason `json:"reason,omitempty"`

	// Message says why the release is held, is waiting or has failed.
	// +optional
	Message string `json:"message,omitempty"`

	// Held says why a release that has failed is also held, so that no edit reaches the cluster.
	// It is empty in the state Held, where Message says why.
	// +optional
	Held string `json:"held,omitempty"`

	// Waiting says what a release that has failed is also waiting for. It is empty in the state Waiting, where Message says that.
	// +optional
	Waiting string `json:"waiting,omitempty"`

	// BlockedBy is the reason that goes with Held or Waiting.
	// +optional
	BlockedBy ReleaseReason `json:"blockedBy,omitempty"`

	// FailsOn is the number of the revision on which a release fails that is also held or waiting.
	// +optional
	FailsOn int32 `json:"failsOn,omitempty"`

	// Offered is the number of the SyncedObjectRevision that the cluster's index names. It is absent if the index names none.
	// +optional
	Offered int32 `json:"offered,omitempty"`

	// Running is the number of the revision that the cluster last applied. It is absent if there is none, or the hub does not know.
	// +optional
	Running int32 `json:"running,omitempty"`

	// RunningFrom names the SyncedObject that Running is a revision of, if it is not the one that supplies the release now.
	// +optional
	RunningFrom string `json:"runningFrom,omitempty"`

	// AppliedAt is when the hub heard that the cluster had applied what it runs.
	// +optional
	AppliedAt metav1.Time `json:"appliedAt,omitzero"`

	// ChangedInput names the input behind a change with no revision, while that waits, is pending or fails.
	// +optional
	ChangedInput ChangedInput `json:"changedInput,omitempty"`

	// KeptAt is set while the hub may have been restored, and so leaves the release as it is. It identifies the SyncedObject's
	// content at that time, because an edit ends the wait.
	// +optional
	KeptAt string `json:"keptAt,omitempty"`

	// StopsRamp says that the cluster fails on a change with no revision, which counts towards maxFailed.
	// +optional
	StopsRamp bool `json:"stopsRamp,omitempty"`

	// Promoted says that a pending offer was promoted, so that it stands outside the cluster's window.
	// +optional
	Promoted bool `json:"promoted,omitempty"`

	// FailedBefore says that the release was already failing on the stable revision, so that a failure does not halt the rollout.
	// +optional
	FailedBefore bool `json:"failedBefore,omitempty"`

	// WentSilentOn is the number of a revision that the cluster fetched, and then went silent. The rollout counts that as a failure.
	// +optional
	WentSilentOn int32 `json:"wentSilentOn,omitempty"`

	// PruneFailed says that Flux could not delete an object that has left the release, and has not reported deleting it since.
	// +optional
	PruneFailed bool `json:"pruneFailed,omitempty"`

	// Helm is set while the cluster may have the release under Helm.
	// +optional
	Helm *HelmStatus `json:"helm,omitempty"`

	// NotReportedSince is set while the cluster is connected and has stopped reporting on this release, as after `flux suspend`.
	// The other fields then say what was true at that time.
	// +optional
	NotReportedSince *metav1.Time `json:"notReportedSince,omitempty"`

	// LastDrift is the last time that Flux had to repair the release.
	// +optional
	LastDrift *Drift `json:"lastDrift,omitempty"`
}

// Obstacle returns why the release is held or waits, which one that has failed may be too. Otherwise it returns Reason.
func (s ReleaseStatus) Obstacle() ReleaseReason { return cmp.Or(s.BlockedBy, s.Reason) }

// ChangedInput names what has changed a release on a cluster without a new revision. A later version may add inputs.
type ChangedInput string

// The inputs that can change a release.
const (
	// ChangedValues and ChangedLabels are the Cluster's.
	ChangedValues ChangedInput = "Values"
	ChangedLabels ChangedInput = "Labels"
	// ChangedSecret is a Secret in secretRefs that is not part of the revision.
	ChangedSecret ChangedInput = "Secret"
	// ChangedSettings is the content of a SyncedObject that Tender generates.
	ChangedSettings ChangedInput = "Settings"
	// ChangedOther is an input that changed while no manager ran, or an object that another release now shares.
	ChangedOther ChangedInput = "Other"
)

// Drift says that objects on a cluster were changed or deleted, and that Flux put them back.
type Drift struct {
	// Time is when the hub heard of the repair. While the same objects keep drifting, it advances once an hour.
	Time metav1.Time `json:"time"`
	// Objects names up to ten of the objects, each as Kind/namespace/name or Kind/name.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	Objects []string `json:"objects"`
}

// ReleaseChange is one change of a release's state or revision on a cluster.
type ReleaseChange struct {
	// Release is the release's name.
	Release string `json:"release"`
	// Number is the revision that the cluster was offered. It is absent for a release that has no revisions.
	// +optional
	Number int32 `json:"number,omitempty"`
	// State is the release's new state.
	State ReleaseState `json:"state"`
	// Input names what has changed, if that is not the revision. It is set where such changes ramp up.
	// +optional
	Input ChangedInput `json:"input,omitempty"`
	// Left is set if the release has left the cluster's index, and says what became of its objects. State is then Removing.
	// +optional
	Left Departure `json:"left,omitempty"`
	// Time is when the hub recorded the change.
	Time metav1.Time `json:"time"`
}

// Outcome is the word for the change: how the release left, or else its new state.
func (c ReleaseChange) Outcome() string {
	if c.Left != "" {
		return string(c.Left)
	}
	return string(c.State)
}

// Departure says what became of the objects of a release that has left a cluster's index.
// +kubebuilder:validation:Enum=Removed;Orphaned
type Departure string

// The ways in which a release leaves a cluster's index.
const (
	// ReleaseRemoved means that the cluster has confirmed that it pruned the objects.
	ReleaseRemoved Departure = "Removed"
	// ReleaseOrphaned means that the objects stay on the cluster, and are no longer repaired.
	ReleaseOrphaned Departure = "Orphaned"
)
