package upgrade_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// These names are in testdata/fleet.yaml.
const (
	fleetNamespace = "stores"
	clusterName    = "store-1"
)

const earlierImage = "--image=registry.example.com/tender:earlier"

// hub is an API server on which an earlier release's tenderctl has installed Tender. It has no kubelet, so the test runs the manager.
type hub struct {
	*harness.APIServer
	t       *testing.T
	release harness.Release
	manager *harness.Manager
}

// forEachRelease runs a test for each release that introduced a stored format.
func forEachRelease(t *testing.T, test func(*testing.T, harness.Release)) {
	for _, release := range []harness.Release{harness.FirstRelease, harness.Baseline} {
		t.Run(string(release), func(t *testing.T) {
			t.Parallel()
			test(t, release)
		})
	}
}

// install runs a release's `tenderctl init` with a configuration.
func install(t *testing.T, release harness.Release, configuration string, flags ...string) *hub {
	t.Helper()
	release.Binary(t, "tenderctl") // In a shallow clone, fail before anything is started.
	h := &hub{APIServer: harness.StartAPIServer(t, harness.APIServerOptions{}), t: t, release: release}
	h.earlierTenderctl(configuration, append([]string{"init", "--config=-", earlierImage, "--wait=false"}, flags...)...).OK(t)
	return h
}

// earlierTenderctl runs the tenderctl of the release that installed the hub.
func (h *hub) earlierTenderctl(stdin string, args ...string) harness.Output {
	h.t.Helper()
	return h.TenderctlOf(h.t, h.release, stdin, args...)
}

// goBack returns the hub's objects to the release that installed it.
func (h *hub) goBack() harness.Output {
	h.t.Helper()
	return h.earlierTenderctl("", "upgrade", "apply", earlierImage, "--wait=false")
}

// startEarlierManager starts the earlier release's manager on the stored configuration.
func (h *hub) startEarlierManager() {
	h.t.Helper()
	h.manager = h.NewManager(h.t, manifests.Namespace, "")
	h.earlierTenderctl("", "config", "set", "--wait=false", "delivery.url="+h.manager.Config.Delivery.URL).OK(h.t)
	h.manager.Program = h.release.Binary(h.t, "tender")
	h.mountConfig()
	h.manager.Start(h.t)
}

// mountConfig copies the stored configuration to the manager's file, as the kubelet would, but with the
// listeners on free loopback ports. Those cannot be stored: tenderctl refuses addresses that a pod could not use.
func (h *hub) mountConfig() {
	h.t.Helper()
	text := h.configText()
	for i, listener := range configv1.Default().Listeners() {
		stored := regexp.MustCompile(`bindAddress: "?` + listener.Address + `"?`)
		if !stored.MatchString(text) {
			h.t.Fatalf("the %s listener is not at its default address in:\n%s", listener.Name, text)
		}
		text = stored.ReplaceAllString(text, "bindAddress: "+h.manager.Config.Listeners()[i].Address)
	}
	h.manager.WriteFile(h.t, text)
}

// upgradeObjects runs this checkout's `tenderctl upgrade`.
func (h *hub) upgradeObjects() {
	h.t.Helper()
	const image = "--image=registry.example.com/tender:next"
	wantContains(h.t, h.Tenderctl(h.t, "", "upgrade", "plan", image).OK(h.t), "Upgrade: ")
	h.Tenderctl(h.t, "", "upgrade", "apply", image, "--wait=false").OK(h.t)
}

// replaceManager does what a rolling update does: the old pod sees the new
// configuration, and then gives way to a pod of this checkout's manager.
func (h *hub) replaceManager() {
	h.t.Helper()
	h.mountConfig()
	if code := h.manager.Stop(); code != 0 {
		h.t.Errorf("the earlier manager exited with %d", code)
	}
	h.manager.Program, h.manager.Name = "", h.manager.Name+"-next"
	h.manager.Start(h.t)
	h.waitConfigApplied()
}

// waitConfigApplied waits until the manager leads with the configuration that is in its file.
func (h *hub) waitConfigApplied() {
	h.t.Helper()
	text, err := os.ReadFile(h.manager.File)
	harness.Must(h.t, err)
	digest := configstatus.Digest(text)
	harness.Eventually(h.t, func() error {
		status := &corev1.ConfigMap{}
		if err := h.Get(h.t.Context(), client.ObjectKey{Namespace: manifests.Namespace, Name: configstatus.ConfigMap}, status); err != nil {
			return err
		}
		replicas := configstatus.Of(status).Replicas()
		for _, replica := range replicas {
			if replica.Name == h.manager.Name && replica.Leader && replica.File == digest && replica.State == configstatus.Applied {
				return nil
			}
		}
		return fmt.Errorf("the replicas report %+v", replicas)
	})
}

func (h *hub) configText() string {
	h.t.Helper()
	configMap := &corev1.ConfigMap{}
	harness.Must(h.t, h.Get(h.t.Context(), client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.ConfigMap}, configMap))
	return configMap.Data[manifests.ConfigKey]
}

func (h *hub) waitSecret(namespace, name string) *corev1.Secret {
	h.t.Helper()
	secret := &corev1.Secret{}
	harness.Eventually(h.t, func() error { return h.Get(h.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, secret) })
	return secret
}

// waitReleases waits until the joined Cluster's status shows each release in the given state.
func (h *hub) waitReleases(want map[string]fleetv1.ReleaseState) {
	h.t.Helper()
	harness.Eventually(h.t, func() error {
		cluster := joinedCluster()
		if err := h.Get(h.t.Context(), client.ObjectKeyFromObject(cluster), cluster); err != nil {
			return err
		}
		states := map[string]fleetv1.ReleaseState{}
		for _, release := range cluster.Status.Delivery.Releases {
			states[release.Name] = release.State
		}
		for name, state := range want {
			if states[name] != state {
				return fmt.Errorf("want release %s %s, got %+v", name, state, cluster.Status.Delivery.Releases)
			}
		}
		return nil
	})
}

// storedObjects describes what the earlier release stored on the hub and no upgrade may change.
func (h *hub) storedObjects() map[string]string {
	h.t.Helper()
	stored := map[string]string{}
	for _, name := range []string{"tcl/store-1", "tcl/never-joined", "tso/migrate", "tso/till", "tso/prices", "tso/prices-canary", "tso/banner"} {
		stored[name] = h.Kubectl(h.t, "", "get", "-n", fleetNamespace, name, "-o", "jsonpath={.metadata.uid} {.metadata.generation} {.spec}").OK(h.t)
		// The API server adds a new field's default when it reads an object. That writes nothing, and leaves the generation as it is.
		stored[name] = strings.Replace(stored[name], fmt.Sprintf(`"revisionHistoryLimit":%d,`, fleetv1.DefaultRevisionHistoryLimit), "", 1)
	}
	for name, namespace := range map[string]string{"tender-identity": manifests.Namespace, fleetv1.KubeconfigSecretName(clusterName): fleetNamespace} {
		secret := h.waitSecret(namespace, name)
		stored["secret/"+name] = fmt.Sprint(secret.UID, secret.Data)
	}
	return stored
}

func joinedCluster() *fleetv1.Cluster {
	return &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: clusterName}}
}

func syncedObject(name string) *fleetv1.SyncedObject {
	return &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: name}}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
