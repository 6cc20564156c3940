package flux_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/harness"
)

// site is an edge, and its Cluster on the hub.
type site struct {
	*harness.Edge
	fleet *fleet
	name  string
}

func (s *site) cluster() *fleetv1.Cluster {
	return &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: s.fleet.Fleet, Name: s.name}}
}

func (s *site) join(t harness.T, flags ...string) {
	t.Helper()
	s.Join(t, s.fleet.Hub, append([]string{s.name, "--namespace", s.fleet.Fleet, "--timeout", harness.Patience.String()}, flags...)...)
	s.fleet.Hub.WaitCondition(t, s.cluster(), fleetv1.ConnectedCondition, metav1.ConditionTrue, "")
}

func (s *site) delivery(t *testing.T) fleetv1.DeliveryStatus {
	t.Helper()
	cluster := s.cluster()
	harness.Must(t, s.fleet.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
	return cluster.Status.Delivery
}

// label takes its arguments as kubectl does: key=value, or key- to remove.
func (s *site) label(t *testing.T, label string) {
	t.Helper()
	s.fleet.Hub.Kubectl(t, "", "label", "--overwrite", "-n", s.fleet.Fleet, "tcl", s.name, label).OK(t)
}

// waitState waits until the hub shows a release in a state, or not at all if that is empty.
func (s *site) waitState(t *testing.T, release string, state fleetv1.ReleaseState, parts ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		cluster := s.cluster()
		if err := s.fleet.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster); err != nil {
			return err
		}
		var got fleetv1.ReleaseStatus
		for _, status := range cluster.Status.Delivery.Releases {
			if status.Name == release {
				got = status
			}
		}
		if got.State != state || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got.Message+got.Held, part) }) {
			return fmt.Errorf("release %s on %s: want %q %q, got %+v", release, s.name, state, parts, got)
		}
		return nil
	})
}

// catchUp waits until Flux has applied the hub's current index and the given releases. An object that is still on the edge then is
// not about to be pruned.
func (s *site) catchUp(t *testing.T, releases ...string) {
	t.Helper()
	var since []string // Parallel tests keep changing the index, so any that was current since the call will do.
	harness.Eventually(t, func() error {
		since = slices.Compact(append(since, flux.IndexTag+"@"+s.delivery(t).Digest))
		root, err := s.flux(t.Context(), kustomization(flux.RootName))
		if err != nil || !slices.Contains(since, root.Status.LastAppliedRevision) {
			return fmt.Errorf("%s has applied none of %s: %+v, %w", s.name, since, root.Status, err)
		}
		for _, release := range releases {
			applier, err := s.flux(t.Context(), kustomization(flux.ReleasePrefix+release))
			if apierrors.IsNotFound(err) {
				continue
			}
			source, _ := s.flux(t.Context(), ociRepository(flux.ReleasePrefix+release))
			if err != nil || (!source.Spec.Suspend && applier.Status.LastAppliedRevision != source.Spec.Ref.Digest) {
				return fmt.Errorf("%s has not applied release %s: %+v, %w", s.name, release, applier.Status, err)
			}
		}
		return nil
	})
}

// waitPolls waits until the edge's polls work.
func (s *site) waitPolls(t *testing.T) {
	t.Helper()
	s.waitPoll(t, func(failure *metav1.Condition) bool { return failure == nil })
}

// waitRefused waits until the edge's poll reaches a hub that answers it with an error.
func (s *site) waitRefused(t *testing.T) {
	t.Helper()
	answer := regexp.MustCompile(`\b(401|403|404|503|UNAUTHORIZED|DENIED|UNAVAILABLE)\b`)
	s.waitPoll(t, func(failure *metav1.Condition) bool { return failure != nil && answer.MatchString(failure.Message) })
}

func (s *site) waitPoll(t *testing.T, wanted func(failure *metav1.Condition) bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		root, err := s.flux(t.Context(), ociRepository(flux.RootName))
		if err == nil && !wanted(meta.FindStatusCondition(root.Status.Conditions, "FetchFailed")) {
			err = fmt.Errorf("the last poll ended with %+v", root.Status.Conditions)
		}
		return err
	})
}

// fluxObject is what the tests read of an OCIRepository or a Kustomization.
type fluxObject struct {
	Spec struct {
		Suspend  bool   `json:"suspend"`
		Interval string `json:"interval"`
		Ref      struct {
			Digest string `json:"digest"`
		} `json:"ref"`
	} `json:"spec"`
	Status struct {
		LastAppliedRevision    string             `json:"lastAppliedRevision"`
		LastHandledReconcileAt string             `json:"lastHandledReconcileAt"`
		Conditions             []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (s *site) flux(ctx context.Context, obj *unstructured.Unstructured) (read fluxObject, err error) {
	if err := s.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
		return read, err
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &read)
	return read, err
}

func kustomization(name string) *unstructured.Unstructured {
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", flux.Namespace, name)
}

func ociRepository(name string) *unstructured.Unstructured {
	return object("source.toolkit.fluxcd.io/v1", "OCIRepository", flux.Namespace, name)
}

func object(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

// note is the manifest of a ConfigMap with one text, which is what most tests deliver.
func note(name, text string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {text: %q}\n", name, text)
}

func noteObject(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
}

// waitNote waits until the edge has a note with that text, and returns its UID.
func (s *site) waitNote(t *testing.T, name, text string) types.UID {
	t.Helper()
	var uid types.UID
	harness.Eventually(t, func() error {
		got := noteObject(name)
		if err := s.Get(t.Context(), client.ObjectKeyFromObject(got), got); err != nil || got.Data["text"] != text {
			return fmt.Errorf("%s on %s: want %q, got %q, %w", name, s.name, text, got.Data, err)
		}
		uid = got.UID
		return nil
	})
	return uid
}

// mustKeep fails unless the edge has, right now, the very same note with that text.
func (s *site) mustKeep(t *testing.T, name, text string, uid types.UID) {
	t.Helper()
	got := noteObject(name)
	if err := s.Get(t.Context(), client.ObjectKeyFromObject(got), got); err != nil || got.UID != uid || got.Data["text"] != text {
		t.Fatalf("%s on %s: want %q with UID %s, got %q with UID %s, %v", name, s.name, text, uid, got.Data, got.UID, err)
	}
}

func (s *site) has(t *testing.T, obj client.Object) bool {
	t.Helper()
	err := s.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return false
	}
	harness.Must(t, err)
	return obj.GetDeletionTimestamp() == nil
}

func (s *site) waitGone(t *testing.T, obj client.Object) {
	t.Helper()
	harness.Eventually(t, func() error {
		if s.has(t, obj) {
			return fmt.Errorf("%s still has %s", s.name, obj.GetName())
		}
		return nil
	})
}

// mustRepair deletes a note by hand, and waits for the release to put it back. It returns the new UID.
func (s *site) mustRepair(t *testing.T, release, name, text string) types.UID {
	t.Helper()
	harness.Must(t, s.Delete(t.Context(), noteObject(name)))
	s.requestReconcile(t, kustomization(flux.ReleasePrefix+release)) // Left alone, Flux would look in ten minutes.
	return s.waitNote(t, name, text)
}

// requestReconcile does what `flux reconcile` does, and returns what the status will show once that is handled.
func (s *site) requestReconcile(t *testing.T, obj *unstructured.Unstructured) string {
	t.Helper()
	request := time.Now().Format(time.RFC3339Nano)
	s.MergePatch(t, obj, fmt.Sprintf(`{"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": %q}}}`, request))
	return request
}

// waitCredentials waits until the hub has issued credentials that are as wanted.
func (s *site) waitCredentials(t *testing.T, wanted func(join.Credentials) bool) (credentials join.Credentials) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		var secret corev1.Secret
		if err := s.fleet.Hub.Get(t.Context(), client.ObjectKey{Namespace: s.fleet.Fleet, Name: fleetv1.DeliverySecretName(s.name)}, &secret); err != nil {
			return err
		}
		if credentials, err = join.ReadCredentials(&secret); err == nil && !wanted(credentials) {
			err = fmt.Errorf("the credentials are %+v", credentials)
		}
		return err
	})
	return credentials
}
