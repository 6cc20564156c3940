// Package plugin defines the interface between Tender and its plugins. A plugin does some work for each Cluster that it selects,
// such as creating an account or delivering a ConfigMap.
//
// A plugin is a type that implements [ClusterRegistrationPlugin], and a constructor that takes the plugin's settings. To build it into
// Tender, pass the constructor to WithPlugin in the packages cmd/tender/app and cmd/tenderctl/app.
//
// # Settings
//
// The settings are a struct, which users write under plugins.<name>.config in the manager's configuration. Its fields have these tags:
//
//	json:"…"         the field's key
//	description:"…"  the one-line comment above that key, also shown in the JSON schema
//	default:"…"      the default, in YAML; without it, the zero value
//	enum:"a,b"       the values that a string may have
//	minimum:"…"      the lowest value of a number, a metav1.Duration or a resource.Quantity; maximum is the highest
//
// For any other rule, give the struct the method Validate(*field.Path) field.ErrorList. The defaults must be valid.
//
// The constructor is called again whenever the controllers restart, as they do when the settings change. It is also called for
// a plugin that is disabled, and by tenderctl, so it must not open files or connections.
package plugin

import (
	"context"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// ClusterRegistrationPlugin runs on each Cluster that it selects, after the cluster controller's own steps.
// It may also implement [Watcher] and [Cleaner]. If it implements io.Closer, it is closed when the controllers stop.
type ClusterRegistrationPlugin interface {
	// Component returns the plugin's name, which must be a DNS label and must never change. The name is the plugin's key
	// under plugins in the configuration, its field manager, and a label on every object that it creates.
	Component() string

	// Reconcile brings one Cluster's objects up to date. It gets a copy of the Cluster, runs for many Clusters at once, and must write
	// nothing if nothing has changed. An error is shown in the Cluster's PluginsReady condition, and the call is retried.
	//
	// The client has Go types for the kinds of Kubernetes and of Tender. Use unstructured objects for any other kind.
	// If the hub has no CRD for a kind, the client returns an error that meta.IsNoMatchError recognizes.
	Reconcile(ctx context.Context, c client.Client, log logr.Logger, cluster *fleetv1.Cluster) (reconcile.Result, error)
}

// Watcher is a plugin that needs to run again when an object in the Cluster's namespace changes.
type Watcher interface {
	// Watches returns the kinds to watch. Their CRDs need not be installed yet. Once the plugin has called Get for an object of
	// such a kind in the Cluster's namespace, it runs again for that Cluster whenever the object is created, changed or deleted.
	// A change of only a SyncedObject's status or annotations does not count.
	// Those reads come from a cache, which needs the list and watch permissions. Other reads go to the API server.
	Watches() []schema.GroupKind
}

// Cleaner is a plugin that has work to do when a Cluster is deleted.
type Cleaner interface {
	// CleanUp is called until it returns nil, and a finalizer keeps the Cluster until then. It is called for every Cluster that
	// the plugin has ever run on, even if the plugin is now disabled or no longer selects that Cluster.
	// It is not called if the Cluster is deleted only because its namespace or one of Tender's CRDs is.
	CleanUp(ctx context.Context, c client.Client, log logr.Logger, cluster *fleetv1.Cluster) error
}

// Waiting is the error to return when the plugin has not finished but nothing is wrong. Its text says what the plugin is waiting for.
// The plugin runs again when an object that it watches changes, or after the RequeueAfter of its result.
type Waiting string

func (w Waiting) Error() string { return string(w) }
