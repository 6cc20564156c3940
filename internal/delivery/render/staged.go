package render

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// SharedSecrets returns the sorted names of the Secrets that may be part of a revision.
func (s *Source) SharedSecrets() (names []string) {
	for _, ref := range s.secrets {
		if ref.shared != "" {
			names = append(names, ref.shared)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Stages reports whether a Secret's data is part of the Source's revisions.
func (s *Source) Stages(secret *corev1.Secret) bool {
	return slices.ContainsFunc(s.secrets, func(ref secretRef) bool { return ref.shared == secret.Name && ref.stages(secret) })
}

func (r secretRef) stages(secret *corev1.Secret) bool {
	return ptr.Deref(r.staged, secret.Type != corev1.SecretTypeTLS)
}

// WithSecrets returns the Source with the staged Secrets of a revision. Without any hashes, it renders today's.
func (s *Source) WithSecrets(hashes fleetv1.SecretHashes) *Source {
	if maps.Equal(s.secretHashes, hashes) {
		return s
	}
	with := *s
	with.secretHashes = hashes
	return &with
}

// WithContentOf returns the Source with the content, the selector and the Secrets of one of its revisions.
func (s *Source) WithContentOf(revision *Source) *Source {
	with := *revision
	with.Deleting, with.Removes, with.Priority, with.Paused, with.specHash = s.Deleting, s.Removes, s.Priority, s.Paused, s.specHash
	return &with
}

// hasSecretVersion reports whether the Source renders the Secret version of that name.
func (s *Source) hasSecretVersion(name string) bool {
	for _, hash := range s.secretHashes {
		if fleetv1.SecretVersionName(hash) == name {
			return true
		}
	}
	return false
}

// versionOf returns a Secret as the Source's revision has it.
func (s *Source) versionOf(ref secretRef, today *corev1.Secret, secrets Secrets) (*corev1.Secret, error) {
	hash, recorded := s.secretHashes[ref.shared]
	switch {
	case !recorded, hash == "" && !ref.stages(today):
		return today, nil
	case hash == "":
		return nil, fmt.Errorf("the revision has no data of the Secret %s/%s: the next revision brings it", today.Namespace, today.Name)
	}
	name := fleetv1.SecretVersionName(hash)
	if original := OriginalOf(secrets(name), s.Name); original != nil {
		return original, nil
	}
	return nil, fmt.Errorf("the Secret %s/%s, which has the revision's data of the Secret %s, is missing: restore it from a backup",
		today.Namespace, name, today.Name)
}

// IsSyncable reports whether secretRefs may name a Secret, which may be nil.
func IsSyncable(secret *corev1.Secret) bool {
	return secret != nil && secret.Labels[fleetv1.SyncableLabel] == "true" && secret.Type != fleetv1.SecretVersionType
}

// HashSecret identifies a Secret's type and data. Many may read the hash who may not read the Secret, so it is keyed.
// It covers the names, so that nobody can try guesses with a Secret or a SyncedObject of their own.
func HashSecret(key []byte, syncedObject string, secret *corev1.Secret) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintln(mac, secret.Namespace, syncedObject, secret.Name, secret.Type)
	_ = json.NewEncoder(mac).Encode(secret.Data) // It sorts the keys, and a hash takes every write.
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// SecretVersion returns the Secret that keeps another's type and data for the revisions of a SyncedObject.
func SecretVersion(secret *corev1.Secret, syncedObject, hash string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: secret.Namespace, Name: fleetv1.SecretVersionName(hash),
			Labels: map[string]string{fleetv1.SyncableLabel: fleetv1.SyncableVersion},
			Annotations: map[string]string{
				fleetv1.SecretVersionOwnerAnnotation: syncedObject,
				fleetv1.OriginalTypeAnnotation:       string(cmp.Or(secret.Type, corev1.SecretTypeOpaque)),
			},
		},
		Type: fleetv1.SecretVersionType, Immutable: new(true), Data: maps.Clone(secret.Data),
	}
}

// OwnerOf names the SyncedObject that a Secret version belongs to. It is empty for any other Secret.
func OwnerOf(secret *corev1.Secret) string {
	if secret == nil || secret.Type != fleetv1.SecretVersionType {
		return ""
	}
	return secret.Annotations[fleetv1.SecretVersionOwnerAnnotation]
}

// OriginalOf returns the type and data that a Secret version keeps. It returns nil unless that is a Secret version of this SyncedObject's.
func OriginalOf(version *corev1.Secret, syncedObject string) *corev1.Secret {
	if OwnerOf(version) != syncedObject {
		return nil
	}
	return &corev1.Secret{Type: corev1.SecretType(version.Annotations[fleetv1.OriginalTypeAnnotation]), Data: version.Data}
}
