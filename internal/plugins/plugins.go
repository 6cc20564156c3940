// Package plugins defines what a plugin is, and runs the registered ones on a
// Cluster. Each plugin is a package below it.
package plugins

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// ClusterRegistrationPlugin does something for each Cluster that it selects, after
// the built-in steps. One that is an io.Closer is closed when the controllers stop.
type ClusterRegistrationPlugin interface {
	// Reconcile gets a copy of the Cluster, and runs for many Clusters at once. It
	// writes only what has changed. Its error is shown in the PluginsReady condition.
	Reconcile(ctx context.Context, cl client.Client, log logr.Logger, cluster *fleetv1.Cluster) (ctrl.Result, error)
	// Component is its key under plugins, its field manager, and a label on what it creates.
	Component() string
}

// Watcher is a plugin that follows objects beside the Cluster.
type Watcher interface {
	// Watches lists kinds, whose CRDs may arrive later. Once the plugin has asked for
	// an object of one with Get, it runs again whenever that object appears, changes or goes.
	Watches() []schema.GroupKind
}

// Cleaner is a plugin with something to undo when a Cluster is deleted.
type Cleaner interface {
	// CleanUp is called until it returns nil, for every Cluster that the plugin has
	// ever run on, even if it is by then switched off or selects that Cluster no more.
	CleanUp(ctx context.Context, cl client.Client, log logr.Logger, cluster *fleetv1.Cluster) error
}

// Waiting is the error of a plugin that is not done, although nothing is wrong.
// The plugin runs again when something that it watches changes, or as its result asks.
type Waiting string

func (w Waiting) Error() string { return string(w) }

// Registration is a plugin that the manager can run.
type Registration struct {
	// Name is its Component, and Summary the comment above that key in the configuration.
	Name, Summary string
	// Settings is the type of its config.
	Settings reflect.Type

	build func(settings []byte) (ClusterRegistrationPlugin, error)
}

// Register describes a plugin by its constructor. That is also called for a plugin
// that is switched off, and by tenderctl, so it must not open or dial anything.
func Register[Settings any, Plugin ClusterRegistrationPlugin](construct func(Settings) Plugin, summary string) Registration {
	name := construct(*configv1.DefaultOf[Settings]()).Component()
	return Registration{
		Name: name, Summary: summary, Settings: reflect.TypeFor[Settings](),
		build: func(raw []byte) (ClusterRegistrationPlugin, error) {
			settings := configv1.DefaultOf[Settings]()
			if len(raw) > 0 {
				if err := json.Unmarshal(raw, settings); err != nil {
					return nil, fmt.Errorf("reading plugins.%s.config: %w", name, err)
				}
			}
			return construct(*settings), nil
		},
	}
}
