package install

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strconv"
	"sync/atomic"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// droppedVersions returns the stored versions of a live CRD that the new CRD no longer has.
func droppedVersions(obj, live *unstructured.Unstructured) []string {
	if live == nil || !refOf(obj).isCRD() {
		return nil
	}
	stored, _, _ := unstructured.NestedStringSlice(live.Object, "status", "storedVersions")
	return slices.DeleteFunc(stored, func(version string) bool { return hasVersion(obj, version) })
}

func hasVersion(crd *unstructured.Unstructured, name string) bool {
	return slices.Contains(membersAt(crd.Object, "spec.versions").keys, name)
}

// migrateStorage rewrites every object in the storage version of the new CRD, while the old versions and their conversion can still read them.
func (i *Installer) migrateStorage(ctx context.Context, obj *unstructured.Unstructured) error {
	next, err := typedCRD(obj)
	if err != nil {
		return err
	}
	storage, err := apihelpers.GetCRDStorageVersion(next)
	if err != nil {
		return err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := i.Client.Get(ctx, client.ObjectKeyFromObject(next), crd); err != nil {
			return err
		}
		setStorageVersion(crd, next, storage)
		return i.Client.Update(ctx, crd, client.FieldOwner(fieldManager))
	}); err != nil {
		return err
	}

	kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: storage, Kind: crd.Spec.Names.Kind}
	i.progressf("Rewriting the objects of %s as %s", crd.Name, storage)
	if err := i.poll(ctx, func() (string, error) { return i.storagePending(crd.Spec.Names.Plural, kind) }); err != nil {
		return err
	}
	// The API server skips a write that would store the same bytes, so a pass that changes no object proves that all are migrated. There are at
	// least two passes, to catch objects that were written while the storage version changed.
	passes := 0
	if err := i.poll(ctx, func() (string, error) {
		stale, err := i.rewriteAll(ctx, kind, obj)
		if passes++; stale == 0 && passes > 1 {
			return "", err
		}
		return strconv.FormatInt(stale, 10) + " objects were rewritten in the last pass", err
	}); err != nil {
		return err
	}
	patch := client.MergeFrom(crd.DeepCopy())
	crd.Status.StoredVersions = []string{storage}
	return i.Client.Status().Patch(ctx, crd, patch, client.FieldOwner(fieldManager))
}

// setStorageVersion adds the storage version of the new CRD to the live one, and keeps the other versions.
func setStorageVersion(crd, next *apiextensionsv1.CustomResourceDefinition, storage string) {
	isStorage := func(version apiextensionsv1.CustomResourceDefinitionVersion) bool { return version.Name == storage }
	crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, isStorage)
	for n := range crd.Spec.Versions {
		crd.Spec.Versions[n].Storage = false
	}
	version := next.Spec.Versions[slices.IndexFunc(next.Spec.Versions, isStorage)]
	version.Served = true
	crd.Spec.Versions = append(crd.Spec.Versions, version)
}

// storagePending returns an empty string once the API server stores the kind in that version, and otherwise a message for poll.
func (i *Installer) storagePending(plural string, kind schema.GroupVersionKind) (string, error) {
	sum := sha256.Sum256([]byte(kind.Group + "/" + kind.Version + "/" + kind.Kind))
	list, err := i.Discovery.ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if err == nil {
		for _, resource := range list.APIResources {
			// The hash is optional. Without it, only the repeated passes guard the migration.
			if hash := resource.StorageVersionHash; resource.Name == plural && (hash == "" || hash == base64.StdEncoding.EncodeToString(sum[:8])) {
				return "", nil
			}
		}
	}
	return "the hub does not yet store " + plural + " as " + kind.Version, client.IgnoreNotFound(err)
}

// rewriteAll updates every object of a kind without changing it, and counts those that the API server had to store again.
func (i *Installer) rewriteAll(ctx context.Context, kind schema.GroupVersionKind, next *unstructured.Unstructured) (int64, error) {
	var stale atomic.Int64
	err := i.forEachObject(ctx, kind, func(ctx context.Context, obj *unstructured.Unstructured) error {
		// A managedFields entry for a removed version would make every later server-side apply fail.
		entries := obj.GetManagedFields()
		for n, entry := range entries {
			if version, _ := schema.ParseGroupVersion(entry.APIVersion); !hasVersion(next, version.Version) {
				entries[n].APIVersion = kind.GroupVersion().String()
			}
		}
		obj.SetManagedFields(entries)
		before := obj.GetResourceVersion()
		err := i.Client.Update(ctx, obj, client.FieldOwner(fieldManager))
		if apierrors.IsConflict(err) {
			return nil // Whoever wrote it meanwhile stored it in the new version.
		}
		if obj.GetResourceVersion() != before {
			stale.Add(1)
		}
		return client.IgnoreNotFound(err)
	})
	if isAbsent(err) {
		return 1, nil // The client's view of discovery is a moment behind.
	}
	return stale.Load(), err
}
