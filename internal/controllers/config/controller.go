// Package config is the controller that reports the state of each replica's configuration, records its history, and makes the kubelet refresh
// the mounted file when the ConfigMap changes. It does not apply the configuration: the manager reads that only from the file.
package config

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/config/probation"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
	"github.com/tenderfleet/tender/manifests"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=configmaps,verbs=get;list;watch;create
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=configmaps,resourceNames=tender-config-status,verbs=update
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=pods,verbs=get;list;watch;patch
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=events,verbs=create

// Name is the controller's name.
const Name = "config"

// maxAdmissions is how many admitted edits a replica reports. The leader needs each only until it has recorded that edit.
const maxAdmissions = 5

// State is what the process knows of its own configuration.
type State struct {
	configstatus.Replica
	// Changed are the fields that the last reload applied.
	Changed []string
	// LastGood is nil until the controllers have started successfully in this process.
	LastGood *configv1.ControllerManagerConfiguration
	// OnProbation is the configuration in force while it is on probation, and otherwise nil.
	OnProbation *configv1.ControllerManagerConfiguration
	// Current is what the history should end with. It is nil on a standby, and until the outcome of an edit is known.
	Current      *history.Current
	HistoryLimit int
}

// Reconciler runs in every replica. It has a single work queue key, that of the configuration's ConfigMap.
type Reconciler struct {
	Namespace string
	// File is the configuration file's path in Container. Container is nil outside a pod.
	File      string
	Container *corev1.Container
	State     func() State
	Loader    config.Loader
	// Raise is called with the temporary log levels each time that they change.
	Raise func([]configstatus.Raise)
	// RecheckProbation is called when the stored verdict on an edit, or the text that a user has accepted, changes.
	RecheckProbation func()

	client       client.Client
	uncached     client.Reader
	lastEdit     observedEdit
	raises       []configstatus.Raise
	lastRecorded configstatus.Replica
	// prunedAsLeader is true once this replica, as the leader, has removed the reports that may be left over from before it took the lease.
	prunedAsLeader bool
	// lastProbation is what RecheckProbation was last called for.
	lastProbation probationInputs

	admittedMutex sync.Mutex
	admitted      []configstatus.Admission
}

// probationInputs are the parts of the API server's state that a ruling on an edit depends on.
type probationInputs struct{ recordVersion, acceptedFile string }

// SetupWithManager adds the controller and its metrics to the outer manager. options.Reloads signals each change of State.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager, options reconciler.Options) error {
	r.client, r.uncached = client.WithFieldOwner(mgr.GetClient(), statuswriter.FieldManager(Name)), mgr.GetAPIReader()
	// Starting up records no Event, unless the file is rejected.
	r.lastRecorded = configstatus.Replica{Hash: r.State().Hash, Probation: r.State().Probation}
	if err := metrics.Registry.Register(newCollector(r.State)); err != nil {
		return err
	}

	key := ctrl.Request{NamespacedName: client.ObjectKey{Namespace: r.Namespace, Name: manifests.ConfigMap}}
	enqueue := func(_ context.Context, queue reconciler.Queue) { queue.Add(key) }
	anyObject := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{key} })
	options.Controller.NeedLeaderElection = new(false)
	return ctrl.NewControllerManagedBy(mgr).Named(options.Name).WithOptions(options.Controller).
		Watches(&corev1.ConfigMap{}, anyObject).
		Watches(&corev1.Pod{}, anyObject).
		WatchesRawSource(options.OnReload(enqueue)).
		WatchesRawSource(reconciler.OnStart(enqueue)).
		Complete(r)
}

// ReportAdmission adds an edit that this replica's webhook has admitted to its report. The edit itself triggers the reconcile that writes it.
func (r *Reconciler) ReportAdmission(admission configstatus.Admission) {
	r.admittedMutex.Lock()
	defer r.admittedMutex.Unlock()
	r.admitted = append(r.admitted[max(0, len(r.admitted)+1-maxAdmissions):], admission)
}

func (r *Reconciler) admissions() []configstatus.Admission {
	r.admittedMutex.Lock()
	defer r.admittedMutex.Unlock()
	return slices.Clone(r.admitted)
}

// Reconcile compares the process's configuration with the ConfigMap, and reports the result in the status ConfigMap, the history and Events.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	configMap, err := configstatus.Get(ctx, r.client, r.Namespace, request.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	state, now := r.State(), time.Now()

	r.applyLogLevels(ctx, configMap, now)
	r.lastEdit.observe(configMap, state.InPod, now)
	state.ConfigMap, state.Behind, state.Admitted = r.lastEdit.digest, r.whyBehind(configMap, state.Replica, now), r.admissions()
	err = errors.Join(r.noticeProbation(ctx, configMap), r.requestMountRefresh(ctx, configMap, state.Replica, now))

	// The history comes before the status, so that whoever has waited for an edit to be in force finds it recorded.
	// A failure is not returned, because the backoff would also delay the deadlines of everything else.
	historyErr := r.recordHistory(ctx, state, now)
	if historyErr != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(historyErr, "Cannot record the configuration in the history; trying again")
	}
	if err := errors.Join(err, r.writeStatus(ctx, state, now), r.recordEvents(ctx, configMap, state)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: r.nextDeadline(now, historyErr != nil)}, nil
}

// noticeProbation calls RecheckProbation if the leader's record or the accepted text has changed.
func (r *Reconciler) noticeProbation(ctx context.Context, configMap *corev1.ConfigMap) error {
	record, err := configstatus.Get(ctx, r.client, r.Namespace, probation.ConfigMap)
	if err != nil {
		return err
	}
	if inputs := (probationInputs{record.ResourceVersion, configMap.Annotations[configstatus.AcceptedAnnotation]}); inputs != r.lastProbation {
		r.lastProbation = inputs
		r.RecheckProbation()
	}
	return nil
}

// applyLogLevels passes the temporary log levels in the ConfigMap's annotation to the logger.
func (r *Reconciler) applyLogLevels(ctx context.Context, configMap *corev1.ConfigMap, now time.Time) {
	raises, err := configstatus.Raises(configMap, now)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot read the temporary log levels")
	}
	if slices.EqualFunc(raises, r.raises, func(a, b configstatus.Raise) bool { return a.String() == b.String() }) {
		return
	}
	r.raises = raises
	r.Raise(raises)
	log.FromContext(ctx).Info("The temporary log levels changed", "levels", fmt.Sprint(raises))
}

// nextDeadline returns when to reconcile again even if no object changes, or zero if there is no need.
func (r *Reconciler) nextDeadline(now time.Time, retryHistory bool) time.Duration {
	var waits []time.Duration
	if retryHistory {
		waits = append(waits, historyRetryInterval)
	}
	if r.lastEdit.isRecent(now) {
		waits = append(waits, time.Second)
	}
	for _, raise := range r.raises {
		waits = append(waits, raise.Until.Sub(now))
	}
	if len(waits) == 0 {
		return 0
	}
	return slices.Min(waits)
}

// writeConfigMap replaces the data of a ConfigMap. If someone else wrote first, it returns false and no error, because that write
// triggers another reconcile when it reaches the cache.
func (r *Reconciler) writeConfigMap(ctx context.Context, configMap *corev1.ConfigMap, data map[string]string) (written bool, err error) {
	configMap.Data = data
	err = configstatus.Put(ctx, r.client, configMap)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return err == nil, err
}
