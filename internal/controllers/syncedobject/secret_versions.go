package syncedobject

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;delete

// Secrets is what it takes to make shared Secrets part of revisions.
type Secrets struct {
	// cache has the syncable Secrets and the Secret versions, with their data. It is the one that delivery renders from.
	cache cache.Cache
	// identity provides the key of the hashes.
	identity *identity.Reconciler
}

// NewSecrets returns Secrets for a cache that has not started.
func NewSecrets(secrets cache.Cache, hub *identity.Reconciler) (*Secrets, error) {
	return &Secrets{cache: secrets, identity: hub}, secrets.IndexField(context.Background(), &corev1.Secret{}, versionOwnerField, indexBySecretVersionOwner)
}

// versionOwnerField is the cache's index of Secret versions by their SyncedObject.
const versionOwnerField = "versionOwner"

func indexBySecretVersionOwner(object client.Object) []string {
	if owner := render.OwnerOf(object.(*corev1.Secret)); owner != "" {
		return []string{owner}
	}
	return nil
}

// sharedSecrets is today's state of the Secrets that one version of a SyncedObject shares between its clusters.
type sharedSecrets struct {
	hashes fleetv1.SecretHashes
	// staged has those whose data belongs in a revision, and missing names those that cannot be copied.
	staged  []*corev1.Secret
	missing []string
}

// getSecret returns a Secret that the caller must not change, or nil.
func getSecret(ctx context.Context, reader client.Reader, namespace, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	switch err := reader.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, secret, client.UnsafeDisableDeepCopy); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the Secret %s: %w", name, err)
	}
	return secret, nil
}

// readSecrets reads a Source's shared Secrets. last has the hashes of the revision that they are to be compared with.
func (r *Reconciler) readSecrets(
	ctx context.Context, reader client.Reader, namespace string, source *render.Source, last fleetv1.SecretHashes,
) (sharedSecrets, error) {
	today := sharedSecrets{hashes: fleetv1.SecretHashes{}}
	for _, name := range source.SharedSecrets() {
		secret, err := getSecret(ctx, reader, namespace, name)
		today.hashes[name] = ""
		switch {
		case err != nil:
		case !render.IsSyncable(secret):
			today.missing = append(today.missing, name)
		case source.Stages(secret):
			today.staged = append(today.staged, secret)
			today.hashes[name], err = r.hashSecret(ctx, reader, source.Name, secret, last[name])
		}
		if err != nil {
			return today, err
		}
	}
	return today, nil
}

// hashSecret returns a Secret's keyed hash. That stays the last one while the data does, even if the hub gets another key.
func (r *Reconciler) hashSecret(ctx context.Context, reader client.Reader, syncedObject string, secret *corev1.Secret, last string) (string, error) {
	if last != "" {
		version, err := getSecret(ctx, reader, secret.Namespace, fleetv1.SecretVersionName(last))
		was := render.OriginalOf(version, syncedObject)
		if err != nil || was != nil && was.Type == secret.Type && maps.EqualFunc(was.Data, secret.Data, bytes.Equal) {
			return last, err
		}
	}
	hub, err := r.Secrets.identity.Current()
	if errors.Is(err, identity.ErrNotLoaded) {
		return "", sourcecache.ErrBehind
	} else if err != nil {
		return "", err
	}
	return render.HashSecret(hub.SecretHashKey(), syncedObject, secret), nil
}

// saveSecretVersions creates the Secret versions of today's data. It returns ErrBehind until the cache has them, because
// a revision without its Secret versions would hold its clusters.
func (r *Reconciler) saveSecretVersions(ctx context.Context, so *fleetv1.SyncedObject, today sharedSecrets) (behind error) {
	for _, secret := range today.staged {
		version := render.SecretVersion(secret, so.Name, today.hashes[secret.Name])
		cached, err := getSecret(ctx, r.Secrets.cache, so.Namespace, version.Name)
		if err != nil {
			return err
		} else if render.OwnerOf(cached) == so.Name {
			continue
		}
		version.OwnerReferences = []metav1.OwnerReference{revision.OwnerReference(so)}
		if err = r.client.Create(ctx, version); apierrors.IsAlreadyExists(err) {
			err = r.checkExistingSecretVersion(ctx, so, version.Name)
		}
		if err != nil {
			return fmt.Errorf("keeping the data of the Secret %s for a rollback: %w", secret.Name, err)
		}
		behind = sourcecache.ErrBehind
	}
	return behind
}

// checkExistingSecretVersion fails if the cache is never going to have the Secret of that name as one of a SyncedObject's Secret versions.
func (r *Reconciler) checkExistingSecretVersion(ctx context.Context, so *fleetv1.SyncedObject, name string) error {
	existing, err := getSecret(ctx, r.uncached, so.Namespace, name)
	if existing != nil && (render.OwnerOf(existing) != so.Name || existing.Labels[fleetv1.SyncableLabel] != fleetv1.SyncableVersion) {
		return fmt.Errorf("the Secret %s is not as Tender wrote it: delete it", name)
	}
	return err
}

func (r *Reconciler) secretVersionsOf(ctx context.Context, so *fleetv1.SyncedObject) ([]corev1.Secret, error) {
	var list corev1.SecretList
	err := r.Secrets.cache.List(ctx, &list, client.InNamespace(so.Namespace), client.MatchingFields{versionOwnerField: so.Name}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// maintainSecretVersions deletes the Secret versions that none of the needed revisions has. It adopts the others, as after a restore.
func (r *Reconciler) maintainSecretVersions(ctx context.Context, so *fleetv1.SyncedObject, versions []corev1.Secret, needed []fleetv1.SecretHashes) error {
	names := sets.New[string]()
	for _, hashes := range needed {
		for _, hash := range hashes {
			names.Insert(fleetv1.SecretVersionName(hash))
		}
	}
	for i := range versions {
		var err error
		switch version := &versions[i]; {
		case !names.Has(version.Name):
			err = r.client.Delete(ctx, version, client.Preconditions{UID: &version.UID})
		case !metav1.IsControlledBy(version, so):
			adopted := version.DeepCopy()
			adopted.OwnerReferences = []metav1.OwnerReference{revision.OwnerReference(so)}
			if err = plugin.CheckAdoption(ctx, r.uncached, adopted); err == nil {
				err = r.client.Update(ctx, adopted)
			}
		}
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return fmt.Errorf("updating the Secret %s: %w", versions[i].Name, err)
		}
	}
	return nil
}
