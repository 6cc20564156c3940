package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/internal/cluster/infrastructure"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters,verbs=patch

// deletionPollInterval is how often a blocked deletion checks whether its namespace or a CRD is being deleted. No watch reports that.
const deletionPollInterval = 5 * time.Second

func deletesInfrastructure(cluster *fleetv1.Cluster) bool {
	spec := cluster.Spec
	return spec.DeletionPolicy == fleetv1.DeletionPolicyDelete && (spec.GKE != nil || spec.InfrastructureRef != nil || spec.ControlPlaneRef != nil)
}

func isTenderFinalizer(finalizer string) bool {
	return finalizer == fleetv1.InfrastructureFinalizer || strings.HasPrefix(finalizer, fleetv1.PluginFinalizerPrefix)
}

// addFinalizers adds a finalizer only if there is work to do when the Cluster is deleted. It reports whether it succeeded.
// A plugin's finalizer stays when the plugin is disabled, because the objects that the plugin created stay too.
func (s *reconcileScope) addFinalizers(ctx context.Context) bool {
	add, remove := s.Plugins.Finalizers(s.cluster), []string{fleetv1.InfrastructureFinalizer}
	if deletesInfrastructure(s.cluster) {
		add, remove = append(add, remove...), nil
	}
	return s.editFinalizers(ctx, add, remove)
}

// editFinalizers patches the Cluster if its finalizers need to change, and reports whether it succeeded.
func (s *reconcileScope) editFinalizers(ctx context.Context, add, remove []string) bool {
	finalizers := slices.DeleteFunc(slices.Clone(s.cluster.Finalizers), func(f string) bool { return slices.Contains(remove, f) })
	for _, finalizer := range add {
		if !slices.Contains(finalizers, finalizer) {
			finalizers = append(finalizers, finalizer)
		}
	}
	if slices.Equal(finalizers, s.cluster.Finalizers) {
		return true
	}
	edited := s.cluster.DeepCopy()
	edited.Finalizers = finalizers
	if err := s.client.Patch(ctx, edited, client.MergeFromWithOptions(s.cluster, client.MergeFromWithOptimisticLock{})); err != nil {
		s.recordError(fmt.Errorf("changing the Cluster's finalizers: %w", err))
		return false
	}
	s.cluster.Finalizers, s.cluster.ResourceVersion = finalizers, edited.ResourceVersion
	return true
}

// reconcileDelete takes the next step of a deletion. It returns true if the Cluster is gone or has changed, so that no status should be written.
func (s *reconcileScope) reconcileDelete(ctx context.Context) (gone bool) {
	if !slices.ContainsFunc(s.cluster.Finalizers, isTenderFinalizer) {
		return false
	}
	s.requeue(deletionPollInterval)
	// The Cluster is read again without the cache, because its deletion policy may just have been changed to Orphan.
	live := &fleetv1.Cluster{}
	if err := s.apiReader.Get(ctx, client.ObjectKeyFromObject(s.cluster), live); err != nil {
		return !s.recordError(client.IgnoreNotFound(err))
	}
	if live.UID != s.cluster.UID || live.Generation != s.cluster.Generation {
		return true // The watch will deliver the newer version.
	}
	s.cluster = live
	deletedContainer, err := reconciler.DeletedContainer(ctx, s.apiReader, s.cluster.Namespace)
	if s.recordError(err) {
		return false
	}

	var done []string
	if deletedContainer != "" {
		done = s.orphan(ctx, deletedContainer)
	} else {
		done = append(s.cleanUpPlugins(ctx), s.deleteInfrastructure(ctx)...)
	}
	return s.editFinalizers(ctx, nil, done) && len(s.cluster.Finalizers) == 0
}

// orphan deletes nothing, for a Cluster that is deleted only because its namespace or CRD is. It returns the finalizers to remove.
func (s *reconcileScope) orphan(ctx context.Context, deletedContainer string) []string {
	if !s.protectGKE(ctx) {
		return nil
	}
	conditions.RecordEvent(ctx, s.recorder, s.cluster, "Delete", fleetv1.OrphanedReason,
		deletedContainer+" is being deleted, so nothing is deleted with this Cluster")
	return slices.DeleteFunc(slices.Clone(s.cluster.Finalizers), func(f string) bool { return !isTenderFinalizer(f) })
}

// protectGKE restores the protection of the GKE objects, in case a deletion was cancelled after removing it. It reports whether it succeeded.
func (s *reconcileScope) protectGKE(ctx context.Context) bool {
	for _, part := range []infrastructure.Part{s.state.ControlPlane, s.state.Infrastructure} {
		if s.cluster.Spec.GKE == nil || part.Object == nil || configconnector.Protected(part.Object) {
			continue
		}
		configconnector.Protect(part.Object)
		if s.recordError(client.IgnoreNotFound(s.client.Update(ctx, part.Object))) {
			return false
		}
	}
	return true
}

// deleteInfrastructure deletes one object at a time. It returns the finalizers to remove.
func (s *reconcileScope) deleteInfrastructure(ctx context.Context) []string {
	done := []string{fleetv1.InfrastructureFinalizer}
	if !deletesInfrastructure(s.cluster) || !slices.Contains(s.cluster.Finalizers, fleetv1.InfrastructureFinalizer) {
		if !s.protectGKE(ctx) {
			return nil
		}
		return done
	}
	if s.claimProviders(ctx); s.cluster.Spec.Paused {
		return nil
	}
	order := []infrastructure.Part{s.state.ControlPlane, s.state.Infrastructure}
	if s.cluster.Spec.GKE != nil {
		slices.Reverse(order) // Config Connector needs the cluster to find the pool.
	}
	for _, part := range order {
		switch {
		case part.Unknown():
			s.deletionBlockers = append(s.deletionBlockers, part.Message)
			return nil
		case part.Object != nil:
			s.deletePart(ctx, part)
			return nil
		}
	}
	return done
}

func (s *reconcileScope) deletePart(ctx context.Context, part infrastructure.Part) {
	obj := part.Object
	message := "waiting for " + describe(obj) + " to be deleted"
	if part.FailureMessage != "" {
		message += ": " + part.FailureMessage
	}
	s.deletionBlockers = append(s.deletionBlockers, message+"; to stop waiting, set spec.deletionPolicy to Orphan")
	// Even if somebody else began the object's deletion, the Cluster's policy now asks for the resource at Google to be deleted too.
	if s.cluster.Spec.GKE != nil && configconnector.Unprotect(obj) && s.recordError(s.client.Update(ctx, obj)) {
		return
	}
	s.deleteIfUnchanged(ctx, obj, "deleted "+describe(obj))
}

// deleteIfUnchanged deletes an object and records an Event. It leaves one that has changed since it was read,
// or whose deletion has already begun.
func (s *reconcileScope) deleteIfUnchanged(ctx context.Context, obj *unstructured.Unstructured, message string) {
	if obj.GetDeletionTimestamp() != nil {
		return
	}
	unchanged := client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}
	if err := s.client.Delete(ctx, obj, unchanged); client.IgnoreNotFound(err) != nil {
		s.recordError(fmt.Errorf("deleting %s: %w", describe(obj), err))
		return
	}
	conditions.RecordWriteEvent(ctx, s.recorder, s.cluster, obj, "Delete", fleetv1.ObjectDeletedReason, message)
}
