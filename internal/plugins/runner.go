package plugins

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/logging"
)

// ClientFactory returns the client for a plugin that watches the given kinds.
type ClientFactory func(name string, watches []schema.GroupKind) client.Client

// instance is a plugin that has been constructed from its settings.
type instance struct {
	plugin.ClusterRegistrationPlugin
	name    string
	watches []schema.GroupKind
	// selector is nil if the plugin is disabled.
	selector labels.Selector
	// running has the UID of each Cluster for which a call has not returned yet.
	running sync.Map
}

func (in *instance) logger(ctx context.Context) logr.Logger {
	return log.FromContext(ctx).WithValues(logging.PluginKey, in.name)
}

func (in *instance) stateFor(cluster *fleetv1.Cluster) fleetv1.PluginState {
	switch {
	case in.selector == nil:
		return fleetv1.PluginDisabled
	case !in.selector.Matches(labels.Set(cluster.Labels)):
		return fleetv1.PluginNotSelected
	}
	return fleetv1.PluginActive
}

// Runner runs plugins in the order of their registration. An error, panic or timeout in one plugin does not stop the others.
type Runner struct {
	instances []*instance
	timeout   func() time.Duration
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

// NewRunner constructs every registered plugin, including the disabled ones, which may still have to clean up.
// configured must come from the registry's Loader.
func NewRunner(registry Registry, configured map[string]configv1.Plugin, timeout func() time.Duration) (*Runner, error) {
	r := &Runner{
		timeout: timeout,
		calls: reconciler.RegisterOnce(prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tender_plugin_calls_total", Help: "Calls of a plugin on a Cluster, by result.",
		}, []string{"plugin", "result"})),
		durations: reconciler.RegisterOnce(prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tender_plugin_duration_seconds", Help: "How long a call of a plugin took.",
		}, []string{"plugin"})),
	}
	for _, registration := range registry {
		in, settings := &instance{name: registration.Name}, configured[registration.Name]
		if settings.Enabled {
			var err error
			if in.selector, err = metav1.LabelSelectorAsSelector(&settings.ClusterSelector); err != nil {
				return nil, fmt.Errorf("reading plugins.%s.clusterSelector: %w", in.name, err)
			}
		}
		if err := catchPanic("its constructor or its Watches method", func() (err error) {
			in.ClusterRegistrationPlugin, err = registration.construct(settings.Config.Raw)
			if watcher, ok := in.ClusterRegistrationPlugin.(plugin.Watcher); ok {
				in.watches = watcher.Watches()
			}
			return err
		}); err != nil {
			return nil, fmt.Errorf("setting up the plugin %s: %w", in.name, err)
		}
		r.instances = append(r.instances, in)
	}
	return r, nil
}

// Start implements manager.Runnable. It waits for the manager to stop, and then closes the plugins.
func (r *Runner) Start(ctx context.Context) error {
	<-ctx.Done()
	for _, in := range r.instances {
		if closer, ok := in.ClusterRegistrationPlugin.(io.Closer); ok {
			if err := catchPanic("its Close method", closer.Close); err != nil {
				in.logger(ctx).Error(err, "Failed to close a plugin")
			}
		}
	}
	return nil
}

// Finalizers returns the finalizers that a Cluster must have before Reconcile is called.
func (r *Runner) Finalizers(cluster *fleetv1.Cluster) (finalizers []string) {
	for _, in := range r.instances {
		if _, isCleaner := in.ClusterRegistrationPlugin.(plugin.Cleaner); isCleaner && in.stateFor(cluster) == fleetv1.PluginActive {
			finalizers = append(finalizers, fleetv1.PluginFinalizer(in.name))
		}
	}
	return finalizers
}

// Reconcile runs each plugin that selects the Cluster, and logs why each of the others does not run.
func (r *Runner) Reconcile(ctx context.Context, clients ClientFactory, cluster *fleetv1.Cluster) (results []Result) {
	for _, in := range r.instances {
		switch in.stateFor(cluster) {
		case fleetv1.PluginDisabled:
			in.logger(ctx).V(2).Info("Skipping a plugin, because it is not enabled in the configuration")
		case fleetv1.PluginNotSelected:
			in.logger(ctx).V(2).Info("Skipping a plugin, because its clusterSelector does not match the Cluster's labels",
				"clusterSelector", in.selector, "labels", cluster.Labels)
		default:
			in.logger(ctx).V(2).Info("Running a plugin, because it is enabled and its clusterSelector matches the Cluster's labels")
			results = append(results, r.call(ctx, in, clients, cluster, in.Reconcile))
		}
	}
	return results
}

// CleanUp runs the clean-up of each plugin whose finalizer the Cluster has.
func (r *Runner) CleanUp(ctx context.Context, clients ClientFactory, cluster *fleetv1.Cluster) (results []Result) {
	for _, in := range r.instances {
		cleaner, isCleaner := in.ClusterRegistrationPlugin.(plugin.Cleaner)
		if !isCleaner || !slices.Contains(cluster.Finalizers, fleetv1.PluginFinalizer(in.name)) {
			continue
		}
		in.logger(ctx).V(2).Info("Running a plugin's clean-up, because the Cluster is being deleted and has the plugin's finalizer")
		cleanUp := func(ctx context.Context, c client.Client, log logr.Logger, cluster *fleetv1.Cluster) (reconcile.Result, error) {
			return reconcile.Result{}, cleaner.CleanUp(ctx, c, log, cluster)
		}
		results = append(results, r.call(ctx, in, clients, cluster, cleanUp))
	}
	return results
}
