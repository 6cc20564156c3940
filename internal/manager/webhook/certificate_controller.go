package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
	"github.com/tenderfleet/tender/internal/pki"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=secrets,verbs=get;list;watch;create
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=secrets,resourceNames=tender-webhook,verbs=update

// Secret holds the certificate that the replicas share, in the manager's namespace.
const Secret = "tender-webhook"

const component = "webhook"

// certificateReconciler issues the webhook's certificate from the hub's CA, renews it, and keeps the
// caBundles of its registrations current. Every replica runs one, because each serves the webhook. The first to write wins.
type certificateReconciler struct {
	client        client.Client
	registrations registrations
	serving       atomic.Pointer[tls.Certificate]
}

func setupCertificateReconciler(mgr ctrl.Manager, options Options) (*certificateReconciler, error) {
	registrations, err := newRegistrations(mgr, options.Namespace)
	if err != nil {
		return nil, err
	}
	r := &certificateReconciler{client: client.WithFieldOwner(mgr.GetClient(), statuswriter.FieldManager(component)), registrations: registrations}

	key := ctrl.Request{NamespacedName: client.ObjectKey{Namespace: options.Namespace, Name: Secret}}
	anyObject := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{key} })
	options.Controller.NeedLeaderElection = new(false)
	return r, ctrl.NewControllerManagedBy(mgr).Named("webhookCertificate").WithOptions(options.Controller).
		Watches(reconciler.SecretMetadata(), anyObject).
		WatchesRawSource(&source.Informer{Informer: registrations.validating, Handler: anyObject}).
		WatchesRawSource(&source.Informer{Informer: registrations.mutating, Handler: anyObject}).
		WatchesRawSource(reconciler.OnStart(func(ctx context.Context, queue reconciler.Queue) {
			go registrations.validating.RunWithContext(ctx)
			go registrations.mutating.RunWithContext(ctx)
			queue.Add(key)
		})).
		Complete(r)
}

func (r *certificateReconciler) getCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := r.serving.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}

func (r *certificateReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	registrations := r.registrations.list()
	hubCA, err := identity.StoredCA(ctx, r.client, request.Namespace)
	switch {
	case apierrors.IsNotFound(err):
		return ctrl.Result{}, nil // The identity controller is about to create the Secret, which triggers the next reconcile.
	case errors.Is(err, identity.ErrInvalidCA):
		log.FromContext(ctx).V(1).Info("The webhook does without the hub's CA until that is restored", "cause", err.Error())
	case err != nil:
		return ctrl.Result{}, err
	}

	spec := certificateSpec{hosts: webhookHosts(request.Namespace, registrations), hubCA: hubCA}
	pair, caBundle, err := r.ensureSecret(ctx, request.NamespacedName, spec)
	if err == nil {
		// The API server must trust a new certificate before it is served, or a renewal would leave a gap.
		err = ensureCABundles(ctx, r.client, registrations, caBundle)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ctrl.Result{}, nil // Another replica's write triggers the next reconcile.
	} else if err != nil {
		return ctrl.Result{}, err
	}
	r.serving.Store(pair.TLS())
	return ctrl.Result{RequeueAfter: max(time.Until(pki.HalfLife(pair.Cert)), time.Second)}, nil
}

// ensureSecret returns the stored certificate and its CA bundle, after replacing them if they do not meet the spec.
func (r *certificateReconciler) ensureSecret(ctx context.Context, key client.ObjectKey, spec certificateSpec) (pair *pki.KeyPair, caBundle []byte, err error) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{fleetv1.ComponentLabel: component}},
		Type:       corev1.SecretTypeTLS,
	}
	result, err := controllerutil.CreateOrUpdate(ctx, r.client, secret, func() (err error) {
		if now := time.Now(); !spec.matches(secret.Data, now) {
			secret.Data, err = spec.issue(secret.Data, now)
		}
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("keeping the webhook's certificate in Secret %s: %w", key, err)
	}
	if result != controllerutil.OperationResultNone {
		log.FromContext(ctx).Info("Issued the webhook's certificate", "hosts", spec.hosts)
	}
	pair, err = pki.Parse(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	return pair, secret.Data[caBundleKey], err
}
