package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cluster/contract"
	"github.com/tenderfleet/tender/internal/cluster/fluentbit"
	"github.com/tenderfleet/tender/internal/cluster/gke"
	"github.com/tenderfleet/tender/internal/cluster/infrastructure"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// +kubebuilder:rbac:groups=container.cnrm.cloud.google.com,resources=containerclusters;containernodepools,verbs=create;update;delete

// Owner.Deliver needs these permissions. The API server requires delete to change an owner reference, which happens after a restore.
// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects,verbs=get;create;update;delete

// claimProviders labels the providers' objects with the Cluster's name, and pauses them while the Cluster is paused.
func (s *reconcileScope) claimProviders(ctx context.Context) {
	if s.cluster.Spec.GKE != nil {
		return
	}
	for _, part := range []*infrastructure.Part{&s.state.Infrastructure, &s.state.ControlPlane} {
		if part.Object == nil {
			continue
		}
		before := metav1.ObjectMeta{Labels: part.Object.GetLabels(), Annotations: part.Object.GetAnnotations()}
		after := claimedMetadata(before, s.cluster)
		if maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations) {
			continue
		}
		// Patching only the metadata saves the manager and the API server from encoding the whole object.
		obj := &metav1.PartialObjectMetadata{ObjectMeta: before}
		obj.SetGroupVersionKind(part.Object.GroupVersionKind())
		obj.Namespace, obj.Name, obj.ResourceVersion = part.Object.GetNamespace(), part.Object.GetName(), part.Object.GetResourceVersion()
		patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
		obj.Labels, obj.Annotations = after.Labels, after.Annotations
		if err := s.client.Patch(ctx, obj, patch, statuswriter.SkipFieldValidation); err != nil {
			*part = infrastructure.PartFromProviderError(fmt.Errorf("labelling %s: %w", describe(part.Object), err))
		} else {
			part.Object.SetResourceVersion(obj.ResourceVersion)
		}
	}
}

// claimedMetadata returns the metadata that a provider's object should have. It keeps the labels and annotations that others have set.
func claimedMetadata(before metav1.ObjectMeta, cluster *fleetv1.Cluster) metav1.ObjectMeta {
	after := *before.DeepCopy()
	metav1.SetMetaDataLabel(&after, fleetv1.ClusterLabel, cluster.Name)
	if name := before.Labels[contract.ClusterNameLabel]; name == "" || name == before.Labels[fleetv1.ClusterLabel] {
		metav1.SetMetaDataLabel(&after, contract.ClusterNameLabel, cluster.Name)
	}
	// The annotation's value distinguishes Tender's pause from one that someone else set.
	if by, paused := before.Annotations[contract.PausedAnnotation]; cluster.Spec.Paused && !paused {
		metav1.SetMetaDataAnnotation(&after, contract.PausedAnnotation, fleetv1.Group)
	} else if !cluster.Spec.Paused && by == fleetv1.Group {
		delete(after.Annotations, contract.PausedAnnotation)
	}
	return after
}

// provisionGKE creates the ContainerCluster and the ContainerNodePool, or updates them to match the Cluster.
func (s *reconcileScope) provisionGKE(ctx context.Context) {
	cluster, pool := &s.state.ControlPlane, &s.state.Infrastructure
	writable := func(part *infrastructure.Part) bool {
		return part.Object != nil || part.Reason == fleetv1.ObjectMissingReason
	}
	if s.cluster.Spec.GKE == nil || !writable(cluster) {
		return
	}
	if !writable(pool) && cluster.Object == nil {
		*cluster = *pool // Do not create a cluster, which costs money, if its node pool cannot be created.
		return
	}
	plan, err := gke.NewPlan(s.cluster, cluster.Object, pool.Object, s.settings.GKE)
	if err != nil {
		*cluster = infrastructure.Part{Reason: fleetv1.SettingMissingReason, Message: err.Error()}
		return
	}
	if s.ensureGKEObject(ctx, cluster, gke.ClusterKind(), plan.Cluster) && writable(pool) {
		s.gke = plan.GKEStatus
		s.ensureGKEObject(ctx, pool, gke.NodePoolKind(), plan.NodePool)
	}
}

// ensureGKEObject creates or updates one GKE object, stores its state in part, and reports whether it succeeded.
func (s *reconcileScope) ensureGKEObject(
	ctx context.Context, part *infrastructure.Part, kind schema.GroupVersionKind, mutate func(*unstructured.Unstructured) error,
) bool {
	owner := infrastructure.Owner(s.cluster)
	obj := clusterclient.Object(kind, s.client.Key(s.cluster.Name))
	result, err := owner.Ensure(ctx, s.client, obj, func() error { return mutate(obj) })
	if err != nil {
		*part = infrastructure.PartFromGKEError(err)
		return false
	}
	switch *part = infrastructure.GKEPart(obj); result {
	case controllerutil.OperationResultCreated:
		conditions.RecordWriteEvent(ctx, s.recorder, s.cluster, obj, "Create", fleetv1.ObjectCreatedReason, "created "+describe(obj))
	case controllerutil.OperationResultUpdated:
		conditions.RecordWriteEvent(ctx, s.recorder, s.cluster, obj, "Update", fleetv1.ObjectUpdatedReason, "updated "+describe(obj)+" to match the Cluster")
	}
	return true
}

// configureFluentBit delivers Fluent Bit's configuration to an edge cluster.
func (s *reconcileScope) configureFluentBit(ctx context.Context) {
	settings := s.settings.FluentBit
	if !settings.Enabled || s.cluster.Spec.GKE != nil {
		return
	}
	selector, err := metav1.LabelSelectorAsSelector(&settings.ClusterSelector)
	if err == nil && !selector.Matches(labels.Set(s.cluster.Labels)) {
		log.FromContext(ctx).V(2).Info("Skipping Fluent Bit, because its clusterSelector does not match the Cluster's labels",
			"clusterSelector", selector, "labels", s.cluster.Labels)
		return
	}
	text, renderErr := fluentbit.Render(s.cluster, settings)
	if err := errors.Join(err, renderErr); err != nil {
		s.problem = infrastructure.Part{Reason: fleetv1.SettingMissingReason, Message: err.Error()}
		return
	}
	s.recordError(infrastructure.Owner(s.cluster).Deliver(ctx, s.client, plugin.Delivery{Name: fleetv1.FluentBitRelease, Objects: []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fluentbit.Namespace}},
		&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: fluentbit.Namespace, Name: fluentbit.ConfigMap},
			Data:       map[string]string{fluentbit.Key: text},
		},
	}}))
}

// recordError records an error that has no condition of its own, and reports whether there was one.
func (s *reconcileScope) recordError(err error) bool {
	if err != nil {
		s.problem = infrastructure.PartFromError(err)
	}
	return err != nil
}

func describe(obj *unstructured.Unstructured) string { return obj.GetKind() + " " + obj.GetName() }
