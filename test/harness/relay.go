package harness

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These values are the same as notification-controller's.
const (
	notificationAPIVersion = "notification.toolkit.fluxcd.io/v1beta3"
	duplicateWindow        = 5 * time.Minute
	postTimeout            = 15 * time.Second
	firstRetry             = 2 * time.Second
	// The controllers copy an object's annotations with this prefix into each event about it.
	annotationPrefix = "event.toolkit.fluxcd.io/"
)

// Relay stands in for Flux's notification-controller, which cannot be built as a
// Go tool. It takes the controllers' events, and posts those that an Alert selects to
// its generic-hmac Provider. Like the real one, it drops an event that repeats a
// recent one, and soon gives up on one that it cannot deliver.
type Relay struct {
	// URL is the controllers' --events-addr.
	URL string

	cluster client.Reader
	ctx     context.Context

	mu   sync.Mutex
	seen map[string]time.Time
	// outcomes says what became of each event, oldest first.
	outcomes []string
}

// FluxEvent is an event as notification-controller reads and sends it.
type FluxEvent struct {
	InvolvedObject      corev1.ObjectReference `json:"involvedObject"`
	Severity            string                 `json:"severity"`
	Timestamp           metav1.Time            `json:"timestamp"`
	Message             string                 `json:"message"`
	Reason              string                 `json:"reason"`
	Metadata            map[string]string      `json:"metadata,omitempty"`
	ReportingController string                 `json:"reportingController"`
	ReportingInstance   string                 `json:"reportingInstance,omitempty"`
}

type alert struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ProviderRef   corev1.LocalObjectReference `json:"providerRef"`
		EventSeverity string                      `json:"eventSeverity"`
		EventSources  []eventSource               `json:"eventSources"`
		Suspend       bool                        `json:"suspend"`
	} `json:"spec"`
}

type eventSource struct {
	Kind        string     `json:"kind"`
	Name        string     `json:"name"`
	Namespace   string     `json:"namespace"`
	MatchLabels labels.Set `json:"matchLabels"`
}

type provider struct {
	Spec struct {
		Type          string                      `json:"type"`
		Address       string                      `json:"address"`
		SecretRef     corev1.LocalObjectReference `json:"secretRef"`
		CertSecretRef corev1.LocalObjectReference `json:"certSecretRef"`
		Suspend       bool                        `json:"suspend"`
	} `json:"spec"`
}

// StartRelay installs notification-controller's real CRDs, and starts a Relay that acts on their objects.
func (s *APIServer) StartRelay(t T) *Relay {
	t.Helper()
	var crds []string
	install := Run(t, nil, "", Tool(t, "flux-cli", "flux"), "install", "--export", "--components=notification-controller").OK(t)
	for document := range strings.SplitSeq(install, "\n---\n") {
		if strings.Contains(document, "\nkind: CustomResourceDefinition\n") {
			crds = append(crds, document)
		}
	}
	s.InstallCRDs(t, WriteFile(t, t.TempDir(), "crds.yaml", []byte(strings.Join(crds, "\n---\n"))))

	listener, err := net.Listen("tcp", Address(t))
	Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	r := &Relay{URL: "http://" + listener.Addr().String(), cluster: s, ctx: ctx, seen: map[string]time.Time{}}
	server := &http.Server{Handler: http.HandlerFunc(r.receive), ReadHeaderTimeout: Patience}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		cancel()
		_ = server.Close()
		if t.Failed() {
			t.Logf("the last events:\n%s", r.tail(20))
		}
	})
	return r
}

// tail returns what became of the last events, a line for each.
func (r *Relay) tail(events int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.outcomes[max(0, len(r.outcomes)-events):], "\n")
}

func (r *Relay) record(event FluxEvent, outcome string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	about, revision := event.InvolvedObject, cmp.Or(event.Metadata["revision"], event.Metadata["digest"])
	line := fmt.Sprintf("%s %s of %s/%s %.26s: %s", time.Now().Format(time.TimeOnly), event.Reason, about.Kind, about.Name, revision, outcome)
	r.outcomes = append(r.outcomes, line)
}

func (r *Relay) receive(w http.ResponseWriter, request *http.Request) {
	var event FluxEvent
	if err := json.NewDecoder(request.Body).Decode(&event); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if r.duplicate(event) {
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	event.Metadata = publicMetadata(event)
	// The real controller reads from a cache, so a read that fails must not cost the event.
	var alerts []alert
	err := retry.OnError(retry.DefaultBackoff, func(error) bool { return true }, func() (err error) {
		alerts, err = r.alertsFor(event)
		return err
	})
	if err != nil {
		r.record(event, err.Error())
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if len(alerts) == 0 {
		r.record(event, "no Alert selects it")
	}
	for _, a := range alerts {
		go func() {
			if err := r.notify(a, event); err != nil {
				r.record(event, err.Error())
			} else {
				r.record(event, "delivered")
			}
		}()
	}
	w.WriteHeader(http.StatusAccepted)
}

// publicMetadata is the metadata that a Provider is sent. It has the object's annotations for events, and
// then the keys of the object's own API group, which take precedence. Both lose their prefix.
func publicMetadata(event FluxEvent) map[string]string {
	metadata := map[string]string{}
	for key, value := range event.Metadata {
		if key, annotated := strings.CutPrefix(key, annotationPrefix); annotated {
			metadata[key] = value
		}
	}
	internal := []string{"checksum", "digest", "token"}
	for key, value := range event.Metadata {
		if key, ours := strings.CutPrefix(key, controllerPrefix(event)); ours && !slices.Contains(internal, key) {
			metadata[key] = value
		}
	}
	return metadata
}

// controllerPrefix starts the keys of the metadata that the object's own controller adds to an event.
func controllerPrefix(event FluxEvent) string {
	return event.InvolvedObject.GroupVersionKind().Group + "/"
}

// duplicate reports whether an event repeats a recent one. The object's annotations make no difference to that.
func (r *Relay) duplicate(event FluxEvent) bool {
	about := event.InvolvedObject
	parts := []string{about.Kind, about.Namespace, about.Name, event.Message}
	for _, name := range []string{"originRevision", "revision", "token"} {
		parts = append(parts, event.Metadata[controllerPrefix(event)+name])
	}
	key := strings.Join(parts, "\x00")
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.seen[key]) < duplicateWindow {
		return true
	}
	r.seen[key] = time.Now()
	return false
}

func (r *Relay) alertsFor(event FluxEvent) ([]alert, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(schema.FromAPIVersionAndKind(notificationAPIVersion, "AlertList"))
	if err := r.cluster.List(r.ctx, list); err != nil {
		return nil, err
	}
	about := &metav1.PartialObjectMetadata{}
	about.SetGroupVersionKind(event.InvolvedObject.GroupVersionKind())
	key := client.ObjectKey{Namespace: event.InvolvedObject.Namespace, Name: event.InvolvedObject.Name}
	if err := r.cluster.Get(r.ctx, key, about); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	var alerts []alert
	for _, item := range list.Items {
		var a alert
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &a); err != nil {
			return nil, err
		}
		severe := a.Spec.EventSeverity == "info" || a.Spec.EventSeverity == event.Severity
		selects := func(source eventSource) bool { return source.selects(a.Namespace, event.InvolvedObject, about.Labels) }
		if !a.Spec.Suspend && severe && slices.ContainsFunc(a.Spec.EventSources, selects) {
			alerts = append(alerts, a)
		}
	}
	return alerts, nil
}

// selects reports whether the source of an Alert in a namespace selects an object with those labels.
func (s eventSource) selects(namespace string, about corev1.ObjectReference, has labels.Set) bool {
	return s.Kind == about.Kind && cmp.Or(s.Namespace, namespace) == about.Namespace && (s.Name == "*" || s.Name == about.Name) &&
		s.MatchLabels.AsSelector().Matches(has)
}

func (r *Relay) notify(a alert, event FluxEvent) error {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(schema.FromAPIVersionAndKind(notificationAPIVersion, "Provider"))
	if err := r.cluster.Get(r.ctx, client.ObjectKey{Namespace: a.Namespace, Name: a.Spec.ProviderRef.Name}, obj); err != nil {
		return err
	}
	var p provider
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &p); err != nil || p.Spec.Suspend {
		return err
	}
	if p.Spec.Type != "generic-hmac" {
		return fmt.Errorf("the relay has no Provider of type %q", p.Spec.Type)
	}

	var secret corev1.Secret
	if err := r.cluster.Get(r.ctx, client.ObjectKey{Namespace: a.Namespace, Name: p.Spec.SecretRef.Name}, &secret); err != nil {
		return err
	}
	token := bytes.TrimSpace(secret.Data["token"])
	if len(token) == 0 {
		return fmt.Errorf("the Secret %s has no token", secret.Name)
	}
	transport := &http.Transport{DisableKeepAlives: true}
	if name := p.Spec.CertSecretRef.Name; name != "" {
		var certificates corev1.Secret
		if err := r.cluster.Get(r.ctx, client.ObjectKey{Namespace: a.Namespace, Name: name}, &certificates); err != nil {
			return err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates.Data["ca.crt"]) {
			return fmt.Errorf("the Secret %s has no certificate in ca.crt", name)
		}
	}
	return r.post(transport, cmp.Or(strings.TrimSpace(string(secret.Data["address"])), p.Spec.Address), token, event)
}

func (r *Relay) post(transport http.RoundTripper, address string, token []byte, event FluxEvent) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	mac := hmac.New(sha256.New, token)
	mac.Write(body)

	ctx, cancel := context.WithTimeout(r.ctx, postTimeout)
	defer cancel()
	var failure error
	err = wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: firstRetry, Factor: 2, Steps: 5}, func(ctx context.Context) (done bool, err error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
		if err != nil {
			return true, err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Gotk-Component", event.ReportingController)
		request.Header.Set("X-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		response, err := transport.RoundTrip(request)
		if failure = err; err != nil {
			return false, nil
		}
		_ = response.Body.Close()
		if response.StatusCode >= http.StatusMultipleChoices {
			failure = fmt.Errorf("POST %s: %s", address, response.Status)
		}
		return response.StatusCode < http.StatusInternalServerError && response.StatusCode != http.StatusTooManyRequests, nil
	})
	return cmp.Or(failure, err)
}
