// Package flux has the names that Tender and Flux agree on: those of Tender's objects on a cluster, and the annotations that Flux reads.
package flux

import (
	"time"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// The names of Tender's own objects on a cluster.
const (
	// Namespace is the namespace of all of them.
	Namespace = "flux-system"
	// RootName is the name of the index's OCIRepository and Kustomization, and of the Provider and the Alert.
	RootName = "tender"
	// ReleasePrefix followed by a release's name is the name of that release's OCIRepository and Kustomization.
	ReleasePrefix = RootName + "-"
	// GatePrefix followed by a release's name is the name of the Kustomization that its dependents wait for.
	GatePrefix = RootName + "."
	// ProviderKustomization sets the Provider's timeout. No release's name can give it or the next two, with either prefix.
	ProviderKustomization = "provider." + RootName
	// HeartbeatName and LongPollName are each the name of an OCIRepository and of its Kustomization.
	HeartbeatName = "heartbeat." + RootName
	LongPollName  = "long-poll." + RootName
	// RetiredName is that of the Kustomization which suspends the HelmReleases of orphaned releases.
	RetiredName = "retired." + RootName
	// IndexTag is the tag of a cluster's index, and LongPollTag the one that the hub holds a request for.
	IndexTag    = "latest"
	LongPollTag = "long-poll"

	// The Secrets with the cluster's token, and with the CAs that verify the hub or the registry.
	PullSecret     = RootName + "-pull"
	EventsSecret   = RootName + "-events"
	PullCASecret   = RootName + "-pull-ca"
	EventsCASecret = RootName + "-events-ca"
)

// The annotations that Flux reads on an object.
const (
	PruneAnnotation = "kustomize.toolkit.fluxcd.io/prune"
	SSAAnnotation   = "kustomize.toolkit.fluxcd.io/ssa"
	// ForceAnnotation, set to "enabled", has an object re-created when an immutable field changes.
	ForceAnnotation = "kustomize.toolkit.fluxcd.io/force"
	// LocalConfigAnnotation makes kustomize leave an object out of its result, unless its value is "false".
	LocalConfigAnnotation = "config.kubernetes.io/local-config"
	// RequestedAtAnnotation has Flux reconcile an object at once, whenever it gets another value.
	RequestedAtAnnotation = "reconcile.fluxcd.io/requestedAt"
	// QuestionAnnotation has that value again. Flux copies it into each event, under the key "tender-question".
	QuestionAnnotation = "event.toolkit.fluxcd.io/tender-question"
	// EventReleaseAnnotation names the release that a HelmRelease or a chart belongs to. Flux copies it under the key "tender-release".
	EventReleaseAnnotation = "event.toolkit.fluxcd.io/tender-release"
	// EventDigestAnnotation is copied into the metadata of each event about the object, under the key "digest".
	EventDigestAnnotation = "event.toolkit.fluxcd.io/digest"
)

// The versions of Flux's APIs that Tender writes.
const (
	SourceAPI       = "source.toolkit.fluxcd.io/v1"
	KustomizeAPI    = "kustomize.toolkit.fluxcd.io/v1"
	NotificationAPI = "notification.toolkit.fluxcd.io/v1beta3"
	HelmAPI         = "helm.toolkit.fluxcd.io/v2"
)

// RoleLabel says what one of Tender's objects on a cluster is for. Patches and Alerts select by it.
const RoleLabel = "tenderfleet.io/role"

// ReportInterval is how often a cluster repairs drift, and so repeats a report that the hub still asks for.
const ReportInterval = configv1.ReportInterval

// RetiredInterval is how often a cluster suspends the HelmReleases of orphaned releases, for as long as its index has them.
const RetiredInterval = time.Minute

// ReportTimeout is how long a cluster goes on trying to deliver a report.
const ReportTimeout = 3 * time.Minute

// DefaultTimeout is how long Flux may take to apply a release that sets no timeout.
const DefaultTimeout = 2 * time.Minute
