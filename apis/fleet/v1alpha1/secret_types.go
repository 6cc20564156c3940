package v1alpha1

// The hub keeps the data that a revision has of a staged Secret in a Secret version, which is a Secret in the same namespace.
const (
	// SecretVersionType is the type of a Secret version. No entry of secretRefs can name a Secret of this type, whatever its labels.
	SecretVersionType = Group + "/secret-version"
	// SyncableVersion is the value of SyncableLabel on a Secret version.
	SyncableVersion = "secret-version"
	// SecretVersionOwnerAnnotation names the SyncedObject whose revisions use the Secret version.
	SecretVersionOwnerAnnotation = Group + "/synced-object"
	// OriginalTypeAnnotation is the type of the original Secret.
	OriginalTypeAnnotation = Group + "/secret-type"
)

// SecretHashes has a keyed hash of each shared Secret of a revision, by its name. The hash is empty if the revision has no data of it.
// +kubebuilder:validation:MaxProperties=32
type SecretHashes map[string]string

// SecretVersionName is the name of the Secret version with the data that has that keyed hash.
func SecretVersionName(hash string) string { return "tender-secret-" + hash }

// RolloutSecrets is how shared Secrets bear on a rollout.
type RolloutSecrets struct {
	// Secrets has a keyed hash of each shared Secret of the revision, by name. It is empty for one that is not staged.
	// +optional
	Secrets SecretHashes `json:"secrets,omitempty"`

	// ObservedSecrets is opaque. It identifies the resource versions of those Secrets that the hub has compared with the revision.
	// +optional
	ObservedSecrets string `json:"observedSecrets,omitempty"`

	// ContentOf is set if a Secret changed while the spec was rolled back. The revision then has the content of this earlier one.
	// +optional
	ContentOf int32 `json:"contentOf,omitempty"`
}

// EarlierContent names the revision whose content a later one has.
type EarlierContent struct {
	// Number is that revision's number.
	Number int32 `json:"number"`

	// Hash identifies its content and selector.
	// +kubebuilder:validation:MaxLength=64
	Hash string `json:"hash"`
}
