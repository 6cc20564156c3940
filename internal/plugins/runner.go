package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// Outcome is how one call of a plugin ended, and the label of its metric.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "success"
	Waits     Outcome = "waiting"
	Failed    Outcome = "error"
	Panicked  Outcome = "panic"
	TimedOut  Outcome = "timeout"
)

// Result is what one plugin made of one Cluster.
type Result struct {
	Plugin       string
	Outcome      Outcome
	Err          error
	RequeueAfter time.Duration
}

// Clients returns the client of a plugin that watches some kinds.
type Clients func(plugin string, watches []schema.GroupKind) client.Client

type instance struct {
	ClusterRegistrationPlugin
	name     string
	selector labels.Selector
	watches  []schema.GroupKind
	// busy has the UID of each Cluster that a call is still running for.
	busy sync.Map
}

// Runner runs plugins in the order of their registration, so that one's error, panic or time-out does not stop the others.
type Runner struct {
	instances []*instance
	timeout   func() time.Duration
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

// NewRunner builds every registered plugin: one that is switched off may still have to clean up.
func NewRunner(registrations Registry, settings map[string]configv1.Plugin, timeout func() time.Duration) (*Runner, error) {
	r := &Runner{
		timeout: timeout,
		calls: reconciler.RegisterOnce(prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tender_plugin_calls_total", Help: "Calls of a plugin on a Cluster, by how they ended.",
		}, []string{"plugin", "result"})),
		durations: reconciler.RegisterOnce(prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tender_plugin_duration_seconds", Help: "How long a call of a plugin took.",
		}, []string{"plugin"})),
	}
	for _, registration := range registrations {
		name, configured := registration.Name, settings[registration.Name]
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			return nil, fmt.Errorf("the Component of plugin %q cannot be used: %s", name, problems[0])
		}
		if slices.ContainsFunc(r.instances, func(in *instance) bool { return in.name == name }) {
			return nil, fmt.Errorf("two plugins have the Component %q", name)
		}
		plugin, err := registration.build(configured.Config.Raw)
		if err != nil {
			return nil, err
		}
		in := &instance{ClusterRegistrationPlugin: plugin, name: name, selector: labels.Nothing()}
		if configured.Enabled {
			if in.selector, err = metav1.LabelSelectorAsSelector(&configured.ClusterSelector); err != nil {
				return nil, fmt.Errorf("reading plugins.%s.clusterSelector: %w", name, err)
			}
		}
		if watcher, ok := plugin.(Watcher); ok {
			in.watches = watcher.Watches()
		}
		r.instances = append(r.instances, in)
	}
	return r, nil
}

// Start waits for the manager to stop, and closes the plugins.
func (r *Runner) Start(ctx context.Context) error {
	<-ctx.Done()
	for _, in := range r.instances {
		if closer, ok := in.ClusterRegistrationPlugin.(io.Closer); ok {
			if err := closer.Close(); err != nil {
				log.FromContext(ctx).Error(err, "Closing a plugin", "plugin", in.name)
			}
		}
	}
	return nil
}

func (in *instance) selects(cluster *fleetv1.Cluster) bool {
	return in.selector.Matches(labels.Set(cluster.Labels))
}

// Selecting names the plugins that select a Cluster.
func (r *Runner) Selecting(cluster *fleetv1.Cluster) (names []string) {
	for _, in := range r.instances {
		if in.selects(cluster) {
			names = append(names, in.name)
		}
	}
	return names
}

// Finalizers are those that a Cluster must have before Reconcile is called.
func (r *Runner) Finalizers(cluster *fleetv1.Cluster) (finalizers []string) {
	for _, in := range r.instances {
		if _, cleans := in.ClusterRegistrationPlugin.(Cleaner); cleans && in.selects(cluster) {
			finalizers = append(finalizers, fleetv1.PluginFinalizer(in.name))
		}
	}
	return finalizers
}

// Reconcile runs each plugin that selects the Cluster.
func (r *Runner) Reconcile(ctx context.Context, clients Clients, cluster *fleetv1.Cluster) (results []Result) {
	for _, in := range r.instances {
		if in.selects(cluster) {
			results = append(results, r.call(ctx, in, clients, cluster, in.Reconcile))
		}
	}
	return results
}

// CleanUp runs the clean-up of each plugin whose finalizer the Cluster has.
func (r *Runner) CleanUp(ctx context.Context, clients Clients, cluster *fleetv1.Cluster) (results []Result) {
	for _, in := range r.instances {
		if cleaner, cleans := in.ClusterRegistrationPlugin.(Cleaner); cleans && slices.Contains(cluster.Finalizers, fleetv1.PluginFinalizer(in.name)) {
			results = append(results, r.call(ctx, in, clients, cluster,
				func(ctx context.Context, cl client.Client, log logr.Logger, cluster *fleetv1.Cluster) (ctrl.Result, error) {
					return ctrl.Result{}, cleaner.CleanUp(ctx, cl, log, cluster)
				}))
		}
	}
	return results
}

type method func(context.Context, client.Client, logr.Logger, *fleetv1.Cluster) (ctrl.Result, error)

// call gives up on a plugin that overruns, even one that ignores its context, and
// does not call it for that Cluster again until it has returned.
func (r *Runner) call(ctx context.Context, in *instance, clients Clients, cluster *fleetv1.Cluster, run method) (result Result) {
	began, timeout, uid := time.Now(), r.timeout(), cluster.UID
	logger := log.FromContext(ctx).WithValues("plugin", in.name)
	defer func() {
		result.Plugin = in.name
		r.calls.WithLabelValues(in.name, string(result.Outcome)).Inc()
		r.durations.WithLabelValues(in.name).Observe(time.Since(began).Seconds())
		logger.V(2).Info("Called a plugin", "result", result.Outcome, "requeueAfter", result.RequeueAfter)
	}()
	late := Result{Outcome: TimedOut, Err: fmt.Errorf("did not finish within controllers.cluster.pluginTimeout (%s)", timeout)}
	if _, busy := in.busy.LoadOrStore(uid, true); busy {
		return late
	}

	ctx, cancel := context.WithTimeout(log.IntoContext(ctx, logger), timeout)
	defer cancel()
	done, cl, snapshot := make(chan Result, 1), clients(in.name, in.watches), cluster.DeepCopy()
	go func() {
		result := runRecovering(ctx, cl, snapshot, run)
		in.busy.Delete(uid)
		done <- result
	}()
	select {
	case result = <-done:
		if result.Outcome == Failed && ctx.Err() != nil {
			return late
		}
		return result
	case <-ctx.Done():
		return late
	}
}

// runRecovering calls a plugin, retries it after a conflict, and turns its error or panic into a Result.
func runRecovering(ctx context.Context, cl client.Client, cluster *fleetv1.Cluster, run method) (result Result) {
	defer func() {
		if value := recover(); value != nil {
			result = Result{Outcome: Panicked, Err: fmt.Errorf("panicked, which is a bug in the plugin: %v", value)}
			log.FromContext(ctx).Error(result.Err, "A plugin panicked", "stack", string(debug.Stack()))
		}
	}()
	var asked ctrl.Result
	err := retry.OnError(retry.DefaultBackoff, clusterclient.IsTransientConflict, func() (err error) {
		asked, err = run(ctx, cl, log.FromContext(ctx), cluster.DeepCopy())
		if wait.Interrupted(err) {
			return errors.New(err.Error()) // OnError would take it for its own time-out, and drop it.
		}
		return err
	})
	result = Result{Outcome: Succeeded, Err: err, RequeueAfter: asked.RequeueAfter}
	if asked.Requeue { //nolint:staticcheck // Deprecated, but a plugin may set it.
		result.RequeueAfter = cmp.Or(asked.RequeueAfter, time.Second)
	}
	if _, waits := errors.AsType[Waiting](err); waits {
		result.Outcome = Waits
	} else if err != nil {
		result.Outcome = Failed
	}
	return result
}
