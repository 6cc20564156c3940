// Package v1alpha1 holds Tender's fleet API: Cluster, SyncedObject, SyncedObjectRevision, RolloutStrategy and
// RolloutRequest, with their labels, conditions, reasons and derived names.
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
	RolloutRequestKind       = "RolloutRequest"

	ClusterCRD              = "clusters." + Group
	SyncedObjectCRD         = "syncedobjects." + Group
	SyncedObjectRevisionCRD = "syncedobjectrevisions." + Group
	RolloutStrategyCRD      = "rolloutstrategies." + Group
	RolloutRequestCRD       = "rolloutrequests." + Group
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &Cluster{}, &ClusterList{}, &SyncedObject{}, &SyncedObjectList{},
		&SyncedObjectRevision{}, &SyncedObjectRevisionList{}, &RolloutStrategy{}, &RolloutStrategyList{},
		&RolloutRequest{}, &RolloutRequestList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
