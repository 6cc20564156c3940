// Package bundle decides what a cluster gets, and packs it for Flux.
//
// It is pure. [Parse] turns a SyncedObject into a [Source], [Plan] turns a Cluster
// and its Sources into [Release]s, and a [Builder] turns those into OCI artifacts:
// one for each release, and an index that names them. [Credentials.Join] is what a
// cluster applies once, to start pulling its index.
package bundle

// The limits.
const (
	// MaxSize bounds a SyncedObject's objects and manifests as the API server stores
	// them. It leaves room for the status below etcd's 1.5 MiB.
	MaxSize = 1280 << 10
	// MaxExpandedSize bounds a release once aliases, values and Secrets are written out.
	MaxExpandedSize = 8 << 20
	// MaxObjects bounds the objects of a SyncedObject.
	MaxObjects = 2000
	// MaxReleases bounds the releases of a cluster.
	MaxReleases = 100
)

// The names of Tender's own objects on a cluster.
const (
	// FluxNamespace holds them all.
	FluxNamespace = "flux-system"
	// RootName is the OCIRepository and Kustomization of the index, the Provider and the Alert.
	RootName = "tender"
	// ReleasePrefix, and a release's name, is that release's OCIRepository and Kustomization.
	ReleasePrefix = RootName + "-"
	// GatePrefix, and a release's name, is the Kustomization that its dependents wait for.
	GatePrefix = RootName + "."
	// PullErrorsAlert is the Alert that reports a release or an index which cannot be pulled.
	PullErrorsAlert = RootName + ".pull-errors"
	// IndexTag is the tag of a cluster's index.
	IndexTag = "latest"

	pullSecret     = RootName + "-pull"
	eventsSecret   = RootName + "-events"
	pullCASecret   = RootName + "-pull-ca"
	eventsCASecret = RootName + "-events-ca"
)

// What Flux reads on an object.
const (
	fluxPrune = "kustomize.toolkit.fluxcd.io/prune"
	fluxSSA   = "kustomize.toolkit.fluxcd.io/ssa"
	// fluxEventDigest is copied into the metadata of each event about the object, under the key "digest".
	fluxEventDigest = "event.toolkit.fluxcd.io/digest"
)
