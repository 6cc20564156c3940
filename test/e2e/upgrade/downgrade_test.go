package upgrade_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// upgraded returns a hub that a release installed, and on which this checkout's manager now runs.
func upgraded(t *testing.T, release harness.Release) *hub {
	t.Helper()
	h := install(t, release, userConfig)
	h.startEarlierManager()
	h.upgradeObjects()
	h.replaceManager()
	// A build of the checkout may have no version, and an earlier tenderctl would then not know that it goes back.
	h.kubectl("patch configmap tender-release -p", `{"data": {"version": "v1.0.0"}}`)
	h.kubectl("annotate --overwrite configmap tender-config tenderfleet.io/for-release=v1.0.0")
	return h
}

// kubectl runs kubectl in the manager's namespace. The arguments are separated by spaces; more follow them as they are.
func (h *hub) kubectl(args string, more ...string) string {
	h.t.Helper()
	return h.Kubectl(h.t, "", append(strings.Fields("-n "+manifests.Namespace+" "+args), more...)...).OK(h.t)
}

// installed describes what a downgrade would write.
func (h *hub) installed() string {
	h.t.Helper()
	return h.kubectl("get crds,deployments -o jsonpath={..metadata.generation}") +
		h.kubectl("get cm/tender-config cm/tender-release clusterrole/tender-manager -o jsonpath={..metadata.resourceVersion}")
}

// waitPlan waits until the earlier release's `upgrade plan` is refused with a text, or succeeds if that is empty.
func (h *hub) waitPlan(refusal string) {
	h.t.Helper()
	harness.Eventually(h.t, func() error {
		out := h.earlierTenderctl("", "upgrade", "plan", earlierImage)
		if (out.Code == 0) != (refusal == "") || !strings.Contains(out.Stderr, refusal) {
			return fmt.Errorf("want the refusal %q, got the exit code %d and:\n%s", refusal, out.Code, out.Stderr)
		}
		return nil
	})
}

// wantRefused checks that going back fails, says why, and writes nothing.
func (h *hub) wantRefused(parts ...string) {
	h.t.Helper()
	before, out := h.installed(), h.goBack()
	if out.Code == 0 {
		h.t.Fatalf("the downgrade was carried out:\n%s", out.Stderr)
	}
	wantContains(h.t, out.Stderr, parts...)
	if after := h.installed(); after != before {
		h.t.Errorf("the refused downgrade changed the hub from %s to %s", before, after)
	}
}

// routeMutatingWebhook does the work of the webhook's Service, which has no endpoints here.
func (h *hub) routeMutatingWebhook() {
	h.t.Helper()
	harness.Eventually(h.t, func() error {
		var registration admissionv1.MutatingWebhookConfiguration
		harness.Must(h.t, h.Get(h.t.Context(), client.ObjectKey{Name: manifests.WebhookConfiguration}, &registration))
		for i := range registration.Webhooks {
			target := &registration.Webhooks[i].ClientConfig
			target.URL, target.Service = new("https://"+h.manager.Config.Webhook.BindAddress+*target.Service.Path), nil
		}
		return h.Update(h.t.Context(), &registration)
	})
}

// editObjects changes, adds and removes fields that every release ships. It returns a function that reads them.
func (h *hub) editObjects() (read func() string) {
	h.t.Helper()
	h.kubectl("set env deployment/tender GOMEMLIMIT=1800MiB")
	h.kubectl("patch deployment/tender --type=json -p", `[
		{"op": "replace", "path": "/spec/template/spec/securityContext/runAsUser", "value": 1000},
		{"op": "replace", "path": "/spec/template/spec/containers/0/livenessProbe/timeoutSeconds", "value": 15},
		{"op": "remove", "path": "/spec/template/spec/affinity"}]`)
	h.kubectl("patch service/tender-delivery -p", `{"spec": {"type": "NodePort"}}`)
	h.kubectl("set subject rolebinding/tender-manager --user=auditor")
	return func() string {
		return h.deployment("{..resources} {..env} {..runAsUser} {..livenessProbe} {..affinity}") +
			h.kubectl("get service/tender-delivery rolebinding/tender-manager -o jsonpath={..spec.type}{..subjects}")
	}
}

func TestGoingBackReleasesNoAbortedRevisionAndKeepsTheUsersEdits(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, release harness.Release) {
		h := upgraded(t, release)
		canary, shop := h.joinTwoClusters()
		h.Kubectl(t, stagedStrategy, "apply", "-f", "-").OK(t)
		h.stageSecondRevision("pos")
		h.Tenderctl(t, "", "rollout", "abort", "-n", fleetNamespace, "pos").OK(t)
		waitHas(t, canary, "pos-1")
		h.WaitCondition(t, syncedObject("pos"), fleetv1.RolledOutCondition, metav1.ConditionFalse, string(fleetv1.RolloutRolledBack))
		h.kubectl("set resources deployment/tender --limits=memory=2Gi")

		// The baseline holds an aborted revision back by itself, and its tenderctl keeps the edits.
		if release == harness.FirstRelease {
			h.waitPlan("stores/pos")
			h.manager.Kill() // A manager that crashes is the usual reason to go back.
			h.wantRefused("stores/pos", "spec.paused")
			h.manager.Start(t)
			h.MergePatch(t, syncedObject("pos"), `{"spec": {"paused": true}}`)
			h.waitPlan("would reset your edits")
			h.routeMutatingWebhook()
		}
		readEdits := h.editObjects()
		edits := readEdits()
		h.waitPlan("")
		h.goBack().OK(t)
		wantContains(t, h.deployment("{..image} {..limits.memory}"), ":earlier 2Gi")
		if diff := cmp.Diff(edits, readEdits()); diff != "" {
			t.Errorf("going back changed the user's edits (-before +after):\n%s", diff)
		}

		h.manager.Stop()
		h.mountConfig()
		h.manager.Program = release.Binary(t, "tender")
		h.manager.Start(t)
		h.MustCreate(t, build.SyncedObject(fleetNamespace, "later", build.ConfigMaps("later-1", "later")))
		for _, cluster := range []*harness.PollingCluster{canary, shop} {
			if waitHas(t, cluster, "later-1"); !cluster.Has("pos-1") {
				t.Error("a cluster has lost the stable revision")
			}
		}

		h.upgradeObjects()
		if diff := cmp.Diff(edits, readEdits()); diff != "" {
			t.Errorf("the next upgrade changed the user's edits (-before +after):\n%s", diff)
		}
	})
}

// registerUnderAUsedName returns a Cluster that has the name of a deleted one, which had joined.
func (h *hub) registerUnderAUsedName() *fleetv1.Cluster {
	h.t.Helper()
	deleted, reborn := build.Cluster(fleetNamespace, "reborn"), build.Cluster(fleetNamespace, "reborn")
	h.MustCreate(h.t, deleted)
	harness.Must(h.t, h.JoinSimulated(h.t, fleetNamespace, deleted.Name).Poll())
	h.WaitCondition(h.t, deleted, fleetv1.ConnectedCondition, metav1.ConditionTrue, "")
	h.Kubectl(h.t, "", "delete", "-n", fleetNamespace, "tcl", deleted.Name).OK(h.t)
	h.MustCreate(h.t, reborn)
	return reborn
}

func TestGoingBackCutsNoClusterOffAndKeepsTheConfiguration(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, release harness.Release) {
		h := upgraded(t, release)
		h.joinTwoClusters()
		h.Kubectl(t, stagedStrategy, "apply", "-f", "-").OK(t)

		// An earlier manager takes a revision that it cannot read for one that does not select the cluster, and prunes.
		lost := build.SyncedObject(fleetNamespace, "lost", build.ConfigMaps("lost-1", "lost"), build.Removing)
		h.MustCreate(t, lost)
		h.WaitCondition(t, lost, fleetv1.AppliedCondition, metav1.ConditionTrue, "", "2 of 2")
		h.MergePatch(t, lost, `{"spec": {"rolloutStrategy": "staged", "allClusters": null,
			"clusterSelector": {"matchLabels": {"ring": "canary"}}}}`)
		h.WaitCondition(t, lost, fleetv1.RolledOutCondition, metav1.ConditionFalse, string(fleetv1.RolloutAwaitingApproval))
		h.Kubectl(t, "", "delete", "tsr", "-n", fleetNamespace, "-l", "tenderfleet.io/outcome=Complete").OK(t)
		h.waitPlan("It could remove")
		h.wantRefused("stores/lost", "spec.paused")
		h.MergePatch(t, lost, `{"spec": {"paused": true}}`)

		reborn := h.registerUnderAUsedName()
		h.waitPlan("stores/" + reborn.Name)
		h.wantRefused("cut off", "never used")
		harness.Must(t, h.Delete(t.Context(), reborn))

		mounted, err := os.ReadFile(h.manager.File)
		harness.Must(t, err)
		h.manager.WriteFile(t, strings.Replace(string(mounted), "namespaces: []", "namespaces: [storse]", 1))
		h.waitPlan("probation has undone")
		h.mountConfig()

		sourced := build.SyncedObject(fleetNamespace, "sourced", "")
		sourced.Spec.SourceRef = &fleetv1.SourceRef{Kind: "GitRepository", Name: "apps"}
		h.MustCreate(t, sourced)
		h.waitPlan("sources of these SyncedObjects: stores/sourced")
		harness.Must(t, h.Delete(t.Context(), sourced))

		if release == harness.FirstRelease {
			archived := build.SyncedObject(fleetNamespace, "archived", "", build.Copying("key", ""))
			archived.Spec.Archive = build.Gzip(build.ConfigMaps("1", "large"))
			h.MustCreate(t, archived)
			h.waitPlan("archives of these SyncedObjects: stores/archived")
			h.MergePatch(t, archived, `{"spec": {"paused": true}}`)

			h.kubectl("annotate --overwrite secret " + identity.SecretName + " " + identity.HostnamesAnnotation + "=old.example.com,127.0.0.1")
			h.waitPlan("old.example.com")
			h.wantRefused("join")
			h.kubectl("annotate --overwrite secret " + identity.SecretName + " " + identity.HostnamesAnnotation + "=127.0.0.1")
		}
		h.waitPlan("")

		// The earlier tenderctl would put back the text from before the upgrade.
		h.Tenderctl(t, "", "config", "set", "--wait=false", "cache.syncPeriod=7h").OK(t)
		h.wantRefused("config.previous.yaml", "kubectl patch")
		h.kubectl("patch configmap tender-config -p", `{"data":{"config.previous.yaml":null}}`)
		h.goBack().OK(t)
		wantContains(t, h.configText(), "syncPeriod: 7h", "verbosity: 1 # Until the audit is over.")
	})
}
