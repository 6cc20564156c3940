package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
)

// Outcome says how one call of a plugin ended. It is also the result label of the metric.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "success"
	Waiting   Outcome = "waiting"
	Failed    Outcome = "error"
	Panicked  Outcome = "panic"
	TimedOut  Outcome = "timeout"
)

// Result is the result of one call of a plugin for one Cluster.
type Result struct {
	Plugin       string
	Outcome      Outcome
	Err          error
	RequeueAfter time.Duration
}

// method is a plugin's Reconcile or CleanUp.
type method func(context.Context, client.Client, logr.Logger, *fleetv1.Cluster) (reconcile.Result, error)

// call calls a plugin, and records the result in the metrics and the log.
func (r *Runner) call(ctx context.Context, in *instance, clients ClientFactory, cluster *fleetv1.Cluster, run method) Result {
	began, logger := time.Now(), in.logger(ctx)
	result := in.callWithTimeout(log.IntoContext(ctx, logger), r.timeout(), clients(in.name, in.watches), cluster.DeepCopy(), run)
	result.Plugin = in.name
	r.calls.WithLabelValues(in.name, string(result.Outcome)).Inc()
	r.durations.WithLabelValues(in.name).Observe(time.Since(began).Seconds())
	if result.Err != nil {
		logger = logger.WithValues("cause", result.Err.Error())
	}
	logger.V(2).Info("Called a plugin", "result", result.Outcome, "requeueAfter", result.RequeueAfter)
	return result
}

// callWithTimeout stops waiting at the timeout, even for a plugin that ignores its context.
// Such a plugin is not called for that Cluster again until it has returned.
func (in *instance) callWithTimeout(ctx context.Context, timeout time.Duration, c client.Client, cluster *fleetv1.Cluster, run method) Result {
	timedOut := Result{Outcome: TimedOut, Err: fmt.Errorf("did not finish within controllers.cluster.pluginTimeout (%s)", timeout)}
	if _, running := in.running.LoadOrStore(cluster.UID, true); running {
		return timedOut
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan Result, 1)
	go func() {
		result := runRecovering(ctx, c, cluster, run)
		in.running.Delete(cluster.UID)
		done <- result
	}()
	select {
	case result := <-done:
		if result.Outcome == Failed && ctx.Err() != nil {
			return timedOut
		}
		return result
	case <-ctx.Done():
		return timedOut
	}
}

// runRecovering calls a plugin, retries it after a conflict, and turns its error or panic into a Result.
func runRecovering(ctx context.Context, c client.Client, cluster *fleetv1.Cluster, run method) (result Result) {
	defer func() {
		if value := recover(); value != nil {
			result = Result{Outcome: Panicked, Err: fmt.Errorf("panicked, which is a bug in the plugin: %v", value)}
			log.FromContext(ctx).Error(result.Err, "A plugin panicked", "stack", string(debug.Stack()))
		}
	}()
	var returned reconcile.Result
	err := retry.OnError(retry.DefaultBackoff, clusterclient.IsTransientConflict, func() (err error) {
		returned, err = run(ctx, c, log.FromContext(ctx), cluster.DeepCopy())
		if wait.Interrupted(err) {
			return errors.New(err.Error()) // OnError would mistake the original for its own timeout, and drop it.
		}
		return err
	})
	result = Result{Outcome: Succeeded, Err: err, RequeueAfter: returned.RequeueAfter}
	if returned.Requeue { //nolint:staticcheck // The field is deprecated, but a plugin may still set it.
		result.RequeueAfter = cmp.Or(returned.RequeueAfter, time.Second)
	}
	if _, waiting := errors.AsType[plugin.Waiting](err); waiting {
		result.Outcome = Waiting
	} else if err != nil {
		result.Outcome = Failed
	}
	return result
}
