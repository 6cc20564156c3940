package v1alpha1

// Labels that Tender reads or sets.
const (
	// ClusterLabel names the Cluster that an object on the hub belongs to.
	ClusterLabel = Group + "/cluster"
	// ComponentLabel names the controller or plugin that created an object.
	ComponentLabel = Group + "/component"
	// WatchFilterLabel on a Cluster is compared with cache.watchFilter.
	WatchFilterLabel = Group + "/watch-filter"
	// SimulatedLabel, set to "true" on a Cluster, says that a program stands in for the cluster. The dashboard points that out.
	SimulatedLabel = Group + "/simulated"
	// AggregateLabel, set to "true" on a provider's ClusterRole, gives its rules to the manager.
	AggregateLabel = Group + "/aggregate-to-manager"
	// SyncableLabel, set to "true", lets a SyncedObject's secretRefs copy a Secret.
	SyncableLabel = Group + "/syncable"
)

// PruneAnnotation on a delivered object says what happens when the object leaves its release. With "false",
// it stays on the cluster. With "true", a Namespace, CustomResourceDefinition or PersistentVolumeClaim,
// which would otherwise stay, is pruned like any other object.
const PruneAnnotation = Group + "/prune"

// ConfigHashAnnotation on a pod template changes with the ConfigMaps and Secrets that the template refers to. spec.restartOnChange adds it.
const ConfigHashAnnotation = Group + "/config-hash"

// ReadmitAnnotation on a Cluster makes the hub accept the token of the earlier Cluster of its name again, unless that was revoked.
// Its value is the Cluster's own UID, so that a copy of the annotation in Git or in a backup readmits nobody.
const ReadmitAnnotation = Group + "/readmit"

// RemovalFinalizer keeps a SyncedObject with deletionPolicy Delete until each
// of its Clusters has recorded the removal.
const RemovalFinalizer = Group + "/removal"

// InfrastructureFinalizer keeps a Cluster with deletionPolicy Delete until its infrastructure is gone.
const InfrastructureFinalizer = Group + "/infrastructure"

// PluginFinalizerPrefix starts every plugin's finalizer.
const PluginFinalizerPrefix = "plugins." + Group + "/"

// PluginFinalizer keeps a Cluster until the plugin of that name has cleaned up after it.
func PluginFinalizer(plugin string) string { return PluginFinalizerPrefix + plugin }
