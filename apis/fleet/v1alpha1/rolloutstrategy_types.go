package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// DefaultRolloutStrategy is the name of the strategy that applies to the SyncedObjects of its namespace that name none.
	DefaultRolloutStrategy = "default"
	// RestStage is the name of the implied last stage, which has every cluster that no other stage takes.
	RestStage = "rest"
)

// RolloutStrategySpec says in which order, and at which times, clusters get a change.
type RolloutStrategySpec struct {
	// Stages are the groups of clusters that get a new revision one after the other. A cluster is in the
	// first stage that takes it. All remaining clusters are an implied last stage, named rest.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="two stages have the same name: rename one of them"
	// +kubebuilder:validation:XValidation:rule="self.filter(s, has(s.upTo) && type(s.upTo) == int).map(s, int(s.upTo)).isSorted()",message="upTo counts the clusters of the earlier stages too, so it cannot shrink from one stage to the next"
	// +kubebuilder:validation:XValidation:rule="self.map(s, has(s.upTo) && type(s.upTo) == string && s.upTo.size() > 1, double(s.upTo.substring(0, s.upTo.size() - 1))).isSorted()",message="upTo counts the clusters of the earlier stages too, so its percentage cannot shrink from one stage to the next"
	// +optional
	Stages []Stage `json:"stages,omitempty"`

	// MaxFailed is how many clusters may fail before the rollout halts, or a ramp stops: a number, or a share of the
	// clusters that were offered the change, rounded down. It defaults to 0.
	// +kubebuilder:default=0
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="maxFailed is a number of clusters from 0 to 1000000 without quotes, or a whole percentage up to 100%"
	// +optional
	MaxFailed *intstr.IntOrString `json:"maxFailed,omitempty"`

	// MinApplied is how many of a stage's clusters must apply the revision before the stage passes: a number, or a
	// share of the stage with its offline clusters, rounded up. At least one always must. It defaults to 50%.
	// +kubebuilder:default="50%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="minApplied is a number of clusters from 0 to 1000000 without quotes, or a whole percentage up to 100%"
	// +optional
	MinApplied *intstr.IntOrString `json:"minApplied,omitempty"`

	// MaxConcurrent is how many clusters may change at once in one release: a number, or a share of the release's clusters,
	// rounded up. If it is not set, a whole stage changes at once.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="maxConcurrent is a number of clusters from 1 to 1000000 without quotes, or a whole percentage from 1% to 100%"
	// +optional
	MaxConcurrent *intstr.IntOrString `json:"maxConcurrent,omitempty"`

	// RollbackAfter is how long a rollout stays halted before it is rolled back. If it is not set, a halted rollout waits for a person.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="rollbackAfter needs a number and a unit (s, m or h), such as 10m, or 24h for a day"
	// +optional
	RollbackAfter *metav1.Duration `json:"rollbackAfter,omitempty"`

	// Windows are the times at which what a cluster is offered may change. A cluster that no window selects may change at any time.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Windows []Window `json:"windows,omitempty"`

	// Freezes are periods in which nothing changes, even inside a window.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Freezes []Freeze `json:"freezes,omitempty"`
}

// Stage is a group of clusters that gets a revision together.
//
// +kubebuilder:validation:XValidation:rule="has(self.clusterSelector) || has(self.upTo)",message="a stage needs clusterSelector, upTo or both"
type Stage struct {
	// Name identifies the stage in statuses.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self != 'rest'",message="rest is the name of the implied last stage: choose another"
	Name string `json:"name"`

	// ClusterSelector limits the stage to the Clusters with these labels.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// UpTo is how many clusters are in this stage and all earlier ones together: a number, or a share of the
	// release's clusters, rounded up. They are chosen by a hash of their names, so the same clusters lead every release.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.endsWith('%')",message="upTo is a number of clusters from 1 to 1000000 without quotes, or a whole percentage from 1% to 100%"
	// +optional
	UpTo *intstr.IntOrString `json:"upTo,omitempty"`

	// Soak is how long the stage must stay healthy before the next one starts.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="soak needs a number and a unit (s, m or h), such as 30m, or 24h for a day"
	// +optional
	Soak *metav1.Duration `json:"soak,omitempty"`

	// Approval makes the stage wait for `tenderctl rollout approve` before it starts.
	// +optional
	Approval bool `json:"approval,omitempty"`
}

// Weekday is a day of the week.
// +kubebuilder:validation:Enum=Mon;Tue;Wed;Thu;Fri;Sat;Sun
type Weekday string

// Window is a time of the week, in each cluster's own time zone.
type Window struct {
	// Days are those on which the window opens. If there are none, it opens every day.
	// +listType=set
	// +kubebuilder:validation:MaxItems=7
	// +optional
	Days []Weekday `json:"days,omitempty"`

	// Start is the time of day at which it opens, such as "01:00".
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^([01]?[0-9]|2[0-3]):[0-5][0-9]$')",message="start is a time of day in hours and minutes, from 00:00 to 23:59"
	Start string `json:"start"`

	// Duration is how long it stays open, up to a week. It may reach into the next day.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) > duration('0s') && duration(self) <= duration('168h')",message="duration needs a number and a unit (s, m or h), such as 4h, or 24h for a day, and is more than 0 and at most 168h"
	Duration metav1.Duration `json:"duration"`

	// ClusterSelector limits the window to the Clusters with these labels.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`
}

// Freeze is a period in each cluster's own time zone.
//
// +kubebuilder:validation:XValidation:rule="self.from <= self.until || self.from.startsWith(self.until)",message="a freeze cannot end before it begins"
type Freeze struct {
	// From is its first day, such as "2026-11-25", or the time at which it begins, such as "2026-11-25T18:00".
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T([01][0-9]|2[0-3]):[0-5][0-9])?$')",message="from is a date such as 2026-11-25, or a time such as 2026-11-25T18:00 with no seconds or time zone; put it in quotes, or some YAML tools add those"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[0-9]{4}-(02-3[01]|(04|06|09|11)-31)') && (!self.matches('^[0-9]{4}-02-29') || int(self.substring(0, 4)) % 4 == 0)",message="from names a day that its month does not have"
	From string `json:"from"`

	// Until is its last day, all of which is frozen, or the time at which it ends.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T([01][0-9]|2[0-3]):[0-5][0-9])?$')",message="until is a date such as 2026-12-01, or a time such as 2026-12-01T06:00 with no seconds or time zone; put it in quotes, or some YAML tools add those"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[0-9]{4}-(02-3[01]|(04|06|09|11)-31)') && (!self.matches('^[0-9]{4}-02-29') || int(self.substring(0, 4)) % 4 == 0)",message="until names a day that its month does not have"
	Until string `json:"until"`

	// ClusterSelector limits the freeze to the Clusters with these labels.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`
}

// RolloutStrategy describes how the SyncedObjects that use it reach their clusters: in stages, inside maintenance windows, and with a failure budget.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=trs,categories=tender
// +kubebuilder:printcolumn:name="First stage",type=string,JSONPath=`.spec.stages[0].name`
// +kubebuilder:printcolumn:name="Max failed",type=string,JSONPath=`.spec.maxFailed`
// +kubebuilder:printcolumn:name="Min applied",type=string,JSONPath=`.spec.minApplied`
// +kubebuilder:printcolumn:name="Rollback after",type=string,JSONPath=`.spec.rollbackAfter`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RolloutStrategy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec has the stages, the failure budget and the windows.
	Spec RolloutStrategySpec `json:"spec"`
}

// RolloutStrategyList is a list of RolloutStrategies.
//
// +kubebuilder:object:root=true
type RolloutStrategyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []RolloutStrategy `json:"items"`
}
