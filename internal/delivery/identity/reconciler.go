package identity

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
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

// Reconciler builds the Hub from the identity Secret and the delivery settings, and builds it again when they change.
// There is only one Hub, so it ignores the name in a request.
type Reconciler struct {
	// Reader must be uncached, because no cache holds the data of Secrets.
	Reader    client.Reader
	Writer    client.Writer
	Namespace string
	Settings  func() configv1.Delivery
	// Changes announces each new Hub, and each failure to build the first one.
	Changes notify.Topic[struct{}]

	hub atomic.Pointer[Hub]
	err atomic.Pointer[error]

	mu         sync.Mutex
	lastInputs hubInputs
	// unstoredHostnames are hosts of delivery.url that could not be written to the Secret yet.
	unstoredHostnames []string
}

// fingerprintAnnotation is set, to the Identity's fingerprint, on a Secret that the manager generates. The first release set no such
// annotation, and recorded no fingerprint in a Cluster's status. So if the Secret has the annotation, a Cluster that has connected but has
// no fingerprint must have joined with another Identity.
const fingerprintAnnotation = "tenderfleet.io/generated-identity"

// Origin describes the Secret that an Identity was read from.
type Origin struct {
	// Secret is the object that Events about the Identity refer to.
	Secret corev1.ObjectReference
	// Fingerprint is the Identity's fingerprint.
	Fingerprint string
	// Annotated is true if the Secret's annotation has that fingerprint.
	Annotated bool
}

// hubInputs is everything that a Hub is built from.
type hubInputs struct {
	origin    Origin
	identity  map[string][]byte
	hostnames []string
	settings  configv1.Delivery
	secrets   map[string]*corev1.Secret
}

// ErrNotLoaded is what Current returns until the Reconciler has first tried to read the Secret.
var ErrNotLoaded = errors.New("the hub is loading its identity")

// Current returns the Hub, or an error that says why there is none yet.
func (r *Reconciler) Current() (*Hub, error) {
	if hub := r.hub.Load(); hub != nil {
		return hub, nil
	}
	if err := r.err.Load(); err != nil {
		return nil, *err
	}
	return nil, ErrNotLoaded
}

// Reads reports whether the Hub depends on the Secret of that name.
func (r *Reconciler) Reads(secret string) bool {
	settings := r.Settings()
	return secret == SecretName || secret == settings.TLSSecretName || secret == settings.Registry.SecretName
}

// Reconcile reads the Secrets and the settings. If the identity Secret cannot be read, the last Identity stays in use.
func (r *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	inputs := hubInputs{settings: r.Settings(), secrets: map[string]*corev1.Secret{}}
	host := hostOf(inputs.settings.URL)
	id, secret, err := r.readIdentity(ctx)
	switch last := r.hub.Load(); {
	case err == nil:
		inputs.origin = originOf(secret, id)
		inputs.hostnames, err = r.keepHostname(ctx, secret, host)
	case last != nil:
		r.unstoredHostnames = addHostnames(r.unstoredHostnames, host)
		id, inputs.origin, inputs.hostnames = last.Identity, last.Origin, addHostnames(last.keptHostnames, host)
	default:
		r.err.Store(&err)
		r.Changes.Publish(struct{}{})
		return reconcile.Result{}, err
	}
	inputs.identity = id.Data()

	for _, name := range []string{inputs.settings.TLSSecretName, inputs.settings.Registry.SecretName} {
		if name == "" {
			continue
		}
		secret := &corev1.Secret{}
		if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: name}, secret); err == nil {
			inputs.secrets[name] = secret
		} else if !apierrors.IsNotFound(err) {
			return reconcile.Result{}, fmt.Errorf("reading the Secret %s/%s: %w", r.Namespace, name, err)
		}
	}
	if !reflect.DeepEqual(inputs, r.lastInputs) {
		r.lastInputs = inputs
		hub := NewHub(id, r.Namespace, inputs.settings, inputs.secrets, inputs.hostnames...)
		hub.Origin = inputs.origin
		if names := hub.namesOutsideUsersCertificate(); len(names) > 0 {
			log.FromContext(ctx).Info("The certificate of delivery.tlsSecretName lacks earlier names, so they get one from the hub's own CA: "+
				"add any with which a cluster joined under your CA", "names", names)
		}
		r.hub.Store(hub)
		r.Changes.Publish(struct{}{})
	}
	return reconcile.Result{}, err
}

// readIdentity reads the identity Secret, and creates it if it is missing.
func (r *Reconciler) readIdentity(ctx context.Context) (*Identity, *corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: SecretName}}
	key := client.ObjectKeyFromObject(secret)
	err := r.Reader.Get(ctx, key, secret)
	if apierrors.IsNotFound(err) {
		if err = r.createSecret(ctx, secret); apierrors.IsAlreadyExists(err) {
			secret = &corev1.Secret{}
			err = r.Reader.Get(ctx, key, secret)
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("getting the Secret %s: %w", key, err)
	}
	id, err := Read(secret.Data)
	if err != nil {
		return nil, nil, fmt.Errorf("the Secret %s is damaged (%w): put it back from a backup, or delete it and join every cluster again", key, err)
	}
	return id, secret, nil
}

func originOf(secret *corev1.Secret, id *Identity) Origin {
	return Origin{
		Secret:      corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: secret.Namespace, Name: secret.Name, UID: secret.UID},
		Fingerprint: id.Fingerprint(),
		Annotated:   secret.Annotations[fingerprintAnnotation] == id.Fingerprint(),
	}
}

// createSecret stores the Identity and the hostnames that are in use, or a new Identity if the manager has just started.
func (r *Reconciler) createSecret(ctx context.Context, secret *corev1.Secret) (err error) {
	var id *Identity
	var hostnames []string
	hub := r.hub.Load()
	if hub != nil {
		id, hostnames = hub.Identity, hub.keptHostnames
	} else if id, err = New(time.Now()); err != nil {
		return err
	}
	if hub == nil || hub.Origin.Annotated {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, fingerprintAnnotation, id.Fingerprint())
	}
	if hostnames = addHostnames(hostnames, hostOf(r.Settings().URL)); len(hostnames) > 0 {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, HostnamesAnnotation, strings.Join(hostnames, ","))
	}
	secret.Data = id.Data()
	if err := r.Writer.Create(ctx, secret); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Wrote the hub's identity: back it up", "secret", client.ObjectKeyFromObject(secret).String())
	return nil
}
