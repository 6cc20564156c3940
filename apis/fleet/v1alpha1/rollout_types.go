package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The annotations with which earlier versions of Tender steered a rollout. One that is pending at the upgrade is still carried out.
const (
	ApproveAnnotation = Group + "/approve"
	PromoteAnnotation = Group + "/promote"
	AbortAnnotation   = Group + "/abort"
)

// RolledOutCondition is true on a SyncedObject whose newest revision has passed every stage.
// Its reason is the rollout's phase, or one of the reasons below, or Paused or Invalid.
const RolledOutCondition = "RolledOut"

// Reasons of the RolledOut condition, beside the phases.
const (
	// StalledReason says that a stage does not pass by itself, as when all its clusters are offline.
	StalledReason = "Stalled"
	// AwaitingWindowReason says that a stage waits only for clusters whose window is closed, or which are in a freeze.
	AwaitingWindowReason = "AwaitingWindow"
	// StrategyMissingReason says that the RolloutStrategy does not exist, so the release is held.
	StrategyMissingReason = "StrategyMissing"
	// StrategyInvalidReason says that the RolloutStrategy cannot be read, so the release is held.
	StrategyInvalidReason = "StrategyInvalid"
	// RevisionNotRecordedReason says that the SyncedObjectRevision could not be created.
	RevisionNotRecordedReason = "RevisionNotRecorded"
)

// WaitingReason is that of an Applied condition while clusters wait for a stage, a window or a dependency.
const WaitingReason = "Waiting"

// RolloutPhase is how far a rollout has come.
// +kubebuilder:validation:Enum=Progressing;AwaitingApproval;Halted;RolledBack;Complete
type RolloutPhase string

// The phases of a rollout.
const (
	// RolloutProgressing offers the revision to the stages that have started.
	RolloutProgressing RolloutPhase = "Progressing"
	// RolloutAwaitingApproval waits for a person before it starts the next stage.
	RolloutAwaitingApproval RolloutPhase = "AwaitingApproval"
	// RolloutHalted has too many failures, and offers the revision to no other cluster. It goes on if they heal.
	RolloutHalted RolloutPhase = "Halted"
	// RolloutRolledBack returns the clusters that took the revision to the stable one. It lasts until an approval or the next edit.
	RolloutRolledBack RolloutPhase = "RolledBack"
	// RolloutComplete has passed every stage. The revision is the stable one once a cluster has applied it.
	RolloutComplete RolloutPhase = "Complete"
)

// RolloutFailed is the outcome of a revision that went everywhere at once, and fails on every cluster that has reported.
// It is also the reason of the RolledOut condition then. The phase stays Complete, because every cluster is still offered it.
const RolloutFailed RolloutPhase = "Failed"

// ClusterSet identifies some Clusters in little space. It is opaque.
type ClusterSet []byte

// RolloutStatus is the state of the rollout of a SyncedObject's newest revision.
type RolloutStatus struct {
	// Revision is the number of that revision.
	Revision int32 `json:"revision"`

	// Hash is the hash of its content.
	Hash string `json:"hash"`

	RolloutSecrets `json:",inline"`

	// Stable is the last revision whose rollout completed, and that a cluster has applied. It is absent until there is one.
	// +optional
	Stable int32 `json:"stable,omitempty"`

	// Fallback is the revision that a rollback returns to while there is no stable one: the last that ran before it was overtaken.
	// +optional
	Fallback int32 `json:"fallback,omitempty"`

	// Strategy names the RolloutStrategy that the rollout follows. It is absent if the revision went everywhere at once.
	// +optional
	Strategy string `json:"strategy,omitempty"`

	// Phase is how far the rollout has come.
	Phase RolloutPhase `json:"phase"`

	// Stage names the first stage that has not passed.
	// +optional
	Stage string `json:"stage,omitempty"`

	// Stages are those of the strategy, in order, and the last stage, rest. They no longer change once the rollout is complete.
	// +listType=atomic
	// +optional
	Stages []StageStatus `json:"stages,omitempty"`

	// HaltedAt is when the rollout halted. It stays set if the rollout is then rolled back.
	// +optional
	HaltedAt *metav1.Time `json:"haltedAt,omitempty"`

	// PromotedAt is when the release was last promoted.
	// +optional
	PromotedAt *metav1.MicroTime `json:"promotedAt,omitempty"`

	// FailedClusters are those that have failed on the revision, and have not applied it since. Deleting one leaves it here.
	// +optional
	FailedClusters ClusterSet `json:"failedClusters,omitempty"`

	// FailedContent has a hash of the objects of each rollout that has halted and not gone on, up to the last ten.
	// A later revision with the same objects is halted at once.
	// +listType=atomic
	// +optional
	FailedContent []string `json:"failedContent,omitempty"`

	// AcceptedFailures is how many failed clusters a person has accepted by approving or promoting. They do not count towards maxFailed.
	// +optional
	AcceptedFailures int32 `json:"acceptedFailures,omitempty"`

	// Handled records the requests that the hub has dealt with, so that none is carried out twice.
	// +optional
	Handled HandledRequests `json:"handled,omitzero"`
}

// HandledRequests is the hub's own record of what it has been asked.
type HandledRequests struct {
	RequestAnnotations `json:",inline"`

	// Requests are the answers that the hub has yet to copy to their RolloutRequests.
	// +listType=atomic
	// +optional
	Requests []RequestAnswer `json:"requests,omitempty"`
}

// RequestAnswer is the answer to one RolloutRequest.
type RequestAnswer struct {
	// UID is the request's.
	UID types.UID `json:"uid"`
	// Refusal says why it was refused. It is absent if the request was carried out.
	// +optional
	Refusal string `json:"refusal,omitempty"`
}

// RequestAnnotations has a value for each of the annotations with which earlier versions of Tender steered a rollout.
type RequestAnnotations struct {
	// Approve is a value of tenderfleet.io/approve.
	// +optional
	Approve string `json:"approve,omitempty"`
	// Promote is a value of tenderfleet.io/promote.
	// +optional
	Promote string `json:"promote,omitempty"`
	// Abort is a value of tenderfleet.io/abort.
	// +optional
	Abort string `json:"abort,omitempty"`
}

// StageStatus is one stage of a rollout.
type StageStatus struct {
	// Name is the stage's name.
	Name string `json:"name"`

	// Clusters counts those in the stage, except for any that are paused, held, outranked or have never joined.
	Clusters int32 `json:"clusters"`
	// Applied counts those that the revision selects, that have applied it, and that have been heard from since.
	Applied int32 `json:"applied"`
	// Failed counts those that fail on the revision or went silent after fetching it, unless they were failing before.
	Failed int32 `json:"failed"`
	// Offline counts those that are not connected, and have neither applied the revision nor failed.
	Offline int32 `json:"offline"`
	// Leaving counts those that the revision no longer selects, and that still have the release.
	// +optional
	Leaving int32 `json:"leaving,omitempty"`

	// Members are the clusters that hold a place in a stage that has started. They are dropped when the rollout is complete.
	// +optional
	Members ClusterSet `json:"members,omitempty"`

	// StartedAt is when the stage's clusters could first be offered the revision.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// SoakStartedAt is when the stage's soak began. Only a halt resets it.
	// +optional
	SoakStartedAt *metav1.Time `json:"soakStartedAt,omitempty"`
	// AskedAt is when the hub asked the stage's clusters to check the release again. From then on, only their answers count.
	// +optional
	AskedAt *metav1.Time `json:"askedAt,omitempty"`
	// PassedAt is when the stage passed.
	// +optional
	PassedAt *metav1.Time `json:"passedAt,omitempty"`
}
