package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/manifests"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=secrets,verbs=get;list;watch;create
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=secrets,resourceNames=tender-webhook,verbs=update
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,resourceNames=tender,verbs=get;list;watch;update

// Secret holds the certificate that the replicas share, in the manager's namespace.
const Secret = "tender-webhook"

const component = "webhook"

// certificateReconciler issues the webhook's certificate from the hub's CA, renews it, and keeps the
// registration's caBundle current. Every replica runs one, because each serves the webhook. The first to write wins.
type certificateReconciler struct {
	client       client.Client
	registration toolscache.SharedIndexInformer
	serving      atomic.Pointer[tls.Certificate]
}

func setupCertificateReconciler(mgr ctrl.Manager, options Options) (*certificateReconciler, error) {
	admission, err := admissionclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	// The registration has its own informer. In the manager's cache, a missing permission would hold up every other watch.
	byName := fields.OneTermEqualSelector("metadata.name", manifests.ClusterScopedName(manifests.WebhookConfiguration, options.Namespace))
	r := &certificateReconciler{
		client: client.WithFieldOwner(mgr.GetClient(), statuswriter.FieldManager(component)),
		registration: toolscache.NewSharedIndexInformer(
			toolscache.NewListWatchFromClient(admission.RESTClient(), "validatingwebhookconfigurations", "", byName),
			&admissionv1.ValidatingWebhookConfiguration{}, 0, nil),
	}

	key := ctrl.Request{NamespacedName: client.ObjectKey{Namespace: options.Namespace, Name: Secret}}
	anyObject := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{key} })
	options.Controller.NeedLeaderElection = new(false)
	return r, ctrl.NewControllerManagedBy(mgr).Named("webhookCertificate").WithOptions(options.Controller).
		Watches(reconciler.SecretMetadata(), anyObject).
		WatchesRawSource(&source.Informer{Informer: r.registration, Handler: anyObject}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue reconciler.Queue) error {
			go r.registration.RunWithContext(ctx)
			queue.Add(key)
			return nil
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
	registration := &admissionv1.ValidatingWebhookConfiguration{}
	for _, obj := range r.registration.GetStore().List() {
		obj.(*admissionv1.ValidatingWebhookConfiguration).DeepCopyInto(registration)
	}
	hubCA, err := identity.StoredCA(ctx, r.client, request.Namespace)
	switch {
	case apierrors.IsNotFound(err):
		return ctrl.Result{}, nil // The identity controller is about to create the Secret, which triggers the next reconcile.
	case errors.Is(err, identity.ErrInvalidCA):
		log.FromContext(ctx).V(1).Info("The webhook does without the hub's CA until that is restored", "cause", err.Error())
	case err != nil:
		return ctrl.Result{}, err
	}

	spec := certificateSpec{hosts: webhookHosts(request.Namespace, registration), hubCA: hubCA}
	pair, caBundle, err := r.ensureSecret(ctx, request.NamespacedName, spec)
	if err == nil {
		// The API server must trust a new certificate before it is served, or a renewal would leave a gap.
		err = r.ensureCABundle(ctx, registration, caBundle)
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
	if err := r.client.Get(ctx, key, secret); client.IgnoreNotFound(err) != nil {
		return nil, nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	now := time.Now()
	if pair, ok := spec.matches(secret.Data, now); ok {
		return pair, secret.Data[caBundleKey], nil
	}
	if secret.Data, err = spec.issue(secret.Data, now); err != nil {
		return nil, nil, err
	}
	if secret.ResourceVersion == "" {
		err = r.client.Create(ctx, secret)
	} else {
		err = r.client.Update(ctx, secret)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("writing Secret %s: %w", key, err)
	}
	log.FromContext(ctx).Info("Issued the webhook's certificate", "hosts", spec.hosts)
	pair, err = pki.Parse(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	return pair, secret.Data[caBundleKey], err
}

func (r *certificateReconciler) ensureCABundle(ctx context.Context, registration *admissionv1.ValidatingWebhookConfiguration, caBundle []byte) error {
	changed := false
	for i := range registration.Webhooks {
		clientConfig := &registration.Webhooks[i].ClientConfig
		changed = changed || !bytes.Equal(clientConfig.CABundle, caBundle)
		clientConfig.CABundle = caBundle
	}
	if !changed {
		return nil
	}
	if err := r.client.Update(ctx, registration); err != nil {
		return fmt.Errorf("writing the caBundle of ValidatingWebhookConfiguration %s: %w", registration.Name, err)
	}
	log.FromContext(ctx).Info("Gave the API server the webhook's certificate authority", "registration", registration.Name)
	return nil
}
