package v1alpha1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RequestedAtAnnotation is when a RolloutRequest was made. Unlike the creation timestamp, it survives a backup and restore.
// The hub sets it together with [OutcomeLabel]. A request that has that label is history, and is never carried out.
const RequestedAtAnnotation = Group + "/requested-at"

// RolloutAction is what a RolloutRequest asks for.
// +kubebuilder:validation:Enum=Approve;Promote;Abort
type RolloutAction string

// The actions.
const (
	// ActionApprove starts the stage that awaits approval, or goes on past a stall, a halt, a rollback or a ramp that has stopped.
	ActionApprove RolloutAction = "Approve"
	// ActionPromote offers all that waits so far to every cluster at once, whatever its stage, window and turn.
	ActionPromote RolloutAction = "Promote"
	// ActionAbort returns the clusters that took the revision to the stable one.
	ActionAbort RolloutAction = "Abort"
)

// RequestOutcome is how a RolloutRequest has ended.
// +kubebuilder:validation:Enum=Done;Refused
type RequestOutcome string

// The outcomes of a request.
const (
	RequestDone    RequestOutcome = "Done"
	RequestRefused RequestOutcome = "Refused"
)

// RolloutRequestSpec says who asks for what.
// +kubebuilder:validation:XValidation:rule="has(self.syncedObject) != has(self.release)",message="set either syncedObject, to steer its rollout, or release, to steer its ramp"
// +kubebuilder:validation:XValidation:rule="has(self.syncedObject) == has(self.revision)",message="set revision with syncedObject, to its status.rollout.revision, and leave it out with release"
// +kubebuilder:validation:XValidation:rule="self.action == 'Abort' || has(self.strategy)",message="set strategy to the RolloutStrategy that the release follows, or to default if it follows none"
type RolloutRequestSpec struct {
	// SyncedObject names the SyncedObject whose rollout is steered.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9][-.a-z0-9]*$`
	// +optional
	SyncedObject string `json:"syncedObject,omitempty"`

	// Release names the release whose ramp is steered instead.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Release string `json:"release,omitempty"`

	// Action is what to do. A ramp cannot be aborted.
	Action RolloutAction `json:"action"`

	// Revision is the number of the SyncedObject's newest revision, so that a request never covers a later edit.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Revision int32 `json:"revision,omitempty"`

	// Strategy names the RolloutStrategy that the release follows, and is default if it follows none.
	// The caller needs the verb approve or promote on it. An abort may leave it out.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Strategy string `json:"strategy,omitempty"`

	// User is the caller's name, as `kubectl auth whoami` prints it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	User string `json:"user"`

	// Seen is the state on which the user decided. The request is refused if it would now do more.
	// +optional
	Seen Seen `json:"seen,omitzero"`

	// Reason says why, for the history.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Reason string `json:"reason,omitempty"`
}

// Seen is the state of a rollout or a ramp, as far as it decides what a request does. A field that is left out is not checked.
type Seen struct {
	// Phase is the rollout's phase.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`

	// Stage is the stage at which the rollout stood. It limits only an approval.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Stage string `json:"stage,omitempty"`

	// Clusters counts those of that stage for an approval, those of all stages for a promotion or an abort, and those that wait in a ramp.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Clusters *int32 `json:"clusters,omitempty"`

	// Failed counts the clusters that had failed.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Failed *int32 `json:"failed,omitempty"`
}

// RolloutRequestStatus is the hub's answer.
type RolloutRequestStatus struct {
	// Outcome is absent until the hub has answered.
	// +optional
	Outcome RequestOutcome `json:"outcome,omitempty"`

	// Message says why the request was refused.
	// +optional
	Message string `json:"message,omitempty"`

	// RampHash identifies the state of a ramp when the hub began to steer it. After a restart, it shows whether that took effect.
	// +optional
	RampHash string `json:"rampHash,omitempty"`
}

// RolloutRequest approves, promotes or aborts a rollout, or lets a ramp go on. The hub answers each one once, in the order in which
// they were made, and keeps the last 30 for each SyncedObject and each ramp.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=trr
// +kubebuilder:printcolumn:name="SyncedObject",type=string,JSONPath=`.spec.syncedObject`
// +kubebuilder:printcolumn:name="Release",type=string,JSONPath=`.spec.release`
// +kubebuilder:printcolumn:name="Revision",type=integer,JSONPath=`.spec.revision`
// +kubebuilder:printcolumn:name="Action",type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Outcome",type=string,JSONPath=`.status.outcome`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RolloutRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the request. It cannot be edited.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request is immutable: create another"
	Spec RolloutRequestSpec `json:"spec"`

	// Status is the answer.
	// +optional
	Status RolloutRequestStatus `json:"status,omitzero"`
}

// Outcome is how the request has ended. It is empty while the request is pending.
func (r *RolloutRequest) Outcome() RequestOutcome {
	label, isHistory := r.Labels[OutcomeLabel]
	switch {
	case !isHistory:
		return r.Status.Outcome
	case label == string(RequestDone):
		return cmp.Or(r.Status.Outcome, RequestDone)
	}
	return cmp.Or(r.Status.Outcome, RequestRefused)
}

// RequestedAt is when the request was made, even if it has been restored since.
func (r *RolloutRequest) RequestedAt() time.Time {
	if at, err := time.Parse(time.RFC3339, r.Annotations[RequestedAtAnnotation]); err == nil && r.Labels[OutcomeLabel] != "" {
		return at
	}
	return r.CreationTimestamp.Time
}

// RolloutRequestList is a list of RolloutRequests.
//
// +kubebuilder:object:root=true
type RolloutRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []RolloutRequest `json:"items"`
}
