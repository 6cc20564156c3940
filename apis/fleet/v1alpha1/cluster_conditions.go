package v1alpha1

// The conditions that the cluster and kubeconfig controllers set.
const (
	// ReadyCondition is true on a Cluster once the hub has nothing more to provision for it, and on a
	// SyncedObject that is valid and published.
	ReadyCondition = "Ready"
	// InfrastructureReadyCondition mirrors the GKE node pool or the infrastructure provider's object.
	InfrastructureReadyCondition = "InfrastructureReady"
	// ControlPlaneReadyCondition mirrors the GKE cluster or the control plane provider's object.
	ControlPlaneReadyCondition = "ControlPlaneReady"
	// PluginsReadyCondition is true once every plugin that selects the Cluster has done its work.
	PluginsReadyCondition = "PluginsReady"
	// PausedCondition is true while spec.paused stops every change.
	PausedCondition = "Paused"
	// KubeconfigReadyCondition is true while the Secret <cluster>-kubeconfig is usable.
	KubeconfigReadyCondition = "KubeconfigReady"
)

// Reasons of the InfrastructureReady and ControlPlaneReady conditions.
const (
	ProvisionedReason        = "Provisioned"
	NotManagedReason         = "NotManaged"
	ProvisioningReason       = "Provisioning"
	ProvisioningFailedReason = "ProvisioningFailed"
	DegradedReason           = "Degraded"
	CRDMissingReason         = "CRDMissing"
	NotAProviderReason       = "NotAProvider"
	ObjectMissingReason      = "ObjectMissing"
	ForbiddenReason          = "Forbidden"
	SettingMissingReason     = "SettingMissing"
	NameTakenReason          = "NameTaken"
	RequestFailedReason      = "RequestFailed"
)

// Reasons of a Cluster's Ready condition. It also repeats the reason of the first condition that keeps it false.
const (
	ReadyReason             = "Ready"
	KubeconfigPendingReason = "KubeconfigPending"
	DeletingReason          = "Deleting"
)

// Reasons of the PluginsReady condition.
const (
	PluginsReconciledReason = "Reconciled"
	NoPluginsReason         = "NoPlugins"
	PluginWaitingReason     = "PluginWaiting"
	PluginFailedReason      = "PluginFailed"
)

// Reasons of the Paused condition.
const (
	ClusterPausedReason = "Paused"
	NotPausedReason     = "NotPaused"
)

// Reasons of the KubeconfigReady condition.
const (
	KubeconfigGeneratedReason         = "Generated"
	KubeconfigProvidedReason          = "Provided"
	RenewalBlockedReason              = "RenewalBlocked"
	NoEndpointReason                  = "NoEndpoint"
	NoCertificateAuthorityReason      = "NoCertificateAuthority"
	InvalidCertificateAuthorityReason = "InvalidCertificateAuthority"
	MissingValueKeyReason             = "MissingValueKey"
	InvalidKubeconfigReason           = "InvalidKubeconfig"
	CertificateExpiredReason          = "CertificateExpired"
)

// Reasons of Events that report a write. Any other Event of a Cluster has the reason of the condition that changed.
const (
	ObjectCreatedReason     = "Created"
	ObjectUpdatedReason     = "Updated"
	ObjectDeletedReason     = "Deleted"
	OrphanedReason          = "Orphaned"
	KubeconfigRenewedReason = "Renewed"
)
