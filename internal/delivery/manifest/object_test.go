package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func inputFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "manifests", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// delivered returns the last object of a release as it comes out of the build on a cluster.
func delivered(t *testing.T, release plan.Goal) fields {
	t.Helper()
	if release.Hold.Message != "" {
		t.Errorf("the release is held: %s", release.Hold.Message)
		return nil
	}
	objects, err := buildArtifact(artifact.NewBuilder().Release(&release.Content))
	if err != nil || len(objects) == 0 {
		t.Fatalf("the build gave %d objects: %v", len(objects), err)
	}
	return objects[len(objects)-1]
}

func checkDelivered(t *testing.T, wantByManifests map[string]string) {
	t.Helper()
	for manifests, wantText := range wantByManifests {
		var want fields
		if err := yaml.Unmarshal([]byte(wantText), &want); err != nil {
			t.Fatal(err)
		}
		got := delivered(t, fixture.Render(fixture.Parse(manifests, build.Substituting), "uid=uid", "note=note"))
		delete(got, "apiVersion")
		delete(got, "kind")
		unstructured.RemoveNestedField(got, "metadata", "namespace")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s\n(-want +got):\n%s", manifests, diff)
		}
	}
}

func TestALabelOrAnnotationWithNoValueIsEmpty(t *testing.T) {
	const null, empty = `{metadata: {labels: {a: }, annotations: {b: ~}}}`, `{metadata: {labels: {a: ""}, annotations: {b: ""}}}`
	workload := func(apiVersion, kind, rest string) string {
		return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a}, " + rest + "}"
	}
	checkDelivered(t, map[string]string{
		inputFile(t, "null-annotation/null-annotation.yaml"): `{data: {a: b},
			metadata: {name: null-annotation, annotations: {owner: shop, note: ""}, labels: {tier: a, flag: ""}}}`,
		header + "  annotations:\n    a: \"null\"\n    ${cluster.values.note}: null\n": `{metadata: {name: a, annotations: {a: "null", note: ""}}}`,

		workload("apps/v1", "Deployment", "spec: {template: "+null+"}"): "{metadata: {name: a}, spec: {template: " + empty + "}}",
		workload("v1", "PodTemplate", "template: "+null):                "{metadata: {name: a}, template: " + empty + "}",
		workload("batch/v1", "CronJob", "spec: {jobTemplate: {spec: {template: "+null+"}}}"): "{metadata: {name: a}, " +
			"spec: {jobTemplate: {spec: {template: " + empty + "}}}}",
		// The API server drops such a null from a custom resource, so filling it in would restart the pods of a release that works.
		workload("example.com/v1", "Rollout", "spec: {template: "+null+"}"): "{metadata: {name: a}, spec: {template: " + null + "}}",
	})
}

func TestAnExportedObjectLosesWhatBelongsToItsCluster(t *testing.T) {
	checkDelivered(t, map[string]string{
		inputFile(t, "exported/exported.yaml"):      `{metadata: {name: exported}, data: {a: b}}`,
		inputFile(t, "exported/exported-rv.yaml"):   `{metadata: {name: exported-rv}, data: {a: b}}`,
		inputFile(t, "exported/managedfields.yaml"): `{metadata: {name: managedfields}, data: {a: b}}`,
		header + "  resourceVersion: 7\n":           `{metadata: {name: a}}`,
		header + "  ${cluster.values.uid}: x\n":     `{metadata: {name: a}}`,
		`{kind: List, metadata: {resourceVersion: ""}, items: [{apiVersion: apps/v1, kind: Deployment, status: {replicas: 1}, spec: {paused: true},
			metadata: {name: a, uid: x, generation: 3, selfLink: /x, deletionTimestamp: "2024-01-02T03:04:05Z", ownerReferences: [{uid: z}],
			annotations: {team: pos, deployment.kubernetes.io/revision: "3", kubectl.kubernetes.io/last-applied-configuration: "{}"}}}]}`: `
{metadata: {name: a, annotations: {team: pos}}, spec: {paused: true}}`,
	})
}

func TestAKeyMayBeRepeatedWithTheSameValue(t *testing.T) {
	checkDelivered(t, map[string]string{
		inputFile(t, "duplicate-label/dupkey.yaml"):          `{metadata: {name: dupkey, labels: {app.kubernetes.io/name: till, team: pos}}}`,
		header + "data: {a: b, 'a': \"b\"}\ndata: {a: b}\n":  `{metadata: {name: a}, data: {a: b}}`,
		"apiVersion: v1\n" + header + "  name: a\nx: [a, a]": `{metadata: {name: a}, x: [a, a]}`,
	})
	for _, second := range []string{"a: c", `a: "1"`, "a:", "a: [1]"} {
		err := fixture.Parse(header + "data:\n  a: 1\n  " + second + "\n").Err
		if want := `line 7: the key "a" is defined twice, with different values`; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", second, err, want)
		}
	}
}

func TestAnObjectThatIsMarkedToBeKeptStays(t *testing.T) {
	const fluxPrune = "kustomize.toolkit.fluxcd.io/prune"
	marked := func(kind, marks string) string {
		return "{apiVersion: v1, kind: " + kind + ", metadata: {name: a, " + marks + "}}"
	}
	annotated := func(annotations string) string { return marked("ConfigMap", "annotations: {"+annotations+"}") }
	for manifests, want := range map[string]bool{
		inputFile(t, "keep/helm.yaml"):                                                true,
		inputFile(t, "keep/tender-and-flux.yaml"):                                     true,
		annotated(`tenderfleet.io/prune: "False"`):                                    true,
		annotated(`tenderfleet.io/prune: disabled`):                                   true,
		annotated(`tenderfleet.io/prune: "${cluster.values.no}"`):                     true,
		annotated(`helm.sh/resource-policy: " Keep "`):                                true,
		annotated(`helm.sh/resource-policy: "${cluster.values.keep}"`):                true,
		annotated(`"${cluster.values.helm}": keep`):                                   true,
		annotated(`helm.sh/resource-policy: keep, tenderfleet.io/prune: "true"`):      true,
		annotated(`helm.sh/resource-policy: keep, ` + fluxPrune + `: enabled`):        true,
		annotated(fluxPrune + `: Disabled`):                                           true,
		marked("ConfigMap", "labels: {"+fluxPrune+": disabled}"):                      true,
		marked("Namespace", `annotations: {tenderfleet.io/prune: "${cluster.name}"}`): true,

		marked("Namespace", `annotations: {tenderfleet.io/prune: "${cluster.values.yes}"}`): false,
		annotated(`tenderfleet.io/prune: "True"`):                                           false,
		annotated(`tenderfleet.io/prune: "${cluster.values.yes}"`):                          false,
		annotated(`helm.sh/resource-policy: delete`):                                        false,
		annotated(fluxPrune + `: enabled`):                                                  false,
	} {
		release := fixture.Render(fixture.Parse(manifests, build.Substituting), "yes=true", "no=false", "keep=keep", "helm=helm.sh/resource-policy")
		built := unstructured.Unstructured{Object: delivered(t, release)}
		fluxKeepsIt := ssautils.AnyInMetadata(&built, map[string]string{fluxPrune: "disabled"})
		if stays := release.Objects[len(release.Objects)-1].Stays(); stays != want || fluxKeepsIt != want {
			t.Errorf("%s: Stays is %t and Flux keeps it: %t, want %t", manifests, stays, fluxKeepsIt, want)
		}
	}
}

// A changed digest makes every cluster pull and apply the release again. These digests were computed by commit f93e284.
func TestManifestsThatWorkedKeepTheirDigest(t *testing.T) {
	var text string
	for _, manifests := range []string{
		inputFile(t, "local-config/before.yaml"),
		header + "  annotations: {config.kubernetes.io/local-config: \"false\", kustomize.config.k8s.io/needs-hash: \"true\"}\n",
		header + "  creationTimestamp: null\n  resourceVersion: \"\"\n  annotations:\n  labels: {}\nstatus: {}\n",
		header + "  annotations: {kubectl.kubernetes.io/last-applied-configuration: \"{}\"}\ndata: {a: \"\\ufeff<<\", b: }\n",
		header + "  labels: {kustomize.toolkit.fluxcd.io/prune: Disabled}\n",
		header + "  annotations: {kustomize.toolkit.fluxcd.io/prune: Disabled, helm.sh/resource-policy: keep}\n",
		header + "  annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled, tenderfleet.io/prune: \"True\"}\n",
		header + "data: {\"${cluster.name}\": \"${cluster.name}\", z: \"${cluster.values.count:-1|json}\"}\n",
		"{apiVersion: v1, kind: Namespace, metadata: {name: a, creationTimestamp: null}, spec: {}, status: {}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a, annotations: {helm.sh/resource-policy: keep}}}",
		header + "---\n{apiVersion: v1, kind: ConfigMapList, metadata: {name: a}, items: []}",
	} {
		release := fixture.Render(fixture.Parse(manifests, build.Substituting))
		if release.Hold.Message != "" {
			t.Fatalf("%s: %s", manifests, release.Hold.Message)
		}
		text += artifact.NewBuilder().DigestOf(&release.Content) + "\n"
	}
	fixture.Golden(t, "digests.golden", text)
}
