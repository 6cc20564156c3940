package syncedobject

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjectrevisions,verbs=get;list;watch;create;patch;delete

// recordRevision makes sure that a revision holds the SyncedObject's content, and returns the stored state of that revision's rollout.
// It returns nil if there is nothing to record. Nothing is recorded while delivery is disabled, because a restore may be under way.
func (r *Reconciler) recordRevision(ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry) (*fleetv1.RolloutStatus, error) {
	if entry.Rollout.Generated() || entry.Err != nil || r.States == nil {
		return nil, nil
	}
	if err := r.adoptSecrets(ctx, so, entry); err != nil {
		return nil, err
	}
	status, recorded := rollout.Current(so.Status.Rollout, entry.History, entry.Hash)
	if recorded && entry.History.Get(status.Revision) != nil {
		status = entry.History.WithSecrets(status)
		if err := r.followSecrets(ctx, so, entry, &status); err != nil {
			return nil, err
		}
		return &status, nil
	}
	if status.ContentOf > 0 {
		return nil, sourcecache.ErrBehind // The spec must not take the number of the revision that stands in for it.
	}
	err := r.checkStrategies(ctx, entry)
	// A revision that was lost is recorded again with the Secrets that it had.
	if err == nil && len(status.Secrets) == 0 {
		status.Secrets, err = r.secretsOfEdit(ctx, so, entry)
	}
	if err != nil {
		return nil, err
	}
	if entry.Rollout.Strategy != nil && status.Revision == 1 && !recorded {
		// Clusters may still run revisions of an earlier SyncedObject of this name. With the same number, they would seem to have this one.
		status.Revision = slices.Max(r.revisionsInUse(so, entry).Insert(0).UnsortedList()) + 1
	}
	for _, leftover := range entry.Leftovers {
		if err := r.deleteRevision(ctx, leftover); err != nil {
			return nil, err
		}
	}

	object := revision.New(so, status.Revision, r.authorOf(ctx, so), time.Now())
	object.Secrets = status.Secrets
	return nil, r.createRevision(ctx, so, entry, object)
}

// checkStrategies returns ErrBehind if an entry lacks a change of the strategies. One that is applied together with an edit
// arrives through another watch. Without it, the revision would count as complete.
func (r *Reconciler) checkStrategies(ctx context.Context, entry *sourcecache.Entry) error {
	if err := r.Sources.CatchUpWithStrategies(ctx, entry.Key.Namespace); err != nil {
		return err
	}
	if current := r.Sources.Get(entry.Key); current == nil || current.Edited != entry.Edited {
		return sourcecache.ErrBehind
	}
	return nil
}

// createRevision returns ErrBehind if it succeeds, because the rollout goes on once the source cache has the revision too.
func (r *Reconciler) createRevision(ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry, object *fleetv1.SyncedObjectRevision) error {
	switch strategy := entry.Rollout.Strategy; {
	case len(entry.History) == 0 && deliveredBeforeRevisions(so):
		object.Labels[fleetv1.OutcomeLabel] = string(fleetv1.RolloutComplete)
	case strategy != nil:
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, fleetv1.StrategyAnnotation, strategy.Name)
	case !entry.Paused:
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, fleetv1.StrategyAnnotation, "")
	}
	switch err := r.client.Create(ctx, object, client.FieldOwner(statuswriter.FieldManager(r.options.Name))); {
	case apierrors.IsAlreadyExists(err):
		return r.explainExisting(ctx, object)
	case err != nil:
		return fmt.Errorf("creating the SyncedObjectRevision %s: %w", object.Name, err)
	}
	log.FromContext(ctx).Info("Recorded a revision", "revision", object.Spec.Number, "author", object.Spec.Author)
	return sourcecache.ErrBehind
}

// deliveredBeforeRevisions reports whether a version of Tender that kept no revisions has published this generation to all its clusters.
func deliveredBeforeRevisions(so *fleetv1.SyncedObject) bool {
	status := &so.Status
	return status.ObservedGeneration == so.Generation && meta.IsStatusConditionTrue(status.Conditions, fleetv1.ReadyCondition) &&
		meta.FindStatusCondition(status.Conditions, fleetv1.RolledOutCondition) == nil
}

// authorOf returns the user who wrote the content or, if the webhook did not see that, the field manager. It is empty if neither is known.
// A change that only a source has brought has that source for its author.
func (r *Reconciler) authorOf(ctx context.Context, so *fleetv1.SyncedObject) string {
	if ref := so.Spec.SourceRef; ref != nil && so.Status.Rollout != nil && so.Status.ObservedGeneration == so.Generation {
		return ref.String()
	}
	if user := revision.AdmittedAuthor(so, revision.Hash(&so.Spec)); user != "" {
		return user
	}
	// The cache keeps no managed fields.
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.SyncedObjectKind))
	if err := r.uncached.Get(ctx, client.ObjectKeyFromObject(so), live); err != nil || live.Generation != so.Generation {
		return ""
	}
	return revision.FieldManager(live)
}

// explainExisting says why a revision's name is taken. Usually the cache has just not seen that revision yet.
func (r *Reconciler) explainExisting(ctx context.Context, wanted *fleetv1.SyncedObjectRevision) error {
	existing := &fleetv1.SyncedObjectRevision{}
	err := r.client.Get(ctx, client.ObjectKeyFromObject(wanted), existing)
	if err == nil && (existing.Spec.SyncedObject != wanted.Spec.SyncedObject || existing.Spec.Number != wanted.Spec.Number) {
		return fmt.Errorf("the SyncedObjectRevision %s is not one that Tender wrote for this SyncedObject: delete it", wanted.Name)
	}
	return sourcecache.ErrBehind
}

// maintainRevisions brings the revisions in line with a rollout's stored status. It adopts those of a restore, labels them with
// their outcomes, and deletes the expired ones and the data of Secrets that none needs.
// stale says that the clusters' records are older than the SyncedObject's spec.
func (r *Reconciler) maintainRevisions(
	ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry, decision *rollout.Decision, stale bool,
) error {
	status := &decision.Status
	for _, object := range entry.History {
		outcome := object.Outcome()
		switch object.Spec.Number {
		case status.Stable:
			outcome = fleetv1.RolloutComplete
		case status.Revision:
			outcome = decision.Outcome
		}
		if err := r.patchRevision(ctx, so, object, outcome); err != nil {
			return err
		}
	}

	limit := int(ptr.Deref(so.Spec.RevisionHistoryLimit, fleetv1.DefaultRevisionHistoryLimit))
	versions, err := r.secretVersionsOf(ctx, so)
	if err != nil || stale || len(entry.History.Expired(limit, nil))+len(versions) == 0 && !entry.HasLoadedRevisions() {
		return err
	}
	inUse := r.revisionsInUse(so, entry)
	if status.Stable != status.Revision {
		inUse.Insert(rollout.RollbackTarget(status))
	}
	entry.UnloadRevisions(inUse.Clone().Delete(entry.Rollout.Revision))
	for _, object := range entry.History.Expired(limit, inUse) {
		if justRestored(object) {
			continue
		}
		if err := r.deleteRevision(ctx, object); err != nil {
			return err
		}
	}
	if target := rollout.RollbackTarget(status); target > 0 && entry.History.Get(target) == nil {
		return nil // That revision may be restored, and nothing else tells which Secret versions are its own.
	}
	needed := []fleetv1.SecretHashes{status.Secrets}
	for _, object := range entry.History {
		if inUse.Has(object.Spec.Number) || justRestored(object) {
			needed = append(needed, object.Secrets)
		}
	}
	return r.maintainSecretVersions(ctx, so, versions, needed)
}

// justRestored reports whether a revision came from a backup so recently that the clusters which run it may not have reported yet.
func justRestored(object *fleetv1.SyncedObjectRevision) bool {
	return object.CreationTimestamp.Sub(object.Spec.CreatedAt.Time) > time.Minute && time.Since(object.CreationTimestamp.Time) < time.Hour
}

// patchRevision sets a revision's owner and outcome, if it does not have them.
func (r *Reconciler) patchRevision(ctx context.Context, so *fleetv1.SyncedObject, object *fleetv1.SyncedObjectRevision, outcome fleetv1.RolloutPhase) error {
	adopted := metav1.GetControllerOfNoCopy(object) != nil
	if adopted && object.Outcome() == outcome {
		return nil
	}
	target := &metav1.PartialObjectMetadata{ObjectMeta: *object.ObjectMeta.DeepCopy()}
	target.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.SyncedObjectRevisionKind))
	patch := client.MergeFrom(target.DeepCopy())
	if !adopted {
		target.OwnerReferences = append(target.OwnerReferences, revision.OwnerReference(so))
		if err := plugin.CheckAdoption(ctx, r.uncached, target); apierrors.IsConflict(err) {
			return sourcecache.ErrBehind
		} else if err != nil {
			return err
		}
	}
	if delete(target.Labels, fleetv1.OutcomeLabel); outcome != "" {
		metav1.SetMetaDataLabel(&target.ObjectMeta, fleetv1.OutcomeLabel, string(outcome))
	}
	if err := r.client.Patch(ctx, target, patch, client.FieldOwner(statuswriter.FieldManager(r.options.Name))); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating the SyncedObjectRevision %s: %w", object.Name, err)
	}
	return nil
}

func (r *Reconciler) deleteRevision(ctx context.Context, object *fleetv1.SyncedObjectRevision) error {
	if err := r.client.Delete(ctx, object, client.Preconditions{UID: &object.UID}); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting the SyncedObjectRevision %s: %w", object.Name, err)
	}
	return nil
}

// revisionsInUse returns the numbers of the revisions that some cluster runs, may run or is offered.
// A cluster may run one while another SyncedObject, or another manager, supplies it.
func (r *Reconciler) revisionsInUse(so *fleetv1.SyncedObject, entry *sourcecache.Entry) sets.Set[int32] {
	inUse := sets.New[int32]()
	for _, cluster := range slices.Concat(r.candidateClusters(entry), r.Clusters.Unwatched(so.Namespace)) {
		record := r.States.RecordFor(cluster.Cluster)
		if release := record.Release(so.ReleaseName()); release != nil {
			for _, version := range release.Uses() {
				if version != nil && version.SyncedObject == so.Name {
					inUse.Insert(version.Number)
				}
			}
		}
	}
	return inUse
}
