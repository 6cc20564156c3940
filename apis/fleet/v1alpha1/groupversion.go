// Package v1alpha1 holds Tender's fleet API: Cluster, SyncedObject, SyncedObjectRevision and RolloutStrategy, with
// their labels, conditions, reasons and derived names.
//
// +kubebuilder:object:generate=true
// +groupName=tenderfleet.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The group, and the names of its kinds and their CRDs.
const (
	Group = "tenderfleet.io"

	ClusterKind              = "Cluster"
	SyncedObjectKind         = "SyncedObject"
	SyncedObjectRevisionKind = "SyncedObjectRevision"
	RolloutStrategyKind      = "RolloutStrategy"

	ClusterCRD              = "clusters." + Group
	SyncedObjectCRD         = "syncedobjects." + Group
	SyncedObjectRevisionCRD = "syncedobjectrevisions." + Group
	RolloutStrategyCRD      = "rolloutstrategies." + Group
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &Cluster{}, &ClusterList{}, &SyncedObject{}, &SyncedObjectList{},
		&SyncedObjectRevision{}, &SyncedObjectRevisionList{}, &RolloutStrategy{}, &RolloutStrategyList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
