package v1alpha1

// The hub keeps the data that a revision has of a staged Secret in a snapshot, which is a Secret in the same namespace.
const (
	// SnapshotType is the type of a snapshot. No entry of secretRefs can name a Secret of this type, whatever its labels.
	SnapshotType = Group + "/snapshot"
	// SyncableSnapshot is the value of SyncableLabel on a snapshot.
	SyncableSnapshot = "snapshot"
	// SnapshotOwnerAnnotation names the SyncedObject whose revisions use the snapshot.
	SnapshotOwnerAnnotation = Group + "/synced-object"
	// SnapshotTypeAnnotation is the type of the original Secret.
	SnapshotTypeAnnotation = Group + "/secret-type"
)

// SecretHashes has a keyed hash of each shared Secret of a revision, by its name. The hash is empty if the revision has no data of it.
// +kubebuilder:validation:MaxProperties=32
type SecretHashes map[string]string

// SnapshotName is the name of the snapshot with the data that has that keyed hash.
func SnapshotName(hash string) string { return "tender-snapshot-" + hash }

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
