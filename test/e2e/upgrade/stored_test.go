package upgrade_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/config/probation"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// stagedStrategy gives a revision to the Cluster named canary, and to the Cluster named shop after an approval.
const stagedStrategy = `
apiVersion: tenderfleet.io/v1alpha1
kind: RolloutStrategy
metadata: {name: staged, namespace: stores}
spec:
  stages:
    - {name: canary, clusterSelector: {matchLabels: {ring: canary}}}
    - {name: shops, upTo: 100%, approval: true}
  maxFailed: 1
  freezes: [{from: "2020-11-25", until: "2020-12-01"}]
`

const memoryPatch = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: tender},
  spec: {template: {spec: {containers: [{name: manager, resources: {limits: {memory: 2Gi}}}]}}}}`

// joinTwoClusters registers the Clusters that stagedStrategy tells apart.
func (h *hub) joinTwoClusters() (canary, shop *harness.PollingCluster) {
	h.t.Helper()
	h.Kubectl(h.t, "", "create", "namespace", fleetNamespace).OK(h.t)
	h.MustCreate(h.t, build.Cluster(fleetNamespace, "canary", "ring=canary"), build.Cluster(fleetNamespace, "shop"))
	return h.JoinPolling(h.t, fleetNamespace, "canary"), h.JoinPolling(h.t, fleetNamespace, "shop")
}

// stageSecondRevision delivers the text NAME-1 to every cluster, and then leaves NAME-2 awaiting approval.
func (h *hub) stageSecondRevision(name string) {
	h.t.Helper()
	so := build.SyncedObject(fleetNamespace, name, build.ConfigMaps(name+"-1", name))
	h.MustCreate(h.t, so)
	h.WaitCondition(h.t, so, fleetv1.AppliedCondition, metav1.ConditionTrue, "", "2 of 2")
	h.MergePatch(h.t, so, fmt.Sprintf(`{"spec": {"rolloutStrategy": "staged", "manifests": %q}}`, build.ConfigMaps(name+"-2", name)))
	h.WaitCondition(h.t, so, fleetv1.RolledOutCondition, metav1.ConditionFalse, string(fleetv1.RolloutAwaitingApproval))
	// The baseline does not write the reports that it has accepted before it stops.
	harness.Eventually(h.t, func() error {
		for cluster, running := range map[string]int32{"canary": 2, "shop": 1} {
			object := build.Cluster(fleetNamespace, cluster)
			harness.Must(h.t, h.Get(h.t.Context(), client.ObjectKeyFromObject(object), object))
			if release := view.ReleaseOf(object, name); release.Running != running {
				return fmt.Errorf("the status of %s has %+v", cluster, release)
			}
		}
		return nil
	})
}

func waitHas(t *testing.T, cluster *harness.PollingCluster, texts ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if i := slices.IndexFunc(texts, func(text string) bool { return !cluster.Has(text) }); i >= 0 {
			return fmt.Errorf("the cluster does not have %s", texts[i])
		}
		return nil
	})
}

// The formats here are those that the first release did not have.
func TestWhatTheBaselineStoredOpensWhole(t *testing.T) {
	t.Parallel()
	h := install(t, harness.Baseline, userConfig+"reload: {probation: 1h}\n",
		"--replicas=2", "--patch", harness.WriteFile(t, t.TempDir(), "memory.yaml", []byte(memoryPatch)))
	h.startEarlierManager()
	canary, shop := h.joinTwoClusters()
	h.Kubectl(t, stagedStrategy, "apply", "-f", "-").OK(t)
	archived := build.SyncedObject(fleetNamespace, "archived", fleetv1.ManifestsInArchive)
	archived.Spec.Archive = build.Gzip(build.ConfigMaps("archived-1", "archived"))
	h.MustCreate(t, archived)
	h.WaitCondition(t, archived, fleetv1.AppliedCondition, metav1.ConditionTrue, "", "2 of 2")
	h.stageSecondRevision("waiting")
	h.stageSecondRevision("aborted")
	h.earlierTenderctl("", "rollout", "abort", "-n", fleetNamespace, "aborted").OK(t)
	waitHas(t, canary, "waiting-2", "aborted-1")

	h.earlierTenderctl("", "config", "set", "--wait=false", "delivery.pollInterval=2s").OK(t)
	h.mountConfig()
	trial, revisions := h.waitProbation(), h.configRevisions(h.earlierTenderctl("", "config", "history", "-o", "json"))
	stored := h.storedRollouts()

	// The configuration stays as it is at first, as in an upgrade from Git, so the probation has to go on.
	h.upgradeObjects()
	h.manager.Stop()
	h.manager.Program = ""
	h.manager.Start(t)
	h.Tenderctl(t, build.ConfigMaps("added-1", "added"), "sync", "added", "-n", fleetNamespace, "-f", "-", "--all",
		"--wait", "--timeout", harness.Patience.String()).OK(t)

	if diff := cmp.Diff(stored, h.storedRollouts()); diff != "" {
		t.Errorf("the upgrade changed what was stored (-before +after):\n%s", diff)
	}
	waitHas(t, canary, "archived-1", "waiting-2", "aborted-1")
	waitHas(t, shop, "archived-1", "waiting-1", "aborted-1")
	continued := h.waitProbation()
	if continued.File != trial.File || continued.Settings != trial.Settings || continued.Deadline.Before(trial.Deadline) {
		t.Errorf("the probation was %+v, and is %+v", trial, continued)
	}
	wantContains(t, continued.Before, "pollInterval: 1s", "verbosity: 1")
	after := h.configRevisions(h.Tenderctl(t, "", "config", "history", "-o", "json"))
	if diff := cmp.Diff(revisions, after[:min(len(revisions), len(after))]); diff != "" {
		t.Errorf("the configuration's history changed (-before +after):\n%s", diff)
	}
	wantContains(t, h.Tenderctl(t, "", "upgrade", "plan").OK(t), "keep    --replicas 2", "keep    --patch memory.yaml")
	wantContains(t, h.deployment("{.spec.replicas} {..limits.memory}"), "2 2Gi")

	// The rollout goes on from where it was, and the stored revisions can be delivered again.
	h.Tenderctl(t, "", "rollout", "approve", "-n", fleetNamespace, "waiting").OK(t)
	waitHas(t, shop, "waiting-2")
	h.WaitCondition(t, syncedObject("waiting"), fleetv1.RolledOutCondition, metav1.ConditionTrue, "")
	h.Tenderctl(t, "", "rollout", "undo", "-n", fleetNamespace, "waiting").OK(t)
	waitHas(t, shop, "waiting-1")
}

// storedRollouts returns the strategy, the revisions, the SyncedObjects and their rollouts, as the API server gives them.
func (h *hub) storedRollouts() map[string]string {
	h.t.Helper()
	// A revision may get the hashes of its Secrets, which raises its generation.
	const content = "{.metadata.uid} {.metadata.labels} {.spec} "
	const identity = "{.metadata.generation} " + content
	const rollout = "{.status.rollout['revision','hash','stable','strategy','phase','stage']} " +
		"{.status.rollout.handled} {.status.rollout.stages[*]['name','startedAt','passedAt']}"
	get := func(args ...string) string {
		return h.Kubectl(h.t, "", append([]string{"get", "-n", fleetNamespace}, args...)...).OK(h.t)
	}
	stored := map[string]string{"strategy": get("trs/staged", "-o", "jsonpath="+identity)}
	for _, name := range []string{"archived", "waiting", "aborted"} {
		maps.Copy(stored, map[string]string{
			name: get("tso/"+name, "-o", "jsonpath="+identity+rollout),
			"revisions of " + name: get("tsr", "-l", "tenderfleet.io/synced-object="+name,
				"-o", "jsonpath={range .items[*]}"+content+"{end}"),
		})
	}
	return stored
}

// waitProbation returns the stored probation, once an edit is on probation and the history says so.
func (h *hub) waitProbation() (record probation.Record) {
	h.t.Helper()
	harness.Eventually(h.t, func() error {
		var stored, recorded corev1.ConfigMap
		for name, into := range map[string]*corev1.ConfigMap{probation.ConfigMap: &stored, history.ConfigMap: &recorded} {
			if err := h.Get(h.t.Context(), client.ObjectKey{Namespace: manifests.Namespace, Name: name}, into); err != nil {
				return err
			}
		}
		record = probation.Read(&stored)
		revisions, _ := history.Of(&recorded).Revisions()
		isRecorded := slices.ContainsFunc(revisions, func(revision history.Revision) bool { return revision.File == record.File })
		if record.Verdict != configstatus.Pending || !isRecorded {
			return fmt.Errorf("the verdict is %q, and the history has %d revisions", record.Verdict, len(revisions))
		}
		return nil
	})
	return record
}

// configRevisions decodes the output of `tenderctl config history -o json`.
func (h *hub) configRevisions(out harness.Output) []history.Revision {
	h.t.Helper()
	var printed struct{ Revisions []history.Revision }
	harness.Must(h.t, json.Unmarshal([]byte(out.OK(h.t)), &printed))
	if len(printed.Revisions) < 2 {
		h.t.Fatalf("the history has the revisions %+v", printed.Revisions)
	}
	return printed.Revisions
}

// deployment returns fields of the manager's Deployment.
func (h *hub) deployment(jsonpath string) string {
	h.t.Helper()
	return h.Kubectl(h.t, "", "get", "deployment", "-n", manifests.Namespace, manifests.Deployment, "-o", "jsonpath="+jsonpath).OK(h.t)
}
