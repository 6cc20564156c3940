// Package upgrade_test holds this checkout to the promises in docs/compatibility.md. An earlier
// release, which test/tools/get builds from the repository's history, sets up a hub; this checkout takes it over.
package upgrade_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

const userConfig = `apiVersion: config.tenderfleet.io/v1beta1
kind: ControllerManagerConfiguration
logging:
  verbosity: 1 # Until the audit is over.
delivery:
  pollInterval: 1s
plugins:
  cluster-info:
    enabled: true
` + patientLease

// patientLease keeps a manager the leader while the machine stalls.
const patientLease = "leaderElection: {leaseDuration: 90s, renewDeadline: 1m}\n"

const v1alpha1Config = `apiVersion: controller-runtime.sigs.k8s.io/v1alpha1
kind: ControllerManagerConfig
syncPeriod: 7h
cacheNamespace: stores
controller:
  groupKindConcurrency: {Cluster.tenderfleet.io: 13}
`

// v1alpha1Values are that file's values, as the current version writes them.
var v1alpha1Values = []string{"config.tenderfleet.io/v1beta1", "syncPeriod: 7h", "stores", "concurrency: 13"}

func TestAClusterThatJoinedAnEarlierReleaseCarriesOnAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	forEachRelease(t, testAClusterCarriesOn)
}

func testAClusterCarriesOn(t *testing.T, release harness.Release) {
	harness.Tool(t, "flux", "source-controller") // The first call builds it, which no wait should have to cover.
	h := install(t, release, userConfig)
	h.startEarlierManager()
	e := &edge{harness.StartEdge(t), t}
	releases := deliverWithEarlierRelease(h, e)
	stored, credentials, objects := h.storedObjects(), e.credentials(), e.userObjects()
	webhookCertificate := h.waitSecret(manifests.Namespace, "tender-webhook").Data[corev1.TLSCertKey]

	h.upgradeObjects()
	h.replaceManager()

	// Once a new release has arrived, the cluster has applied an index that the new manager built.
	h.Tenderctl(t, build.ConfigMaps("new", "added"), "sync", "added", "-n", fleetNamespace, "-f", "-", "--cluster", clusterName,
		"--wait", "--timeout", harness.Patience.String()).OK(t)
	h.waitReleases(releases)
	// No cluster has had the edit that banner got while paused, so that must not become its stable revision.
	h.waitFleetRevisions("")
	e.reapply("migrate", "till", "prices", "banner")
	h.waitReleases(releases)
	h.WaitCondition(t, joinedCluster(), fleetv1.ConnectedCondition, metav1.ConditionTrue, "")

	if diff := cmp.Diff(objects, e.userObjects()); diff != "" {
		t.Errorf("the upgrade changed the user's objects on the cluster (-before +after):\n%s", diff)
	}
	if diff := cmp.Diff(stored, h.storedObjects()); diff != "" {
		t.Errorf("the upgrade changed what was stored on the hub (-before +after):\n%s", diff)
	}
	wantContains(t, h.configText(), "verbosity: 1 # Until the audit is over.", "pollInterval: 1s", h.manager.Config.Delivery.URL,
		"probation: 10m")
	if names := h.waitSecret(manifests.Namespace, identity.SecretName).Annotations[identity.HostnamesAnnotation]; names != "127.0.0.1" {
		t.Errorf("the earlier release's identity keeps the names %q", names)
	}

	verifyCertificates(h, e, credentials["tender-pull-ca"]["ca.crt"])
	// OpenSSL refuses the certificates that the first release issued.
	kept := bytes.Equal(h.waitSecret(manifests.Namespace, "tender-webhook").Data[corev1.TLSCertKey], webhookCertificate)
	if kept && release == harness.FirstRelease {
		t.Error("the webhook still has the first release's certificate")
	}

	deliverLaterEdits(h, e)
	if diff := cmp.Diff(credentials, e.credentials()); diff != "" {
		t.Errorf("the cluster's token or CA changed (-before +after):\n%s", diff)
	}

	verifyFailedPullIsReported(h, e)

	// Scripts may go on using the earlier release's tenderctl.
	wantContains(t, h.earlierTenderctl("", "cluster", "render", clusterName, "-n", fleetNamespace, "--release", "till").OK(t), "Lyon")

	// The listeners keep their addresses: a change to those waits for a restart.
	h.manager.SetText(t, v1alpha1Config)
	h.waitConfigApplied()
	wantContains(t, h.Tenderctl(t, "", "config", "view").OK(t), v1alpha1Values...)
}

// deliverWithEarlierRelease stores the fleet, joins the cluster and pauses a release. It returns the states that the releases settle in.
func deliverWithEarlierRelease(h *hub, e *edge) map[string]fleetv1.ReleaseState {
	t := h.t
	h.Kubectl(t, "", "apply", "-f", filepath.Join("testdata", "fleet.yaml")).OK(t)
	h.MustCreate(t, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: fleetv1.CASecretName(clusterName)},
		Data:       map[string][]byte{corev1.TLSCertKey: e.CA.CertPEM, corev1.TLSPrivateKeyKey: e.CA.KeyPEM},
	})
	join := h.earlierTenderctl("", "cluster", "join", clusterName, "-n", fleetNamespace, "--timeout", harness.Patience.String()).OK(t)
	e.Kubectl(t, join, "apply", "-f", "-").OK(t)

	releases := map[string]fleetv1.ReleaseState{}
	for _, name := range []string{"migrate", "till", "prices", "banner", "cluster-info", fleetv1.FluentBitRelease} {
		releases[name] = fleetv1.ReleaseApplied
	}
	h.waitReleases(releases)
	e.waitConfigMap("till", "Paris")
	e.waitConfigMap("prices", "canary")
	e.waitPaymentKey("first")

	h.MergePatch(t, syncedObject("banner"), `{"spec": {"paused": true,
		"manifests": "{apiVersion: v1, kind: ConfigMap, metadata: {name: banner}, data: {text: edited while paused}}"}}`)
	releases["banner"] = fleetv1.ReleaseHeld
	h.waitReleases(releases)
	e.waitConfigMap("banner", "before the pause")
	return releases
}

// verifyCertificates checks every listener under the CA that the cluster got from the earlier release, and the earlier release's kubeconfig.
func verifyCertificates(h *hub, e *edge, ca []byte) {
	t, config := h.t, h.manager.Config
	for address, name := range map[string]string{
		config.Delivery.BindAddress: "127.0.0.1",
		config.Webhook.BindAddress:  "tender-webhook.tender-system.svc",
		config.Metrics.BindAddress:  "tender-metrics.tender-system.svc",
	} {
		harness.Eventually(t, func() error { return harness.VerifyServerWithOpenSSL(t, address, name, ca) })
	}
	caBundle := h.Kubectl(t, "", "get", "validatingwebhookconfiguration", manifests.WebhookConfiguration,
		"-o", "go-template={{(index .webhooks 0).clientConfig.caBundle | base64decode}}").OK(t)
	harness.Must(t, harness.VerifyServerWithOpenSSL(t, config.Webhook.BindAddress, "tender-webhook.tender-system.svc", []byte(caBundle)))

	kubeconfig, err := clientcmd.Load(h.waitSecret(fleetNamespace, fleetv1.KubeconfigSecretName(clusterName)).Data[fleetv1.KubeconfigKey])
	harness.Must(t, err)
	harness.Must(t, harness.VerifyWithOpenSSL(t, kubeconfig.AuthInfos[clusterName+"-admin"].ClientCertificateData, e.CA.CertPEM, "sslclient"))
}

// deliverLaterEdits changes each kind of input that the earlier release stored, and waits for the result on the cluster.
func deliverLaterEdits(h *hub, e *edge) {
	t := h.t
	h.MergePatch(t, joinedCluster(), `{"spec": {"values": {"city": "Lyon"}}}`)
	h.MergePatch(t, h.waitSecret(fleetNamespace, "pay-"+clusterName), `{"stringData": {"key": "second"}}`)
	h.MergePatch(t, syncedObject("banner"), `{"spec": {"paused": false}}`)
	h.waitFleetRevisions(fleetv1.RolloutComplete)
	canary := syncedObject("prices-canary")
	harness.Must(t, h.Delete(t.Context(), canary))

	e.waitConfigMap("till", "Lyon")
	e.waitPaymentKey("second")
	e.waitConfigMap("banner", "edited while paused")
	e.waitConfigMap("prices", "stable")
	h.WaitCondition(t, joinedCluster(), fleetv1.AppliedCondition, metav1.ConditionTrue, "")
	// The new manager must release the finalizer that the earlier release set.
	h.Kubectl(t, "", "wait", "--for=delete", "-n", fleetNamespace, "tso/"+canary.Name, "--timeout", harness.Patience.String()).OK(t)
}

// verifyFailedPullIsReported checks a report that the first release's join did not ask Flux for. The index has to bring the Alert for it.
func verifyFailedPullIsReported(h *hub, e *edge) {
	t := h.t
	// The pull fails because the proxy's Secret does not exist. Flux leaves the field in place, unless its manager is kubectl.
	patchSource := func(patch string) {
		e.Kubectl(t, "", "patch", "-n", harness.FluxNamespace, "ocirepository", "tender-added",
			"--field-manager=upgrade-test", "--type=merge", "-p", patch).OK(t)
	}
	patchSource(`{"spec": {"proxySecretRef": {"name": "absent"}}}`)
	h.WaitCondition(t, joinedCluster(), fleetv1.AppliedCondition, metav1.ConditionFalse, fleetv1.ApplyFailedReason, "cannot pull the release")
	patchSource(`{"spec": {"proxySecretRef": null}}`)
	e.Kubectl(t, "", "wait", "-n", harness.FluxNamespace, "kustomization/tender-added", "--timeout", harness.Patience.String(),
		`--for=jsonpath={.metadata.labels.tenderfleet\.io/role}=pending`).OK(t)
	e.reapply("added") // The digest has not changed, so Flux would otherwise report again only after ten minutes.
	h.waitReleases(map[string]fleetv1.ReleaseState{"added": fleetv1.ReleaseApplied})
}

func TestAnUpgradeConvertsAStoredV1alpha1Configuration(t *testing.T) {
	t.Parallel()
	h := install(t, harness.FirstRelease, userConfig)
	configMap := &corev1.ConfigMap{}
	harness.Must(t, h.Get(t.Context(), client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.ConfigMap}, configMap))
	configMap.Data[manifests.ConfigKey] = v1alpha1Config
	harness.Must(t, h.Update(t.Context(), configMap))

	h.upgradeObjects()
	wantContains(t, h.configText(), v1alpha1Values...)
	h.Tenderctl(t, h.configText(), "config", "validate", "-").OK(t)
}

func TestAnUpgradeAddsTheReloadFieldsAndKeepsTheUsersComments(t *testing.T) {
	t.Parallel()
	h := install(t, harness.FirstRelease, userConfig)
	before := "# Owned by the platform team.\n" + strings.Replace(h.configText(), "\ndelivery:", "\n# Ask the network team first.\ndelivery:", 1)
	if strings.Contains(before, "reload:") {
		t.Fatal("the first release already has the reload section")
	}
	h.Kubectl(t, "", "patch", "configmap", "-n", manifests.Namespace, manifests.ConfigMap, "-p", fmt.Sprintf(`{"data": {"config.yaml": %q}}`, before)).OK(t)

	h.Tenderctl(t, "", "upgrade", "apply", "--image=registry.example.com/tender:next", "--wait=false", "--replicas=2").OK(t)
	wantContains(t, h.configText(), "\nreload:\n", "\n  historyLimit: 20\n", "\n  probation: 10m\n", `maxHarmed: "10%"`,
		"# Owned by the platform team.\n", "# Ask the network team first.\n# The endpoint", "verbosity: 1 # Until the audit is over.", "pollInterval: 1s")
	h.Tenderctl(t, h.configText(), "config", "validate", "-").OK(t)

	// The first release's tenderctl leaves the stored flags alone, so they apply again after a rollback and another upgrade.
	h.goBack().OK(t)
	h.upgradeObjects()
	if got := h.Kubectl(t, "", "get", "deployment", "-n", manifests.Namespace, manifests.Deployment, "-o", "jsonpath={.spec.replicas}").OK(t); got != "2" {
		t.Errorf("the Deployment has %s replicas", got)
	}
}
