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
	"github.com/tenderfleet/tender/internal/notify"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=secrets,verbs=get;list;watch;create

// Keeper keeps the Hub current. It is a reconciler of one object, whatever the request.
type Keeper struct {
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

// inputs are what a Hub was made from.
type inputs struct {
	identity map[string][]byte
	settings configv1.Delivery
	secrets  map[string]*corev1.Secret
}

// ErrNotLoaded is Current's error until the Keeper has looked for the Identity.
var ErrNotLoaded = errors.New("the hub is loading its identity")

// Current returns the Hub, or why there is none yet.
func (k *Keeper) Current() (*Hub, error) {
	if hub := k.hub.Load(); hub != nil {
		return hub, nil
	}
	if err := k.err.Load(); err != nil {
		return nil, *err
	}
	return nil, ErrNotLoaded
}

// Reads reports whether the Hub depends on the Secret of that name.
func (k *Keeper) Reads(secret string) bool {
	settings := k.Settings()
	return secret == SecretName || secret == settings.TLSSecretName || secret == settings.Registry.SecretName
}

// Reconcile reads the Secrets and the settings. After a failure the last Hub stays.
func (k *Keeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	id, err := k.identity(ctx)
	if hub := k.hub.Load(); err != nil && hub != nil {
		id = hub.Identity
	} else if err != nil {
		k.err.Store(&err)
		k.Changes.Publish(struct{}{})
		return reconcile.Result{}, err
	}

	from := inputs{identity: id.Data(), settings: k.Settings(), secrets: map[string]*corev1.Secret{}}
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
		k.hub.Store(NewHub(id, k.Namespace, from.settings, from.secrets))
		k.Changes.Publish(struct{}{})
	}
	return reconcile.Result{}, err
}

// identity reads the Secret. If there is none it writes one: the Identity in use, if there is one.
func (k *Keeper) identity(ctx context.Context) (*Identity, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Name: SecretName}}
	key := client.ObjectKeyFromObject(secret)
	err := k.Reader.Get(ctx, key, secret)
	if apierrors.IsNotFound(err) {
		var id *Identity
		if hub := k.hub.Load(); hub != nil {
			id = hub.Identity
		} else if id, err = New(time.Now()); err != nil {
			return nil, err
		}
		secret.Data = id.Data()
		if err = k.Writer.Create(ctx, secret); apierrors.IsAlreadyExists(err) {
			err = k.Reader.Get(ctx, key, secret)
		} else if err == nil {
			log.FromContext(ctx).Info("Wrote the hub's identity: back it up", "secret", key.String())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("getting the Secret %s: %w", key, err)
	}
	id, err := Read(secret.Data)
	if err != nil {
		return nil, fmt.Errorf("the Secret %s is damaged (%w): put it back from a backup, or delete it and join every cluster again", key, err)
	}
	return id, nil
}
