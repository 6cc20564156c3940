package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/internal/cluster/infrastructure"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/owned"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/plugins"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters,verbs=patch

// deletionPollInterval is how often a waiting deletion checks whether its namespace or a CRD is being deleted, which no watch reports.
const deletionPollInterval = 5 * time.Second

func deletesInfrastructure(cluster *fleetv1.Cluster) bool {
	spec := cluster.Spec
	return spec.DeletionPolicy == fleetv1.DeletionPolicyDelete && (spec.GKE != nil || spec.InfrastructureRef != nil || spec.ControlPlaneRef != nil)
}

func isTenderFinalizer(finalizer string) bool {
	return finalizer == fleetv1.InfrastructureFinalizer || strings.HasPrefix(finalizer, fleetv1.PluginFinalizerPrefix)
}

// addFinalizers gives a Cluster one only where its deletion has work to do. A
// plugin's stays when the plugin is switched off, since what it made stays too.
func (p *reconcileScope) addFinalizers(ctx context.Context) bool {
	add, remove := p.Plugins.Finalizers(p.cluster), []string{fleetv1.InfrastructureFinalizer}
	if deletesInfrastructure(p.cluster) {
		add, remove = append(add, remove...), nil
	}
	return p.editFinalizers(ctx, add, remove)
}

func (p *reconcileScope) editFinalizers(ctx context.Context, add, remove []string) bool {
	finalizers := slices.DeleteFunc(slices.Clone(p.cluster.Finalizers), func(f string) bool { return slices.Contains(remove, f) })
	for _, finalizer := range add {
		if !slices.Contains(finalizers, finalizer) {
			finalizers = append(finalizers, finalizer)
		}
	}
	if slices.Equal(finalizers, p.cluster.Finalizers) {
		return true
	}
	edited := p.cluster.DeepCopy()
	edited.Finalizers = finalizers
	if err := p.client.Patch(ctx, edited, client.MergeFromWithOptions(p.cluster, client.MergeFromWithOptimisticLock{})); err != nil {
		p.recordError(fmt.Errorf("changing the Cluster's finalizers: %w", err))
		return false
	}
	p.cluster.Finalizers, p.cluster.ResourceVersion = finalizers, edited.ResourceVersion
	return true
}

// reconcileDelete takes the next step of a deletion, and reports whether there is no status to write.
func (p *reconcileScope) reconcileDelete(ctx context.Context) (gone bool) {
	if !slices.ContainsFunc(p.cluster.Finalizers, isTenderFinalizer) {
		return false
	}
	p.requeue(deletionPollInterval)
	// The Cluster is read again without the cache, because its deletion policy may just have been changed to Orphan.
	live := &fleetv1.Cluster{}
	if err := p.apiReader.Get(ctx, client.ObjectKeyFromObject(p.cluster), live); err != nil {
		return !p.recordError(client.IgnoreNotFound(err))
	}
	if live.UID != p.cluster.UID || live.Generation != p.cluster.Generation {
		return true // Its event is on the way.
	}
	p.cluster = live
	teardown, err := reconciler.DeletedContainer(ctx, p.apiReader, p.cluster.Namespace)
	if p.recordError(err) {
		return false
	}

	var done []string
	if teardown != "" {
		done = p.orphan(ctx, teardown)
	} else {
		done = append(p.cleanUpPlugins(ctx), p.deleteInfrastructure(ctx)...)
	}
	return p.editFinalizers(ctx, nil, done) && len(p.cluster.Finalizers) == 0
}

// orphan releases a Cluster that is deleted only because its namespace or CRD is. It returns the finalizers to remove.
func (p *reconcileScope) orphan(ctx context.Context, teardown string) []string {
	if !p.protectGKE(ctx) {
		return nil
	}
	conditions.RecordEvent(ctx, p.recorder, p.cluster, "Delete", fleetv1.OrphanedReason, teardown+" is being deleted, so nothing is deleted with this Cluster")
	return slices.DeleteFunc(slices.Clone(p.cluster.Finalizers), func(f string) bool { return !isTenderFinalizer(f) })
}

// protectGKE undoes a deletion that got no further than lifting an object's protection.
func (p *reconcileScope) protectGKE(ctx context.Context) bool {
	for _, part := range []infrastructure.Part{p.state.ControlPlane, p.state.Infrastructure} {
		if p.cluster.Spec.GKE == nil || part.Object == nil || configconnector.Protected(part.Object) {
			continue
		}
		configconnector.Protect(part.Object)
		if p.recordError(client.IgnoreNotFound(p.client.Update(ctx, part.Object))) {
			return false
		}
	}
	return true
}

// cleanUpPlugins runs each plugin's clean-up, and returns the finalizers to remove.
func (p *reconcileScope) cleanUpPlugins(ctx context.Context) (done []string) {
	if p.cluster.Spec.Paused {
		p.deletionBlockers = append(p.deletionBlockers, "the Cluster is paused: set spec.paused to false")
		return nil
	}
	p.pluginResults = p.Plugins.CleanUp(ctx, p.pluginClient, p.cluster)
	for _, finalizer := range p.cluster.Finalizers {
		name, ok := strings.CutPrefix(finalizer, fleetv1.PluginFinalizerPrefix)
		if !ok {
			continue
		}
		switch i := slices.IndexFunc(p.pluginResults, func(r plugins.Result) bool { return r.Plugin == name }); {
		case i < 0:
			p.deletionBlockers = append(p.deletionBlockers, fmt.Sprintf("this manager has no plugin %s: clean up by hand, and remove the finalizer %s", name, finalizer))
		case p.pluginResults[i].Err != nil:
			p.deletionBlockers = append(p.deletionBlockers, fmt.Sprintf("%s: %v", name, p.pluginResults[i].Err))
		default:
			done = append(done, finalizer)
		}
	}
	return done
}

// deleteInfrastructure deletes one object at a time. It returns the finalizers to remove.
func (p *reconcileScope) deleteInfrastructure(ctx context.Context) []string {
	done := []string{fleetv1.InfrastructureFinalizer}
	if !deletesInfrastructure(p.cluster) || !slices.Contains(p.cluster.Finalizers, fleetv1.InfrastructureFinalizer) {
		if !p.protectGKE(ctx) {
			return nil
		}
		return done
	}
	if p.claimProviders(ctx); p.cluster.Spec.Paused {
		return nil
	}
	order := []infrastructure.Part{p.state.ControlPlane, p.state.Infrastructure}
	if p.cluster.Spec.GKE != nil {
		slices.Reverse(order) // Config Connector needs the cluster to find the pool.
	}
	for _, part := range order {
		switch {
		case part.Unknown():
			p.deletionBlockers = append(p.deletionBlockers, part.Message)
			return nil
		case part.Object != nil:
			p.deletePart(ctx, part)
			return nil
		}
	}
	return done
}

func (p *reconcileScope) deletePart(ctx context.Context, part infrastructure.Part) {
	obj := part.Object
	message := "waiting for " + describe(obj) + " to go"
	if part.FailureMessage != "" {
		message += ": " + part.FailureMessage
	}
	p.deletionBlockers = append(p.deletionBlockers, message+"; to stop waiting, set spec.deletionPolicy to Orphan")
	// Even if somebody else began the object's deletion, the Cluster's policy now asks for the resource at Google to be deleted too.
	if p.cluster.Spec.GKE != nil && configconnector.Unprotect(obj) && p.recordError(p.client.Update(ctx, obj)) {
		return
	}
	if obj.GetDeletionTimestamp() == nil && !p.recordError(owned.Delete(ctx, p.client, obj)) {
		conditions.RecordWriteEvent(ctx, p.recorder, p.cluster, obj, "Delete", fleetv1.ObjectDeletedReason, "deleted "+describe(obj))
	}
}
