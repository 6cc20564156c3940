package flux_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/harness"
)

const shopChart = "testdata/shop"

// shop is a release of shopChart on one edge, in a namespace of the same name.
type shop struct {
	*site
	*harness.Workloads
	t       *testing.T
	release string
}

func (s *site) shop(t *testing.T, release string) *shop {
	return &shop{site: s, Workloads: s.RunWorkloads(t, release), t: t, release: release}
}

// sync runs `tenderctl sync --wait` with flags that have no spaces in them.
func (s *shop) sync(flags string, more ...string) harness.Output {
	s.t.Helper()
	return s.fleet.Hub.TenderctlWith(s.t, harness.HelmEnv(s.t), "", slices.Concat([]string{
		"sync", s.release, "-n", s.fleet.Fleet, "--cluster", s.name, "--target-namespace", s.release, "--wait", "--timeout", harness.Patience.String(),
	}, strings.Fields(flags), more)...)
}

// helm runs the real helm against the edge.
func (s *shop) helm(args string) harness.Output {
	s.t.Helper()
	return harness.Run(s.t, harness.HelmEnv(s.t), "", harness.Tool(s.t, "helm", "helm"),
		append(strings.Fields(args), "--kubeconfig", s.Kubeconfig, "--namespace", s.release)...)
}

func (s *shop) get(object, jsonPath string) string {
	s.t.Helper()
	return s.Kubectl(s.t, "", "get", "-n", s.release, object, "--ignore-not-found", "-o", "jsonpath="+jsonPath).OK(s.t)
}

// state is what is compared with Helm's own result.
func (s *shop) state() string {
	s.t.Helper()
	return fmt.Sprintln(s.Jobs(), s.get("deployment/till", "{.spec.replicas} {.spec.template.spec.containers}"), s.get("configmap/till", "{.data}"),
		s.get("secret/till", "{.data.database}"), s.get("configmap/extra", "{.metadata.name}"))
}

func (s *shop) uids() string {
	s.t.Helper()
	return s.get("deployment/till", "{.metadata.uid}") + s.get("configmap/till", "{.metadata.uid}") + s.get("secret/till", "{.metadata.uid}")
}

func (s *shop) helmRelease() *unstructured.Unstructured {
	return object(flux.HelmAPI, "HelmRelease", flux.Namespace, fleetv1.HelmReleaseName(s.release, s.release))
}

// mustLeaveNothingInFlux fails unless Flux's namespace comes to have nothing with the release's name in its own.
func (s *shop) mustLeaveNothingInFlux() {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		all := s.Kubectl(s.t, "", "get", "-n", flux.Namespace, "helmrelease,ocirepository,secret", "-o", "name").OK(s.t)
		if strings.Contains(all, s.release) {
			return fmt.Errorf("something of %s is left:\n%s", s.release, all)
		}
		return nil
	})
}

func TestAChartDoesWhatHelmDoesFromItsInstallToItsRemoval(t *testing.T) {
	f := steadyFleet(t)
	ours, judge := f.north.shop(t, "judged"), f.south.shop(t, "judged")
	compare := func(step string) {
		t.Helper()
		if got, want := ours.state(), judge.state(); got != want {
			t.Fatalf("after %s, Tender has\n%sand Helm has\n%s", step, got, want)
		}
	}
	ours.sync("--set debug=true,extra=true,config.colour=null --chart " + shopChart).OK(t)
	judge.helm("install judged --create-namespace --wait --set debug=true,extra=true,config.colour=null " + shopChart).OK(t)
	compare("the install")
	generated := ours.get("secret/till", "{.data.generated}")

	ours.sync("--set tag=2,config.colour=null,config.size=L").OK(t)
	judge.helm("upgrade judged --wait --set tag=2,config.colour=null,config.size=L " + shopChart).OK(t)
	compare("an upgrade")

	failed := ours.sync("--reuse-values --set tag=3,migrate=" + harness.Unhealthy)
	judge.helm("upgrade judged --wait --reuse-values --set tag=3,migrate=" + harness.Unhealthy + " " + shopChart)
	if failed.Code != 1 {
		t.Errorf("the failed migration gives %+v", failed)
	}
	ours.waitState(t, "judged", fleetv1.ReleaseFailed, "Helm upgrade failed", "pre-upgrade hooks failed")
	if image := ours.get("deployment/till", "{..image}"); !strings.HasSuffix(image, ":2") {
		t.Errorf("after the failed migration, the image is %s", image)
	}

	f.tenderctl(t, "", "rollout", "undo", "judged", "--wait").OK(t)
	if got := ours.get("secret/till", "{.data.generated}"); got != generated || got == "" {
		t.Errorf("the generated password went from %q to %q", generated, got)
	}
	if history := f.tenderctl(t, "", "rollout", "history", "judged").OK(t); strings.Count(history, "shop 1.0.0") != 4 {
		t.Errorf("each revision must name the chart:\n%s", history)
	}

	f.unsync(t, "judged")
	ours.waitState(t, "judged", "")
	if jobs := ours.Jobs(); ours.uids() != "" || jobs[len(jobs)-1] != "export export:2" {
		t.Errorf("when the removal was confirmed, the cluster had %s", ours.state())
	}
	for _, kept := range []string{"namespace/judged", "pvc/receipts", "configmap/marked", "crd/tills.shop.example.com", "crd/drawers.judged.example.com"} {
		if got := ours.get(kept, "{.metadata.deletionTimestamp}{.kind}"); got == "" || strings.Contains(got, ":") {
			t.Errorf("%s has not outlasted the uninstall: %q", kept, got)
		}
	}
	ours.mustLeaveNothingInFlux()
}

func TestAChartGetsEachClustersValuesAndSecretsAsTheyAreWritten(t *testing.T) {
	f := steadyFleet(t)
	s := f.north.shop(t, "valued")
	f.Hub.MergePatch(t, s.cluster(), `{"spec": {"values": {"shopID": "0042", "shopTitle": "Shop #42: yes", "shopTills": "3"}}}`)
	setPassword := func(password string) {
		f.Hub.Kubectl(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "stringData": {"password": %q, "values.yaml": "greeting: from a file"},
			"metadata": {"name": "valued-north", "labels": {"tenderfleet.io/syncable": "true"}}}`, password), "apply", "-n", f.Fleet, "-f", "-").OK(t)
	}
	waitPassword := func(want string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if got := s.Kubectl(t, "", "get", "-n", "valued", "secret/till", "-o", "go-template={{.data.database | base64decode}}").OK(t); got != want {
				return fmt.Errorf("the password is %q, want %q", got, want)
			}
			return nil
		})
	}
	setPassword(`'a,b={c}\'`)
	s.sync("--strict --repair-interval 10s --set config.id=${cluster.values.shopID},config.title=${cluster.values.shopTitle},config.colour=null " +
		"--set replicas=${cluster.values.shopTills|json},database.password=overridden " +
		"--values-from valued-${cluster.name} --values-from database.password=valued-${cluster.name}/password --chart " + shopChart).OK(t)
	waitPassword(`'a,b={c}\'`)
	want := "3 from a file id: \"0042\"\ntitle: 'Shop #42: yes'"
	if got := s.get("deployment/till", "{.spec.replicas} ") + s.get("configmap/till", `{.data.greeting} {.data.till\.yaml}`); got != want {
		t.Errorf("the cluster has %q, want %q", got, want)
	}
	setPassword("0042")
	waitPassword("0042")
	s.waitState(t, "valued", fleetv1.ReleaseApplied)

	t.Log("While the release is held, Helm goes on repairing it.")
	f.tenderctl(t, "", "sync", "valued", "--paused").OK(t)
	s.waitState(t, "valued", fleetv1.ReleaseHeld)
	s.catchUp(t, "valued")
	s.Kubectl(t, "", "delete", "-n", "valued", "secret/till").OK(t)
	harness.Eventually(t, func() error {
		releases := s.delivery(t).Releases
		drift := releases[slices.IndexFunc(releases, func(r fleetv1.ReleaseStatus) bool { return r.Name == "valued" })].LastDrift
		if drift == nil || !slices.Equal(drift.Objects, []string{"Secret/valued/till"}) {
			return fmt.Errorf("the last drift is %+v", drift)
		}
		return nil
	})
	waitPassword("0042")

	t.Log("Orphaning uninstalls nothing.")
	uids := s.uids()
	f.Hub.Kubectl(t, "", "delete", "-n", f.Fleet, "tso/valued").OK(t)
	s.waitGone(t, kustomization(flux.ReleasePrefix+"valued"))
	s.Kubectl(t, "", "wait", "-n", flux.Namespace, "helmrelease/"+s.helmRelease().GetName(), "--for=jsonpath={.spec.suspend}=true",
		"--timeout", harness.Patience.String()).OK(t)
	harness.Eventually(t, func() error {
		if orphaned := s.delivery(t).OrphanedCharts; slices.Contains(orphaned, s.helmRelease().GetName()) {
			return fmt.Errorf("the hub has not heard that %s are suspended", orphaned)
		}
		return nil
	})
	s.waitGone(t, kustomization(flux.RetiredName))
	harness.Must(t, s.Delete(t.Context(), s.helmRelease()))
	s.waitGone(t, s.helmRelease())
	if status := s.helm("status valued").OK(t); s.uids() != uids || !strings.Contains(status, "deployed") {
		t.Errorf("the orphaned release is not left to helm: %s%s", status, s.state())
	}
}

func TestARenderedReleaseIsHandedToHelmAndBackWithTheSameObjects(t *testing.T) {
	f := steadyFleet(t)
	s := f.south.shop(t, "handed")
	s.sync("--render --create-namespace --set repeatable=true,debug=true,extra=true --chart " + shopChart).OK(t)
	uids, jobs := s.uids(), len(s.Jobs())

	s.sync("--render=false --set repeatable=true,tag=2 --chart " + shopChart).OK(t)
	if got := s.Jobs()[jobs:]; !slices.Equal(got, []string{"backup backup:2", "migrate migrate:2"}) {
		t.Errorf("the handover is an upgrade, and it ran the hooks %q", got)
	}
	stale := s.get("deployment/till", "{.metadata.labels}{..env}") + s.get("configmap/extra", "{.metadata.name}")
	if s.uids() != uids || strings.Contains(stale, "DEBUG") || strings.Contains(stale, "extra") || strings.Contains(stale, "kustomize") {
		t.Errorf("after the handover, the UIDs went from %s to %s, and there is %s", uids, s.uids(), stale)
	}
	if s.get("crd/tills.shop.example.com", "{.kind}")+s.get("pvc/receipts", "{.metadata.deletionTimestamp}") != "CustomResourceDefinition" {
		t.Error("the handover has deleted a CRD or a claim")
	}

	f.tenderctl(t, "", "rollout", "undo", "handed", "--wait").OK(t)
	s.waitGone(t, s.helmRelease())
	if s.uids() != uids || slices.Contains(s.Jobs(), "export export:2") || !strings.Contains(s.state(), "DEBUG") {
		t.Errorf("after the way back, the UIDs went from %s to %s, and there is %s", uids, s.uids(), s.state())
	}

	t.Log("The history that Helm has kept does not spoil a second handover.")
	s.sync("--render=false --set repeatable=true,tag=3 --chart " + shopChart).OK(t)
	if state := s.state(); s.uids() != uids || strings.Contains(state, "DEBUG") || strings.Contains(state, "extra") {
		t.Errorf("after the second handover, the UIDs went from %s to %s, and there is %s", uids, s.uids(), state)
	}
	f.unsync(t, "handed")
	s.mustLeaveNothingInFlux()
}

func TestAReleaseThatHelmFailsToAdoptIsStillRemovedAfterARestart(t *testing.T) {
	f := ownFleet(t, world.hub)
	link := harness.StartLink(t, f.Config.Delivery.BindAddress)
	f.north.join(t, "--url", "https://"+link.Address)
	s := f.north.shop(t, "unadopted")
	s.sync("--render --create-namespace --set repeatable=true --chart " + shopChart).OK(t)
	// With a placeholder, only the cluster finds out that a template fails.
	s.sync("--wait=false --render=false --set config=${cluster.name},database=${cluster.name} --chart " + shopChart).OK(t)
	s.waitState(t, "unadopted", fleetv1.ReleaseFailed, "Helm upgrade failed")
	if s.uids() == "" {
		t.Error("the failure has deleted the objects")
	}

	t.Log("By the time that the cluster is back, only its status remembers the objects.")
	link.Cut()
	f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.ConnectedCondition, "False", fleetv1.DisconnectedReason)
	f.unsync(t, "unadopted")
	f.Kill()
	f.Start(t)
	link.Restore()
	s.waitState(t, "unadopted", "")
	if s.uids() != "" {
		t.Errorf("when the removal was confirmed, the cluster had %s", s.state())
	}
	s.mustLeaveNothingInFlux()
}

func TestAReleaseThatHelmInstalledIsAdopted(t *testing.T) {
	f := steadyFleet(t)
	s := f.south.shop(t, "adopted")
	s.helm("install adopted --create-namespace --wait --set debug=true " + shopChart).OK(t)
	uids, generated := s.uids(), s.get("secret/till", "{.data.generated}")
	s.sync("--set debug=true --chart " + shopChart).OK(t)
	s.sync("--reset-values").OK(t)
	if state := s.state(); s.uids() != uids || s.get("secret/till", "{.data.generated}") != generated ||
		strings.Contains(state, "DEBUG") || strings.Count(state, "seed seed") != 1 {
		t.Errorf("the UIDs went from %s to %s, and there is %s", uids, s.uids(), state)
	}

	t.Log("A failed uninstall is not confirmed.")
	s.sync("--health-timeout 30s --set export=" + harness.Unhealthy).OK(t)
	f.tenderctl(t, "", "unsync", "adopted").OK(t)
	harness.Eventually(t, func() error {
		if jobs := s.Jobs(); !slices.Contains(jobs, "export export:"+harness.Unhealthy) {
			return fmt.Errorf("the jobs are %q", jobs)
		}
		return nil
	})
	s.waitState(t, "adopted", fleetv1.ReleaseRemoving, "Helm uninstall failed")
	s.helm("uninstall adopted --no-hooks").OK(t)
	s.waitState(t, "adopted", "")
	s.mustLeaveNothingInFlux()
}

func TestAChartWhosePodsCrashDuringTheSoakHaltsItsRollout(t *testing.T) {
	f := steadyFleet(t)
	s := f.north.shop(t, "soaking")
	soak := func(duration string) {
		f.Hub.Kubectl(t, "{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutStrategy, metadata: {name: soaking}, "+
			"spec: {stages: [{name: all, upTo: 100%, soak: "+duration+"}]}}", "apply", "-n", f.Fleet, "-f", "-").OK(t)
	}
	soak("1h")
	s.sync("--wait=false --rollout-strategy soaking --chart " + shopChart).OK(t)
	s.waitState(t, "soaking", fleetv1.ReleaseApplied)
	s.Crash(true)
	harness.Eventually(t, func() error {
		if ready := s.get("deployment/till", "{.status.readyReplicas}"); ready != "" {
			return fmt.Errorf("%s pods are ready", ready)
		}
		return nil
	})
	soak("1s")
	f.Hub.WaitCondition(t, f.syncedObject("soaking"), fleetv1.RolledOutCondition, "False", string(fleetv1.RolloutHalted))
	s.waitState(t, "soaking", fleetv1.ReleaseFailed, "the Deployment till has 0 of 1 pods ready")

	s.Crash(false)
	harness.Eventually(t, func() error { // Left alone, Flux would look again in a minute.
		s.requestReconcile(t, kustomization(flux.ReleasePrefix+"soaking"))
		if releases := s.delivery(t).Releases; slices.ContainsFunc(releases, func(r fleetv1.ReleaseStatus) bool {
			return r.Name == "soaking" && r.State != fleetv1.ReleaseApplied
		}) {
			return fmt.Errorf("the releases are %+v", releases)
		}
		return nil
	})
	f.Hub.WaitCondition(t, f.syncedObject("soaking"), fleetv1.RolledOutCondition, "True", "")
	f.unsync(t, "soaking")
	s.mustLeaveNothingInFlux()
}
