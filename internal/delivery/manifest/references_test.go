package manifest_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestSubstitution(t *testing.T) {
	pairs := []string{"id=0042", "tills=3", "open=true", "empty=", "example.com/ring=a", "odd=a: \"b\"\n- ${cluster.name}"}
	for written, want := range map[string]string{
		`"${cluster.namespace}/${cluster.name}"`:              `"stores/store-1"`,
		`${cluster.values.id}`:                                `"0042"`,
		`${cluster.labels.example.com/ring}`:                  `"a"`,
		`${cluster.values.odd}`:                               `"a: \"b\"\n- ${cluster.name}"`,
		`"${cluster.values.absent:-x y}"`:                     `"x y"`,
		`"${cluster.values.empty:-x}${cluster.values.empty}"`: `"x"`,
		`"${cluster.values.absent:-}"`:                        `""`,
		`"${cluster.values.tills|json}"`:                      `3`,
		`"${cluster.values.open|json}"`:                       `true`,
		`"${cluster.values.absent:-2|json}"`:                  `2`,
		`"${cluster.values.absent|json:-2}"`:                  `2`,
		`{"${cluster.name}.conf": "\"${cluster.name}\\"}`:     `{"store-1.conf":"\"store-1\\"}`,

		`"${cluster.values.absent}"`:         "held: the Cluster has no absent in spec.values",
		`"${cluster.labels.absent}"`:         "held: the Cluster has no absent in metadata.labels",
		`"${cluster.values.id|json}"`:        `held: ${cluster.values.id|json} needs a number or a boolean, and the Cluster's value is neither`,
		`{"${cluster.name}": 1, store-1: 2}`: "held: spec.manifests, document 1, line 5: with this cluster's values, two keys",
		`{"${cluster.name}": 1, store-1: 1}`: `{"store-1":1}`,
	} {
		release := fixture.Render(fixture.Parse(header+"x: "+written+"\n", build.Substituting), pairs...)
		if why, held := strings.CutPrefix(want, "held: "); held {
			if !strings.HasPrefix(release.Hold.Message, why) {
				t.Errorf("%s: held for %q, want %s", written, release.Hold.Message, why)
			}
		} else if got := texts(release.Objects); len(got) != 1 || !strings.HasSuffix(got[0], `"x":`+want+"}") {
			t.Errorf("%s became %s (%s), want %s", written, got, release.Hold.Message, want)
		}
	}
}

func TestNothingIsSubstitutedUnlessAsked(t *testing.T) {
	if got := texts(fixture.Render(fixture.Parse(build.ConfigMaps("${cluster.name}", "a"))).Objects); !strings.Contains(got[0], "${cluster.name}") {
		t.Error(got)
	}
}

func TestAValueCannotForgeAnObjectsIdentity(t *testing.T) {
	for manifests, want := range map[string]string{
		build.ConfigMaps("v", "${cluster.values.name}", "tender-pull"):                                       "ConfigMap default/tender-pull is defined twice",
		`{apiVersion: v1, kind: Secret, metadata: {name: "${cluster.values.name}", namespace: flux-system}}`: "is how Tender reaches the cluster",
	} {
		if held := fixture.Render(fixture.Parse(manifests, build.Substituting), "name=tender-pull").Hold.Message; !strings.Contains(held, want) {
			t.Errorf("held for %q, want %s", held, want)
		}
	}
}

func TestOnlyASyncableSecretIsCopied(t *testing.T) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "pay-store-1", Annotations: map[string]string{"hub": "only"}},
		Data:       map[string][]byte{"key": []byte("s3cret"), "blank": nil},
	}
	in := plan.Input{
		Cluster: build.Cluster("stores", "store-1"), Sources: []*render.Source{fixture.Parse("", build.Copying("pay-${cluster.name}", "pay"))},
		Secrets: func(name string) *corev1.Secret { return map[string]*corev1.Secret{secret.Name: secret}[name] },
	}
	if held := plan.Goals(in)[0].Hold.Message; !strings.Contains(held, "no Secret stores/pay-store-1 with the label "+fleetv1.SyncableLabel) {
		t.Errorf("held for %q", held)
	}
	secret.Labels = map[string]string{fleetv1.SyncableLabel: "true"}
	const want = `{"apiVersion":"v1","data":{"blank":"","key":"czNjcmV0"},"kind":"Secret","metadata":{"name":"pay","namespace":"default"},"type":"Opaque"}`
	if got := texts(plan.Goals(in)[0].Objects); len(got) != 1 || got[0] != want {
		t.Errorf("got %s", got)
	}
	in.WithholdSecrets = true
	if release := plan.Goals(in)[0]; !strings.Contains(release.Hold.Message, "allowSecrets") || artifact.NewBuilder().Release(&release.Content) != nil {
		t.Errorf("for a registry, got %+v", release)
	}
}

func FuzzSubstitution(f *testing.F) {
	f.Add("a: ", "\"}\n---\nkind: Secret", `\`)
	f.Add("${", "\u0085\u2028", "${cluster.values.v|json}")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		text, _ := json.Marshal(before + "${cluster.values.v}" + after)
		source := fixture.Parse(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"k":`+string(text)+"}}", build.Substituting)
		release := fixture.Render(source, "v="+value)
		if release.Hold.Message != "" {
			return
		}
		var got corev1.ConfigMap
		if err := yaml.UnmarshalStrict(release.Objects[0].JSON, &got); err != nil || len(got.Data) != 1 || got.Name != "a" {
			t.Fatalf("a value added structure: %s: %v", release.Objects[0].JSON, err)
		}
		plain := !strings.Contains(before+after, "cluster.") && utf8.ValidString(before) && utf8.ValidString(value) && utf8.ValidString(after)
		if plain && got.Data["k"] != before+value+after {
			t.Fatalf("got %q", got.Data["k"])
		}
	})
}
