package v1alpha1

import "strings"

// ReleaseReason names why a release on one cluster is held, is waiting or has failed. A later version may add reasons.
type ReleaseReason string

// The reasons for which a release is held.
const (
	// ReleaseInvalid means that the SyncedObject is invalid.
	ReleaseInvalid ReleaseReason = "Invalid"
	// ReleaseSourceNotReady means that the source in spec.sourceRef is missing, fails, or has content that cannot be used.
	ReleaseSourceNotReady ReleaseReason = "SourceNotReady"
	// ReleasePaused means that the SyncedObject is paused.
	ReleasePaused ReleaseReason = "Paused"
	// ReleaseClusterPaused means that the Cluster is paused.
	ReleaseClusterPaused ReleaseReason = "ClusterPaused"
	// ReleaseRenderFailed means that a value or a Secret is missing, or makes an object invalid.
	ReleaseRenderFailed ReleaseReason = "RenderFailed"
	// ReleaseSecretWithheld means that the release has a Secret, which may not be pushed to the registry.
	ReleaseSecretWithheld ReleaseReason = "SecretWithheld"
	// ReleaseRevisionUnreadable means that a revision which the rollout needs is missing or damaged.
	ReleaseRevisionUnreadable ReleaseReason = "RevisionUnreadable"
	// ReleaseStrategyUnusable means that the RolloutStrategy is missing or invalid, or the Cluster's time zone is unknown.
	ReleaseStrategyUnusable ReleaseReason = "StrategyUnusable"
	// ReleaseDependencyUnmet means that the cluster does not get a release in dependsOn, or that dependsOn has a cycle.
	ReleaseDependencyUnmet ReleaseReason = "DependencyUnmet"
	// ReleaseDependencyHeld means that an update of a release in dependsOn is held.
	ReleaseDependencyHeld ReleaseReason = "DependencyHeld"
	// ReleaseConflict means that another release has a different copy of one of its objects.
	ReleaseConflict ReleaseReason = "Conflict"
	// ReleaseOverLimit means that the cluster has as many releases as it may.
	ReleaseOverLimit ReleaseReason = "OverLimit"
	// ReleaseUnexplained means that the hub may have been restored, and the cluster runs something that it has no record of.
	ReleaseUnexplained ReleaseReason = "Unexplained"
)

// The reasons for which a release waits.
const (
	// ReleaseAwaitingStage means that the rollout has not reached the cluster, or has stopped.
	ReleaseAwaitingStage ReleaseReason = "AwaitingStage"
	// ReleaseAwaitingWindow means that the cluster's window is closed, or a freeze applies.
	ReleaseAwaitingWindow ReleaseReason = "AwaitingWindow"
	// ReleaseAwaitingDependency means that the cluster has yet to apply a release in dependsOn.
	ReleaseAwaitingDependency ReleaseReason = "AwaitingDependency"
	// ReleaseAwaitingReport means that the hub does not know yet which revision the cluster runs.
	ReleaseAwaitingReport ReleaseReason = "AwaitingReport"
	// ReleaseAwaitingOtherRelease means that a release with some of the same objects has yet to change on the cluster.
	ReleaseAwaitingOtherRelease ReleaseReason = "AwaitingOtherRelease"
	// ReleaseAwaitingTurn means that a ramp, or maxConcurrent, lets other clusters change first.
	ReleaseAwaitingTurn ReleaseReason = "AwaitingTurn"
	// ReleaseRampStopped means that a change with no revision has failed on other clusters.
	ReleaseRampStopped ReleaseReason = "RampStopped"
)

// The reasons for which a release has failed.
const (
	// ReleasePullFailed means that Flux could not pull it.
	ReleasePullFailed ReleaseReason = "PullFailed"
	// ReleaseApplyFailed means that Flux could not apply it, or that it did not become healthy.
	ReleaseApplyFailed ReleaseReason = "ApplyFailed"
	// ReleaseHelmFailed means that Helm could not install, upgrade or uninstall it.
	ReleaseHelmFailed ReleaseReason = "HelmFailed"
	// ReleaseHelmMissing means that the cluster has no helm-controller.
	ReleaseHelmMissing ReleaseReason = "HelmMissing"
	// ReleasePruneFailed means that Flux could not delete an object that has left it.
	ReleasePruneFailed ReleaseReason = "PruneFailed"
)

// IsWait reports whether this is a reason for which a release waits.
func (r ReleaseReason) IsWait() bool {
	return strings.HasPrefix(string(r), "Awaiting") || r == ReleaseRampStopped
}
