package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Reload configures the history of this configuration, and the probation of edits to it.
type Reload struct {
	// How many revisions of the configuration are kept.
	HistoryLimit int32 `json:"historyLimit" default:"20" minimum:"1" maximum:"100"`
	// For this long after an edit that can affect a cluster, the manager undoes it if it harms the fleet. 0s disables probation.
	Probation metav1.Duration `json:"probation" default:"10m" minimum:"0s" maximum:"168h"`
	// How many Clusters an edit may harm without being undone: a number, or a percentage such as 10%.
	MaxHarmed intstr.IntOrString `json:"maxHarmed" default:"10%"`
}

// HarmLimit returns how many Clusters an edit may harm without being undone, given how many were healthy. A share is rounded down.
func (r Reload) HarmLimit(healthy int) (int, error) {
	limit := r.MaxHarmed
	if limit.Type == intstr.String {
		limit = intstr.Parse(limit.StrVal) // A number in quotes is still a number.
	}
	return intstr.GetScaledValueFromIntOrPercent(&limit, healthy, false)
}

// Validate implements [Validator].
func (r *Reload) Validate(path *field.Path) field.ErrorList {
	// Of 100 clusters, a share gives its own percentage.
	limit, err := r.HarmLimit(100)
	if isShare := intstr.Parse(r.MaxHarmed.String()).Type == intstr.String; err != nil || limit < 0 || isShare && limit > 100 {
		return field.ErrorList{field.Invalid(path.Child("maxHarmed"), r.MaxHarmed.String(),
			"must be a whole number of Clusters, such as 5, or a whole percentage from 0% to 100%, such as 10%")}
	}
	return nil
}
