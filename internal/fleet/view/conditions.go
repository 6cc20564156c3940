package view

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NotObservedMessage takes the place of what a status says about an older generation.
const NotObservedMessage = "The hub has not acted on the latest edit yet."

// CurrentCondition returns a condition if it is about the object's latest generation, and nil otherwise.
func CurrentCondition(obj metav1.Object, conditions []metav1.Condition, conditionType string) *metav1.Condition {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.ObservedGeneration == obj.GetGeneration() {
		return c
	}
	return nil
}

// Conditions returns a copy of an object's conditions in which those about an older generation are Unknown, so that none looks current.
func Conditions(obj metav1.Object, conditions []metav1.Condition) []metav1.Condition {
	current := make([]metav1.Condition, len(conditions))
	for i, c := range conditions {
		if c.ObservedGeneration != obj.GetGeneration() {
			c.Status, c.Reason, c.Message = metav1.ConditionUnknown, "Outdated", NotObservedMessage
		}
		current[i] = c
	}
	return current
}

// FirstMessage returns the message of the first of the named conditions that has the status, or "" if none has.
func FirstMessage(conditions []metav1.Condition, status metav1.ConditionStatus, types ...string) string {
	for _, conditionType := range types {
		if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.Status == status {
			return c.Message
		}
	}
	return ""
}
