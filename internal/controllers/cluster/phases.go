package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/contract"
	"github.com/tenderfleet/tender/internal/cluster/fluentbit"
	"github.com/tenderfleet/tender/internal/cluster/gke"
	"github.com/tenderfleet/tender/internal/cluster/infrastructure"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/owned"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// +kubebuilder:rbac:groups=container.cnrm.cloud.google.com,resources=containerclusters;containernodepools,verbs=create;update;delete

// claimProviders labels the providers' objects, and passes a pause on to them.
func (p *reconcileScope) claimProviders(ctx context.Context) {
	if p.cluster.Spec.GKE != nil {
		return
	}
	for _, part := range []*infrastructure.Part{&p.state.Infrastructure, &p.state.ControlPlane} {
		if part.Object == nil {
			continue
		}
		before := metav1.ObjectMeta{Labels: part.Object.GetLabels(), Annotations: part.Object.GetAnnotations()}
		after := claimedMetadata(before, p.cluster)
		if maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations) {
			continue
		}
		// As metadata alone, which spares both sides the encoding of the whole object.
		obj := &metav1.PartialObjectMetadata{ObjectMeta: before}
		obj.SetGroupVersionKind(part.Object.GroupVersionKind())
		obj.Namespace, obj.Name, obj.ResourceVersion = part.Object.GetNamespace(), part.Object.GetName(), part.Object.GetResourceVersion()
		patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
		obj.Labels, obj.Annotations = after.Labels, after.Annotations
		if err := p.client.Patch(ctx, obj, patch, statuswriter.SkipFieldValidation); err != nil {
			*part = infrastructure.PartFromProviderError(fmt.Errorf("labelling %s: %w", describe(part.Object), err))
		} else {
			part.Object.SetResourceVersion(obj.ResourceVersion)
		}
	}
}

// claimedMetadata returns a provider object's metadata as it should be. What others put there stays.
func claimedMetadata(before metav1.ObjectMeta, cluster *fleetv1.Cluster) metav1.ObjectMeta {
	after := *before.DeepCopy()
	metav1.SetMetaDataLabel(&after, fleetv1.ClusterLabel, cluster.Name)
	if name := before.Labels[contract.ClusterNameLabel]; name == "" || name == before.Labels[fleetv1.ClusterLabel] {
		metav1.SetMetaDataLabel(&after, contract.ClusterNameLabel, cluster.Name)
	}
	// The annotation's value tells our pause from anyone else's.
	if by, paused := before.Annotations[contract.PausedAnnotation]; cluster.Spec.Paused && !paused {
		metav1.SetMetaDataAnnotation(&after, contract.PausedAnnotation, fleetv1.Group)
	} else if !cluster.Spec.Paused && by == fleetv1.Group {
		delete(after.Annotations, contract.PausedAnnotation)
	}
	return after
}

// provisionGKE creates the cluster and its node pool, or brings them back to the plan.
func (p *reconcileScope) provisionGKE(ctx context.Context) {
	cluster, pool := &p.state.ControlPlane, &p.state.Infrastructure
	writable := func(part *infrastructure.Part) bool {
		return part.Object != nil || part.Reason == fleetv1.ObjectMissingReason
	}
	if p.cluster.Spec.GKE == nil || !writable(cluster) {
		return
	}
	if !writable(pool) && cluster.Object == nil {
		*cluster = *pool // A cluster that can have no nodes is not worth paying for.
		return
	}
	plan, err := gke.NewPlan(p.cluster, cluster.Object, pool.Object, p.settings.GKE)
	if err != nil {
		*cluster = infrastructure.Part{Reason: fleetv1.SettingMissingReason, Message: err.Error()}
		return
	}
	if p.ensureGKEObject(ctx, cluster, gke.ClusterKind(), plan.Cluster) && writable(pool) {
		p.gke = plan.GKEStatus
		p.ensureGKEObject(ctx, pool, gke.NodePoolKind(), plan.NodePool)
	}
}

func (p *reconcileScope) ensureGKEObject(ctx context.Context, part *infrastructure.Part, kind schema.GroupVersionKind, shape func(*unstructured.Unstructured) error) bool {
	owner := infrastructure.Owner(p.cluster)
	obj := clusterclient.Object(kind, owner.Key(p.cluster.Name))
	result, err := owner.Ensure(ctx, p.client, obj, func() error { return shape(obj) })
	if err != nil {
		*part = infrastructure.PartFromGKEError(err)
		return false
	}
	switch *part = infrastructure.GKEPart(obj); result {
	case controllerutil.OperationResultCreated:
		conditions.RecordWriteEvent(ctx, p.recorder, p.cluster, obj, "Create", fleetv1.ObjectCreatedReason, "created "+describe(obj))
	case controllerutil.OperationResultUpdated:
		conditions.RecordWriteEvent(ctx, p.recorder, p.cluster, obj, "Update", fleetv1.ObjectUpdatedReason, "brought "+describe(obj)+" in line with the Cluster")
	}
	return true
}

func (p *reconcileScope) configureFluentBit(ctx context.Context) {
	settings := p.settings.FluentBit
	if !settings.Enabled || p.cluster.Spec.GKE != nil {
		return
	}
	selector, err := metav1.LabelSelectorAsSelector(&settings.ClusterSelector)
	if err == nil && !selector.Matches(labels.Set(p.cluster.Labels)) {
		log.FromContext(ctx).V(3).Info("Fluent Bit's clusterSelector does not select the Cluster")
		return
	}
	text, renderErr := fluentbit.Render(p.cluster, settings)
	if err := errors.Join(err, renderErr); err != nil {
		p.problem = infrastructure.Part{Reason: fleetv1.SettingMissingReason, Message: err.Error()}
		return
	}
	p.recordError(infrastructure.Owner(p.cluster).Deliver(ctx, p.client, owned.Delivery{Name: fleetv1.FluentBitRelease, Objects: []client.Object{
		owned.Namespace(fluentbit.Namespace),
		owned.ConfigMap(fluentbit.Namespace, fluentbit.ConfigMap, map[string]string{fluentbit.Key: text}),
	}}))
}

func (p *reconcileScope) runPlugins(ctx context.Context) {
	// A plugin sees what this pass found, not what the last one wrote.
	current := *p.cluster
	current.Status.Phase, current.Status.ControlPlaneEndpoint, current.Status.GKE = p.phase(), p.endpoint(), p.gke
	p.pluginResults, p.ranPlugins = p.Plugins.Reconcile(ctx, p.pluginClient, &current), true
	for _, result := range p.pluginResults {
		p.requeue(result.RequeueAfter)
	}
}

func (p *reconcileScope) pluginClient(plugin string, watches []schema.GroupKind) client.Client {
	return p.client.ForPlugin(plugin, watches)
}

// recordError records an error that belongs to neither part, and reports whether there was one.
func (p *reconcileScope) recordError(err error) bool {
	if err != nil {
		p.problem = infrastructure.PartFromError(err)
	}
	return err != nil
}

func describe(obj *unstructured.Unstructured) string { return obj.GetKind() + " " + obj.GetName() }
