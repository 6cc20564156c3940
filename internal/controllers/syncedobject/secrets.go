package syncedobject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// missingSecretError keeps an edit from becoming a revision until its Secrets exist. Their arrival is watched, so it is not tried again.
type missingSecretError struct{ namespace, name string }

func (e missingSecretError) Error() string {
	return fmt.Sprintf("the edit becomes a revision once there is a Secret %s/%s with the label %s=true: create it, or label it",
		e.namespace, e.name, fleetv1.SyncableLabel)
}

// secretsOfEdit saves today's shared Secrets for the revision that records an edit, and returns their hashes.
func (r *Reconciler) secretsOfEdit(ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry) (fleetv1.SecretHashes, error) {
	var last fleetv1.SecretHashes
	if latest := entry.History.Latest(); latest != nil {
		last = latest.Secrets
	}
	// A Secret that is applied together with the edit arrives through another watch.
	today, err := r.readSecrets(ctx, r.uncached, so.Namespace, entry.Source, last)
	switch {
	case err != nil:
		return nil, err
	case len(today.missing) > 0:
		return nil, missingSecretError{so.Namespace, today.missing[0]}
	}
	return today.hashes, r.saveSecretVersions(ctx, so, today)
}

// adoptSecrets gives today's Secrets to the revisions that were recorded without any, because their clusters have been getting those.
// It returns ErrBehind if there was such a revision.
func (r *Reconciler) adoptSecrets(ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry) (behind error) {
	if len(entry.SharedSecrets()) == 0 && !entry.Rollout.Unfinished() {
		return nil
	}
	for _, object := range entry.History {
		if object.Secrets != nil {
			continue
		}
		content, err := r.Sources.Revision(ctx, entry.Key, object.Spec.Number)
		if err != nil {
			return err
		} else if content == nil {
			continue
		}
		today, err := r.readSecrets(ctx, r.uncached, so.Namespace, content, nil)
		if err == nil {
			err = r.saveSecretVersions(ctx, so, today)
		}
		if err == nil {
			err = r.setSecrets(ctx, object, today.hashes)
		}
		if err != nil {
			return err
		}
		behind = sourcecache.ErrBehind
	}
	return behind
}

// setSecrets writes a revision's hashes, unless the revision has changed since the cache saw it.
func (r *Reconciler) setSecrets(ctx context.Context, object *fleetv1.SyncedObjectRevision, hashes fleetv1.SecretHashes) error {
	with := object.DeepCopy()
	with.Secrets = hashes
	err := r.client.Patch(ctx, with, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{}))
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("updating the SyncedObjectRevision %s: %w", object.Name, err)
	}
	return nil
}

// followSecrets records a new revision if a staged Secret has changed since the recorded one, and then returns ErrBehind.
// Otherwise it notes in the status what it has seen.
func (r *Reconciler) followSecrets(ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry, status *fleetv1.RolloutStatus) (err error) {
	// This is read first, so that the comparison below is about these versions, or later ones.
	if status.ObservedSecrets, err = r.observeSecrets(ctx, so.Namespace, status.Secrets); err != nil {
		return err
	}
	base, content, last := entry.History.Get(status.Revision), entry.Source, status.Secrets
	if status.Phase == fleetv1.RolloutRolledBack && entry.Rollout.Strategy != nil {
		// What was rolled back must not return with a Secret.
		if base = entry.History.Get(rollout.RollbackTarget(status)); base == nil || len(base.Secrets) == 0 {
			return nil
		}
		if content, err = r.Sources.Revision(ctx, entry.Key, base.Spec.Number); content == nil {
			return err
		}
		// The data that was rolled back is no change.
		last = maps.Clone(base.Secrets)
		maps.Copy(last, status.Secrets)
	}

	var today sharedSecrets
	// The cache may be behind the revision, so the API server has to confirm a change.
	for _, reader := range []client.Reader{r.Secrets.cache, r.uncached} {
		if today, err = r.readSecrets(ctx, reader, so.Namespace, content, last); err != nil || len(today.missing) > 0 {
			return err
		}
		if len(revision.ChangedSecrets(last, today.hashes)) == 0 {
			return r.repairSecretVersions(ctx, so, status, today)
		}
	}
	if err := cmp.Or(r.checkCacheHasLastWrite(so), r.checkStrategies(ctx, entry)); err != nil {
		return err
	}
	if err := r.saveSecretVersions(ctx, so, today); err != nil {
		return err
	}
	return r.recordSecrets(ctx, so, entry, status.Revision+1, base, today, revision.ChangedSecrets(last, today.hashes))
}

// repairSecretVersions creates a lost Secret version of the newest revision again. The rollout does not wait for the cache to see it.
func (r *Reconciler) repairSecretVersions(ctx context.Context, so *fleetv1.SyncedObject, status *fleetv1.RolloutStatus, today sharedSecrets) error {
	today.staged = slices.DeleteFunc(today.staged, func(secret *corev1.Secret) bool { return status.Secrets[secret.Name] == "" })
	if err := r.saveSecretVersions(ctx, so, today); !errors.Is(err, sourcecache.ErrBehind) {
		return err
	}
	return nil
}

// recordSecrets creates the revision that has the content of base, and today's Secrets.
func (r *Reconciler) recordSecrets(
	ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry, number int32,
	base *fleetv1.SyncedObjectRevision, today sharedSecrets, changed []string,
) error {
	var author string
	if at := slices.IndexFunc(today.staged, func(secret *corev1.Secret) bool { return secret.Name == changed[0] }); at >= 0 {
		author = revision.DataManager(today.staged[at])
	}
	object := revision.New(so, number, author, time.Now())
	object.Secrets = today.hashes
	cause := "a change of the Secret " + strings.Join(changed, " and of ")
	if base.ContentHash() != entry.Hash {
		whole := &fleetv1.SyncedObjectRevision{} // The cache keeps no content.
		if err := r.uncached.Get(ctx, client.ObjectKeyFromObject(base), whole); err != nil {
			return fmt.Errorf("reading the SyncedObjectRevision %s: %w", base.Name, err)
		}
		revision.TakeContent(object, whole)
		cause += fmt.Sprint(", with the content of revision ", object.Spec.ContentOf.Number)
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, fleetv1.ChangeCauseAnnotation, cause)
	return r.createRevision(ctx, so, entry, object)
}

// observeSecrets returns status.rollout.observedSecrets for the Secrets of a revision, as the cache has them.
func (r *Reconciler) observeSecrets(ctx context.Context, namespace string, hashes fleetv1.SecretHashes) (string, error) {
	versions := map[string]string{}
	for name := range hashes {
		secret, err := getSecret(ctx, r.Secrets.cache, namespace, name)
		if err != nil {
			return "", err
		} else if secret != nil && secret.Labels[fleetv1.SyncableLabel] == "true" {
			versions[name] = secret.ResourceVersion
		}
	}
	return revision.ObservedSecrets(versions), nil
}

// explainSecrets names the Secrets that a stopped revision has changed. It also keeps a revision that stands in for a rolled back spec
// from reading as that spec's rollout.
func explainSecrets(decision *rollout.Decision, history revision.History) {
	if decision == nil {
		return
	}
	status := &decision.Status
	stopped := decision.Reason == string(fleetv1.RolloutHalted) || decision.Reason == string(fleetv1.RolloutRolledBack)
	if target := history.Get(rollout.RollbackTarget(status)); stopped && target != nil {
		if changed := revision.ChangedSecrets(target.Secrets, status.Secrets); len(changed) > 0 {
			decision.Message += "; or correct the Secret " + strings.Join(changed, " or ") + ", which this revision has changed"
		}
	}
	switch {
	case status.ContentOf == 0, decision.Reason == fleetv1.InvalidReason, decision.Reason == fleetv1.SourceNotReadyReason,
		decision.Reason == fleetv1.RevisionNotRecordedReason:
	case decision.Reason == string(fleetv1.RolloutComplete):
		decision.Reason = string(fleetv1.RolloutRolledBack)
		decision.Message = fmt.Sprintf("the spec is still rolled back, and revision %d has rolled out a changed Secret with the content of revision %d; "+
			"edit the SyncedObject, or run `tenderctl rollout undo`", status.Revision, status.ContentOf)
	default:
		decision.Message += fmt.Sprintf("; the spec was rolled back, so this is a changed Secret with the content of revision %d", status.ContentOf)
	}
}

// secretChanges enqueues the SyncedObjects that share a Secret that changes, and the owner of a Secret version.
func (r *Reconciler) secretChanges() source.Source {
	if r.Secrets == nil {
		return reconciler.OnStart(func(context.Context, reconciler.Queue) {})
	}
	enqueue := func(secret *corev1.Secret, queue reconciler.Queue) {
		if owner := render.OwnerOf(secret); owner != "" {
			reconciler.Enqueue(queue, 0, 0, types.NamespacedName{Namespace: secret.Namespace, Name: owner})
			return
		}
		for _, copying := range r.Sources.Copying(client.ObjectKeyFromObject(secret)) {
			if slices.Contains(copying.SharedSecrets(), secret.Name) {
				// The delay lets Secrets that are applied together make one revision.
				reconciler.Enqueue(queue, 0, decisionDelay, types.NamespacedName{Namespace: secret.Namespace, Name: copying.Name})
			}
		}
	}
	return source.Kind(r.Secrets.cache, &corev1.Secret{}, handler.TypedFuncs[*corev1.Secret, reconcile.Request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*corev1.Secret], queue reconciler.Queue) {
			if !e.IsInInitialList {
				enqueue(e.Object, queue)
			}
		},
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[*corev1.Secret], queue reconciler.Queue) {
			if e.ObjectOld.ResourceVersion != e.ObjectNew.ResourceVersion {
				enqueue(e.ObjectNew, queue)
			}
		},
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[*corev1.Secret], queue reconciler.Queue) {
			enqueue(e.Object, queue)
		},
	})
}
