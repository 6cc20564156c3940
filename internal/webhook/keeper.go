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
	"github.com/tenderfleet/tender/internal/controllers"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/manifests"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=secrets,verbs=get;list;watch;create
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=secrets,resourceNames=tender-webhook,verbs=update
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,resourceNames=tender,verbs=get;list;watch;update

// Secret holds the certificate that the replicas share, in the manager's namespace.
const Secret = "tender-webhook"

const component = "webhook"

// keeper issues and renews the certificate, and has the registration trust it.
// Every replica runs one, since each serves the webhook; the first to write wins.
type keeper struct {
	client       client.Client
	registration toolscache.SharedIndexInformer
	serving      atomic.Pointer[tls.Certificate]
}

func keepCertificate(mgr ctrl.Manager, options Options) (*keeper, error) {
	admission, err := admissionclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	// Not in the manager's cache, where a missing permission would hold up every other watch.
	byName := fields.OneTermEqualSelector("metadata.name", manifests.ClusterScopedName(manifests.WebhookConfiguration, options.Namespace))
	k := &keeper{
		client: client.WithFieldOwner(mgr.GetClient(), controllers.FieldManager(component)),
		registration: toolscache.NewSharedIndexInformer(
			toolscache.NewListWatchFromClient(admission.RESTClient(), "validatingwebhookconfigurations", "", byName),
			&admissionv1.ValidatingWebhookConfiguration{}, 0, nil),
	}

	key := ctrl.Request{NamespacedName: client.ObjectKey{Namespace: options.Namespace, Name: Secret}}
	anyObject := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{key} })
	options.Controller.NeedLeaderElection = new(false)
	return k, ctrl.NewControllerManagedBy(mgr).Named("webhookCertificate").WithOptions(options.Controller).
		Watches(controllers.SecretMetadata(), anyObject).
		WatchesRawSource(&source.Informer{Informer: k.registration, Handler: anyObject}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue controllers.Queue) error {
			go k.registration.RunWithContext(ctx)
			queue.Add(key)
			return nil
		})).
		Complete(k)
}

func (k *keeper) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := k.serving.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}

func (k *keeper) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	registration := &admissionv1.ValidatingWebhookConfiguration{}
	for _, obj := range k.registration.GetStore().List() {
		obj.(*admissionv1.ValidatingWebhookConfiguration).DeepCopyInto(registration)
	}
	pair, trusted, err := k.ensureSecret(ctx, request.NamespacedName, hostsOf(request.Namespace, registration))
	if err == nil {
		// Trusted first and served second, or a renewal would leave a gap.
		err = k.ensureTrust(ctx, registration, trusted)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ctrl.Result{}, nil // Another replica's write brings the next reconcile.
	} else if err != nil {
		return ctrl.Result{}, err
	}
	k.serving.Store(pair.TLS())
	return ctrl.Result{RequeueAfter: max(time.Until(pki.HalfLife(pair.Cert)), time.Second)}, nil
}

func (k *keeper) ensureSecret(ctx context.Context, key client.ObjectKey, hosts []string) (pair *pki.KeyPair, trusted []byte, err error) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{fleetv1.ComponentLabel: component}},
		Type:       corev1.SecretTypeTLS,
	}
	if err := k.client.Get(ctx, key, secret); client.IgnoreNotFound(err) != nil {
		return nil, nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	now := time.Now()
	if pair, ok := usable(secret.Data, hosts, now); ok {
		return pair, secret.Data[caKey], nil
	}
	if secret.Data, err = renew(secret.Data, hosts, now); err != nil {
		return nil, nil, err
	}
	if secret.ResourceVersion == "" {
		err = k.client.Create(ctx, secret)
	} else {
		err = k.client.Update(ctx, secret)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("writing Secret %s: %w", key, err)
	}
	log.FromContext(ctx).Info("Issued the webhook's certificate", "hosts", hosts)
	pair, err = pki.Parse(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	return pair, secret.Data[caKey], err
}

func (k *keeper) ensureTrust(ctx context.Context, registration *admissionv1.ValidatingWebhookConfiguration, trusted []byte) error {
	changed := false
	for i := range registration.Webhooks {
		dial := &registration.Webhooks[i].ClientConfig
		changed = changed || !bytes.Equal(dial.CABundle, trusted)
		dial.CABundle = trusted
	}
	if !changed {
		return nil
	}
	if err := k.client.Update(ctx, registration); err != nil {
		return fmt.Errorf("writing the caBundle of ValidatingWebhookConfiguration %s: %w", registration.Name, err)
	}
	log.FromContext(ctx).Info("Gave the API server the webhook's certificate authority", "registration", registration.Name)
	return nil
}
