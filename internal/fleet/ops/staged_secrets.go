package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// secretsPatience is how long a command waits for the hub to act on a changed Secret.
const secretsPatience = 15 * time.Second

// hubHasSeenSecrets reports whether a SyncedObject's rollout is about its shared Secrets as they are now. Changing one changes no
// generation, so this compares their resource versions. It reads no data, and is true for a user who may not read them.
func (f Fleet) hubHasSeenSecrets(ctx context.Context, obj *fleetv1.SyncedObject) (bool, error) {
	current, _ := view.RolloutOf(obj)
	if current == nil {
		return true, nil
	}
	versions := map[string]string{}
	for name := range current.Secrets {
		secret := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
		switch err := f.Get(ctx, f.Key(name), secret); {
		case apierrors.IsForbidden(err):
			return true, nil
		case client.IgnoreNotFound(err) != nil:
			return false, fmt.Errorf("reading the version of the Secret %s: %w", name, err)
		case secret.Labels[fleetv1.SyncableLabel] == "true":
			versions[name] = secret.ResourceVersion
		}
	}
	return revision.ObservedSecrets(versions) == current.ObservedSecrets, nil
}

// carriedSecrets returns a sentence for each changed Secret that an edit's revision would bring, although the edit does not show it.
func (f Fleet) carriedSecrets(ctx context.Context, edit Edit) (notes []string) {
	if !view.MayChangeSecrets(edit.Old) || !edit.ChangesContent() {
		return nil
	}
	obj := edit.Old.DeepCopy()
	waiting, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	// The data may have just been put back. If the wait fails, the status is as it was last read.
	_ = f.pollUnedited(waiting, obj, func() (bool, error) { return f.hubHasSeenSecrets(waiting, obj) })
	if !view.MayChangeSecrets(obj) {
		return nil
	}
	status := obj.Status.Rollout
	revisions, err := f.historyOf(ctx, obj)
	changed := revisions.SecretChanges().Names
	for _, name := range render.Parse(edit.New).SharedSecrets() {
		switch subject := "the new revision of " + obj.Name; {
		case err != nil && status.Secrets[name] != "":
			notes = append(notes, fmt.Sprintf("%s also brings today's data of the Secret %s, which may not have completed a rollout", subject, name))
		case !slices.Contains(changed, name):
		case status.Phase == fleetv1.RolloutRolledBack:
			notes = append(notes, fmt.Sprintf("%s also brings the changed Secret %s, which was rolled back with revision %d: "+
				"to leave that out, put the Secret's earlier data back", subject, name, status.Revision))
		default:
			notes = append(notes, fmt.Sprintf("%s also brings the changed Secret %s, whose rollout as revision %d is not complete",
				subject, name, status.Revision))
		}
	}
	return notes
}

// secretsHaveArrived reports whether a SyncedObject is held on a cluster, or not recorded, although its Secrets are there now.
// Creating or labelling a Secret changes no generation, so the status may be from before that.
func (f Fleet) secretsHaveArrived(ctx context.Context, obj *fleetv1.SyncedObject) (bool, error) {
	rolledOut := view.CurrentCondition(obj, obj.Status.Conditions, fleetv1.RolledOutCondition)
	unrecorded := rolledOut != nil && rolledOut.Reason == fleetv1.RevisionNotRecordedReason
	if !obj.Spec.UsesSecrets() || obj.Spec.Paused || !unrecorded && obj.Status.Clusters.Held == 0 {
		return false, nil
	}
	secrets, err := f.standInSecrets(ctx)
	if err != nil {
		return false, err
	}
	clusters, err := f.ListClusters(ctx, labels.Everything())
	source, held := render.Parse(obj), int32(0)
	for i := range clusters {
		release := view.ReleaseOf(&clusters[i], obj.ReleaseName())
		if release.SyncedObject == obj.Name && view.IsHeld(release) {
			held++
		} else if !unrecorded {
			continue
		}
		if source.Err == nil && source.Selects(&clusters[i]) && !clusters[i].Spec.Paused {
			if _, _, err := source.Render(&clusters[i], secrets.get, nil); err == nil {
				return true, nil
			}
		}
	}
	return held < obj.Status.Clusters.Held, err // The Clusters' statuses may be ahead of the count.
}

// promotion is what promoting a SyncedObject does beside its edit: the clusters that wait for its newest revision get that too.
type promotion struct {
	syncedObject, release string
	revision              int32
	note                  string
}

// planPromotion returns the promotion that goes with an edit, or nil. It warns if that may be out of date.
func (f Fleet) planPromotion(ctx context.Context, edit Edit, p *Preview) *promotion {
	if !edit.Promote || edit.Old.Status.Rollout == nil {
		return nil
	}
	obj := edit.Old.DeepCopy()
	planned := &promotion{syncedObject: obj.Name, release: obj.ReleaseName(), note: "also gets the changes that it waits for"}
	if !edit.ChangesContent() {
		waiting, cancel := context.WithTimeout(ctx, secretsPatience)
		defer cancel()
		if f.pollUnedited(waiting, obj, func() (bool, error) { return f.hubHasSeenSecrets(waiting, obj) }) != nil {
			p.Warnings = append(p.Warnings, "the hub has not acted on the latest change of a Secret yet, so more clusters may change")
		}
		switch status := obj.Status.Rollout; {
		case status == nil:
			return nil
		case status.Phase == fleetv1.RolloutRolledBack:
			planned.note = fmt.Sprintf("gets revision %d, which was rolled back", status.Revision)
		case status.ContentOf > 0:
			planned.note = fmt.Sprintf("gets revision %d, which has a changed Secret and the content of revision %d", status.Revision, status.ContentOf)
		default:
			planned.note = fmt.Sprintf("gets revision %d without waiting", status.Revision)
		}
	}
	planned.revision = obj.Status.Rollout.Revision
	return planned
}

// addTo adds the promotion to a cluster's changes, if it is the only reason for which the release changes there. It may be nil.
func (p *promotion) addTo(changes []diff.ReleaseChange, cluster *fleetv1.Cluster) []diff.ReleaseChange {
	if p == nil || slices.ContainsFunc(changes, func(change diff.ReleaseChange) bool { return change.Release == p.release }) {
		return changes
	}
	status := view.ReleaseOf(cluster, p.release)
	waits := status.Offered != p.revision || status.State == fleetv1.ReleaseWaiting || status.Waiting != ""
	if status.SyncedObject != p.syncedObject || status.State == fleetv1.ReleaseHeld || status.State == fleetv1.ReleaseRemoving || !waits {
		return changes
	}
	return append(changes, diff.ReleaseChange{Release: p.release, Notes: []string{p.note}})
}

// secretsHavePassed waits until the hub has recorded an undo, and reports whether today's Secrets have all completed a rollout.
func (f Fleet) secretsHavePassed(ctx context.Context, obj *fleetv1.SyncedObject) (bool, error) {
	if err := f.awaitHub(ctx, obj, DefaultRequestTimeout); err != nil {
		return false, err
	}
	current, err := view.RolloutOf(obj)
	if err != nil || current.Strategy == "" {
		return true, err
	}
	revisions, err := f.historyOf(ctx, obj)
	return revisions.SecretsOnceComplete(current.Secrets), err
}

// diffSecrets names the shared Secrets whose data differs between two revisions. from may be nil.
func diffSecrets(from, to *fleetv1.SyncedObjectRevision) (text string) {
	if from == nil {
		return ""
	}
	for _, name := range revision.ChangedSecrets(from.Secrets, to.Secrets) {
		text += diff.Unified("secretRefs/"+name, "data: '***"+diff.Marks[0]+"'\n", "data: '***"+diff.Marks[1]+"'\n")
	}
	return text
}
