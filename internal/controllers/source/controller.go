// Package source reads the Flux source that a SyncedObject names, and keeps the result in its status.source. Everything else takes the
// content from there, so revisions, previews and backups need no source, and a hub needs no Flux until a SyncedObject names one.
package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/source"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// +kubebuilder:rbac:groups=source.toolkit.fluxcd.io,resources=gitrepositories;ocirepositories;buckets;helmcharts,verbs=get;list;watch

// retryInterval is how soon a source is read again after a failure that may pass by itself.
const retryInterval = 10 * time.Second

// Reconciler keeps status.source.
type Reconciler struct {
	// Kinds caches the sources, once a SyncedObject names one.
	Kinds *clusterclient.KindCache

	name    string
	client  client.Client
	readers clusterclient.Readers
}

// SetupWithManager adds the controller to a manager.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager, options reconciler.Options) error {
	r.name, r.client, r.readers = options.Name, mgr.GetClient(), r.Kinds.NewReaders()
	concerned := predicate.NewPredicateFuncs(func(obj client.Object) bool {
		so := obj.(*fleetv1.SyncedObject)
		return so.Spec.SourceRef != nil || so.Status.Source != nil
	})
	// The rest of a status changes with each report of a cluster.
	changed := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		old, so := e.ObjectOld.(*fleetv1.SyncedObject), e.ObjectNew.(*fleetv1.SyncedObject)
		return old.UID != so.UID || old.Generation != so.Generation || (old.Status.Source == nil) != (so.Status.Source == nil)
	}}
	controller := ctrl.NewControllerManagedBy(mgr).Named(options.Name).WithOptions(options.Controller).
		For(&fleetv1.SyncedObject{}, builder.WithPredicates(concerned, changed))
	for _, watch := range r.readers.Sources() {
		controller = controller.WatchesRawSource(watch)
	}
	return controller.Complete(r)
}

// Reconcile reads a SyncedObject's source, if that has changed.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	// A cache that lacked the last write would make a source that has gone back look unchanged.
	so := &fleetv1.SyncedObject{}
	if err := r.readers.Uncached().Get(ctx, request.NamespacedName, so); err != nil {
		r.readers.Forget(request.NamespacedName)
		return result, client.IgnoreNotFound(err)
	}
	var read *fleetv1.SourceStatus
	if so.Spec.SourceRef != nil {
		if read, err = r.read(ctx, so); ctx.Err() != nil {
			return result, nil
		} else if err != nil {
			read.Failure = message.Printable(fmt.Sprintf("the %s cannot be used: %v", read.Ref, err))
		}
		if err != nil && !errors.As(err, new(source.Unusable)) {
			read.Digest, result.RequeueAfter = "", retryInterval
		}
	}
	if equality.Semantic.DeepEqual(read, so.Status.Source) {
		return result, nil
	}
	if _, err := statuswriter.Apply(ctx, r.client, r.name, so, statuswriter.SourceOnly{Source: read}); err != nil {
		return reconcile.Result{}, err
	}
	if read != nil {
		log.FromContext(ctx).Info("Read the source", "source", read.Ref.String(), "sourceRevision", read.Revision, "failure", read.Failure)
	}
	return result, nil
}

// fluxSource is what is read of a GitRepository, an OCIRepository, a Bucket or a HelmChart.
type fluxSource struct {
	Metadata struct {
		Generation int64 `json:"generation"`
	} `json:"metadata"`
	Spec struct {
		Suspend bool `json:"suspend"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Artifact   struct {
			URL      string `json:"url"`
			Digest   string `json:"digest"`
			Revision string `json:"revision"`
		} `json:"artifact"`
	} `json:"status"`
}

// read returns what a SyncedObject's source has now. The result names the source even if there is an error.
func (r *Reconciler) read(ctx context.Context, so *fleetv1.SyncedObject) (*fleetv1.SourceStatus, error) {
	read, last := &fleetv1.SourceStatus{Ref: *so.Spec.SourceRef, ForHelm: so.Spec.Helm != nil}, so.ReadSource()
	found, err := r.get(ctx, so)
	if err != nil {
		return read, err
	}
	artifact, ready := found.Status.Artifact, meta.FindStatusCondition(found.Status.Conditions, "Ready")
	// After an edit of the source, its artifact may be that of another branch.
	atWork := ready == nil || ready.Status == metav1.ConditionUnknown || ready.ObservedGeneration != found.Metadata.Generation && !found.Spec.Suspend
	switch {
	case atWork && last != nil:
		return last, nil
	case !atWork && ready.Status == metav1.ConditionFalse:
		return read, source.Unusable("Flux says: " + ready.Message)
	case atWork || artifact.URL == "":
		return read, source.Unusable("Flux has yet to fetch it: if this lasts, check that source-controller runs on the hub")
	case last != nil && last.Digest == artifact.Digest && last.Failure == "": // A failure may have been due to the SyncedObject's values.
		*read = *last
		read.Revision = message.Printable(artifact.Revision)
		return read, nil
	}
	read.Revision, read.Digest = message.Printable(artifact.Revision), artifact.Digest
	content, err := source.Read(ctx, source.Request{URL: artifact.URL, Digest: artifact.Digest, Path: read.Ref.Path, Chart: read.ForHelm})
	if err != nil {
		return read, fmt.Errorf("at %s, %w", read.Revision, err)
	}
	withContent := *so
	withContent.Status.Source, read.Content = read, content
	if err := manifest.CheckSize(withContent.Resolved()); err != nil { // The API server would refuse the status.
		read.Content = nil
		return read, source.Unusable(fmt.Sprintf("at %s, %v", read.Revision, err))
	}
	return read, nil
}

// get returns a SyncedObject's source, and has the SyncedObject reconciled when that changes.
func (r *Reconciler) get(ctx context.Context, so *fleetv1.SyncedObject) (found fluxSource, err error) {
	hub, ref := r.readers.Client(client.ObjectKeyFromObject(so), r.name), so.Spec.SourceRef
	object := clusterclient.Object(schema.FromAPIVersionAndKind(flux.SourceAPI, ref.Kind), hub.Key(ref.Name))
	switch err := hub.Get(ctx, hub.Key(ref.Name), object); {
	case meta.IsNoMatchError(err):
		return found, source.Unusable(err.Error() + ": install Flux's source-controller on the hub")
	case apierrors.IsNotFound(err):
		return found, source.Unusable("there is none in the namespace " + so.Namespace + ": create it there")
	case err != nil:
		return found, err
	}
	return found, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &found)
}
