package downgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/probation"
	"github.com/tenderfleet/tender/internal/fleet/index"
)

// holdsBack reports whether a manager without rollouts would send a SyncedObject's spec to a cluster that is not offered it.
func holdsBack(so *fleetv1.SyncedObject) bool {
	rolledOut := meta.FindStatusCondition(so.Status.Conditions, fleetv1.RolledOutCondition)
	unfinished := rolledOut != nil && rolledOut.Status == metav1.ConditionFalse && rolledOut.Reason != string(fleetv1.RolloutFailed)
	return !so.Spec.Paused && (unfinished || so.Status.Clusters.Waiting > 0)
}

// holdsRemoval reports whether a rollout that may remove a release is held, as it is when a revision is lost. Earlier managers go on.
func holdsRemoval(so *fleetv1.SyncedObject) bool {
	return holdsBack(so) && so.Spec.DeletionPolicy == fleetv1.DeletionPolicyDelete && so.Status.Clusters.Held > 0
}

// holdsSecret reports whether a rollout that has staged Secrets is unfinished. Earlier managers send today's Secrets everywhere.
func holdsSecret(so *fleetv1.SyncedObject) bool {
	status := so.Status.Rollout
	if status == nil || !holdsBack(so) {
		return false
	}
	return status.ContentOf > 0 || slices.ContainsFunc(slices.Collect(maps.Values(status.Secrets)), func(hash string) bool { return hash != "" })
}

// keepsRelease reports whether a cluster keeps a release because of a ramp that has stopped, or because of a restore.
func keepsRelease(cluster *index.Entry) bool {
	return slices.ContainsFunc(cluster.Status.Delivery.Releases, func(release fleetv1.ReleaseStatus) bool {
		reason := release.Obstacle()
		return reason == fleetv1.ReleaseRampStopped || reason == fleetv1.ReleaseUnexplained
	})
}

// hidesObjects reports whether a manager without archives would take a SyncedObject's Secrets for all of it, and prune the rest.
func hidesObjects(so *fleetv1.SyncedObject) bool {
	return len(so.Spec.Archive) > 0 && len(so.Spec.SecretRefs) > 0 && so.Spec.Manifests == "" && !so.Spec.Paused
}

// hasChartOrSource reports whether an earlier CRD would drop the content of a SyncedObject, and its manager then prune the release.
func hasChartOrSource(so *fleetv1.SyncedObject) bool {
	return (so.Spec.Helm != nil || so.Spec.SourceRef != nil) && !so.Spec.Paused
}

// hasUsedName reports whether a manager without incarnations would refuse a Cluster's token, and accept that of a deleted one.
func hasUsedName(cluster *index.Entry) bool { return cluster.Status.Delivery.Incarnation > 0 }

// isUndoneEdit reports whether probation keeps the stored configuration out of force. A downgrade rewrites the text, which ends that.
func isUndoneEdit(configMap *corev1.ConfigMap) bool {
	return configMap.Name == probation.ConfigMap && probation.Read(configMap).Verdict == configstatus.Undone
}

// reasons returns the text of each annotation, which is empty if nothing stands in the way.
func (r *Reconciler) reasons(ctx context.Context) (map[string]string, error) {
	var list fleetv1.SyncedObjectList
	if err := r.fleet.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing SyncedObjects: %w", err)
	}
	syncedObjects, clusters := make([]*fleetv1.SyncedObject, len(list.Items)), r.Clusters.Watched("")
	for i := range list.Items {
		syncedObjects[i] = &list.Items[i]
	}
	record, key := &corev1.ConfigMap{}, client.ObjectKey{Namespace: r.Namespace, Name: probation.ConfigMap}
	if err := r.Outer.GetCache().Get(ctx, key, record); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading ConfigMap %s: %w", key, err)
	}

	var version2, version3 []string
	if names := namesOf(syncedObjects, holdsBack); names != "" {
		version2 = append(version2, "It would send to every cluster what these SyncedObjects hold back: "+names+
			". Finish their rollouts, or set their spec.paused.")
	}
	if names := namesOf(syncedObjects, hidesObjects); names != "" {
		version2 = append(version2, "It would prune what is in the archives of these SyncedObjects: "+names+
			". Set their spec.paused.")
	}
	url := r.Identity.Settings().URL
	// Without an identity, the hub serves no cluster that could be cut off.
	if hub, err := r.Identity.Current(); err == nil && len(hub.EarlierHostnames(url)) > 0 {
		version2 = append(version2, "It would cut off the clusters that joined at "+firstFew(hub.EarlierHostnames(url))+
			". Have them join again, and drop those names from the annotation tenderfleet.io/hostnames of Secret tender-identity.")
	}
	if names := namesOf(clusters, hasUsedName); names != "" {
		version3 = append(version3, "It would cut off these Clusters, and accept the tokens of the deleted ones whose names they have: "+
			names+". Register and join each under a name that was never used, and delete these.")
	}
	if names := namesOf(syncedObjects, holdsRemoval); names != "" {
		version3 = append(version3, "It could remove these held SyncedObjects from clusters: "+names+
			". End the hold, or set their spec.paused.")
	}
	if names := namesOf(syncedObjects, holdsSecret); names != "" {
		version3 = append(version3, "It would send today's Secrets to every cluster of these SyncedObjects: "+names+
			". Finish their rollouts, or set their spec.paused.")
	}
	if names := namesOf(syncedObjects, hasChartOrSource); names != "" {
		version3 = append(version3, "It would drop the charts and the sources of these SyncedObjects: "+names+
			". Keep a copy of them, and set their spec.paused.")
	}
	if names := namesOf(clusters, keepsRelease); names != "" {
		version3 = append(version3, "It would change what these Clusters keep because of a stopped ramp or a restore: "+names+
			". See `tenderctl explain`, or set their spec.paused.")
	}
	if isUndoneEdit(record) {
		version3 = append(version3, "It would put in force an edit of the configuration that probation has undone. "+
			"Run `tenderctl config rollback`.")
	}
	return map[string]string{needsVersion2: strings.Join(version2, " "), needsVersion3: strings.Join(version3, " ")}, nil
}

// namesOf names the first few objects that stand in the way.
func namesOf[T client.Object](objects []T, blocks func(T) bool) string {
	var names []string
	for _, obj := range objects {
		if blocks(obj) {
			names = append(names, client.ObjectKeyFromObject(obj).String())
		}
	}
	return firstFew(names)
}

// firstFew does not count the rest, so that the text of a large fleet seldom changes.
func firstFew(names []string) string {
	const most = 5
	names = slices.Sorted(slices.Values(names))
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
