package v1alpha1

// The conditions that delivery sets.
const (
	// PublishedCondition is true once a Cluster's current index can be pulled.
	PublishedCondition = "Published"
	// ConnectedCondition is true while the hub hears from a cluster.
	ConnectedCondition = "Connected"
	// AppliedCondition is true on a Cluster that has applied all its releases, and on
	// a SyncedObject that is applied on every targeted cluster that is connected.
	AppliedCondition = "Applied"
)

// Reasons of a Cluster's Published condition and a SyncedObject's Ready condition.
const (
	PublishedReason     = "Published"
	PublishFailedReason = "PublishFailed"
	FrozenReason        = "Frozen"
	// CredentialsNotWrittenReason means that the index is served, but the Secret <cluster>-delivery could not be written.
	CredentialsNotWrittenReason = "CredentialsNotWritten"
	InvalidReason               = "Invalid"
	DeliveryDisabledReason      = "DeliveryDisabled"
	SyncPausedReason            = "Paused"
	// SourceNotReadyReason means that the source in spec.sourceRef is missing, fails, or has content that cannot be used.
	SourceNotReadyReason = "SourceNotReady"
)

// Reasons of a Cluster's Connected condition.
const (
	ConnectedReason      = "Connected"
	NeverConnectedReason = "NeverConnected"
	DisconnectedReason   = "Disconnected"
	// TokenRefusedReason means that the cluster's token is revoked or wrong, or is from an identity that the hub no longer has.
	TokenRefusedReason = "TokenRefused"
)

// IdentityLostReason is the reason of a warning Event on the Secret tender-identity: clusters have joined with another identity.
const IdentityLostReason = "IdentityLost"

// Reasons of the Applied condition.
const (
	AppliedReason            = "Applied"
	ApplyPendingReason       = "Pending"
	ApplyFailedReason        = "Failed"
	IndexFailedReason        = "IndexFailed"
	HeldReason               = "Held"
	RemovingReason           = "Removing"
	NoClusterReason          = "NoCluster"
	NoConnectedClusterReason = "NoConnectedCluster"
)
