package identity

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/kube/notify"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=secrets,verbs=get;list;watch;create

// Reconciler keeps the Hub current. It is a reconciler of one object, whatever the request.
type Reconciler struct {
	// Reader is uncached.
	Reader    client.Reader
	Writer    client.Writer
	Namespace string
	Settings  func() configv1.Delivery
	// Changes tells of each new Hub, and of a failure to make the first.
	Changes notify.Topic[struct{}]

	hub atomic.Pointer[Hub]
	err atomic.Pointer[error]

	mu   sync.Mutex
	from inputs
}

// fingerprintAnnotation has the fingerprint of the Identity that the hub generated for the Secret. Earlier releases set
// none, and recorded none in a Cluster's status. So a joined Cluster without one cannot have joined with such an Identity.
const fingerprintAnnotation = "tenderfleet.io/generated-identity"

// Origin describes the Secret of an Identity.
type Origin struct {
	// Secret is what Events about the Identity refer to.
	Secret corev1.ObjectReference
	// Fingerprint is the Identity's, and Annotated says that the Secret has it in its annotation.
	Fingerprint string
	Annotated   bool
}

// inputs are what a Hub was made from.
type inputs struct {
	origin   Origin
	identity map[string][]byte
	settings configv1.Delivery
	secrets  map[string]*corev1.Secret
}

// ErrNotLoaded is Current's error until the identity Reconciler has looked for the Identity.
var ErrNotLoaded = errors.New("the hub is loading its identity")

// Current returns the Hub, or why there is none yet.
func (k *Reconciler) Current() (*Hub, error) {
	if hub := k.hub.Load(); hub != nil {
		return hub, nil
	}
	if err := k.err.Load(); err != nil {
		return nil, *err
	}
	return nil, ErrNotLoaded
}

// Reads reports whether the Hub depends on the Secret of that name.
func (k *Reconciler) Reads(secret string) bool {
	settings := k.Settings()
	return secret == SecretName || secret == settings.TLSSecretName || secret == settings.Registry.SecretName
}

// Reconcile reads the Secrets and the settings. After a failure the last Hub stays.
func (k *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	id, origin, err := k.identity(ctx)
	if hub := k.hub.Load(); err != nil && hub != nil {
		id, origin = hub.Identity, hub.Origin
	} else if err != nil {
		k.err.Store(&err)
		k.Changes.Publish(struct{}{})
		return reconcile.Result{}, err
	}

	from := inputs{origin: origin, identity: id.Data(), settings: k.Settings(), secrets: map[string]*corev1.Secret{}}
	for _, name := range []string{from.settings.TLSSecretName, from.settings.Registry.SecretName} {
		if name == "" {
			continue
		}
		secret := &corev1.Secret{}
		if err := k.Reader.Get(ctx, client.ObjectKey{Namespace: k.Namespace, Name: name}, secret); err == nil {
			from.secrets[name] = secret
		} else if !apierrors.IsNotFound(err) {
			return reconcile.Result{}, fmt.Errorf("reading the Secret %s/%s: %w", k.Namespace, name, err)
		}
	}
	if !reflect.DeepEqual(from, k.from) {
		k.from = from
		hub := NewHub(id, k.Namespace, from.settings, from.secrets)
		hub.Origin = origin
		k.hub.Store(hub)
		k.Changes.Publish(struct{}{})
	}
	return reconcile.Result{}, err
}

// identity reads the Secret, and creates it if it is missing.
func (k *Reconciler) identity(ctx context.Context) (*Identity, Origin, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Name: SecretName}}
	key := client.ObjectKeyFromObject(secret)
	err := k.Reader.Get(ctx, key, secret)
	if apierrors.IsNotFound(err) {
		if err = k.createSecret(ctx, secret); apierrors.IsAlreadyExists(err) {
			secret = &corev1.Secret{}
			err = k.Reader.Get(ctx, key, secret)
		}
	}
	if err != nil {
		return nil, Origin{}, fmt.Errorf("getting the Secret %s: %w", key, err)
	}
	id, err := Read(secret.Data)
	if err != nil {
		return nil, Origin{}, fmt.Errorf("the Secret %s is damaged (%w): put it back from a backup, or delete it and join every cluster again", key, err)
	}
	return id, Origin{
		Secret:      corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: key.Namespace, Name: key.Name, UID: secret.UID},
		Fingerprint: id.Fingerprint(),
		Annotated:   secret.Annotations[fingerprintAnnotation] == id.Fingerprint(),
	}, nil
}

// createSecret stores the Identity that is in use, or a new one if the hub has just started.
func (k *Reconciler) createSecret(ctx context.Context, secret *corev1.Secret) (err error) {
	var id *Identity
	hub := k.hub.Load()
	if hub != nil {
		id = hub.Identity
	} else if id, err = New(time.Now()); err != nil {
		return err
	}
	if hub == nil || hub.Origin.Annotated {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, fingerprintAnnotation, id.Fingerprint())
	}
	secret.Data = id.Data()
	if err := k.Writer.Create(ctx, secret); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Wrote the hub's identity: back it up", "secret", client.ObjectKeyFromObject(secret).String())
	return nil
}
