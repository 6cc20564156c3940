package manifest_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

var namesALine = regexp.MustCompile(`spec\.manifests, document \d+, line \d+: `)

// checkArrivesOrIsRefused checks that a release comes out of a real kustomize build as the wanted objects, or else that
// the hub refused it with a line, and had to. It reports whether the release was refused.
func checkArrivesOrIsRefused(t *testing.T, release plan.Goal, want []fields) (refused bool) {
	t.Helper()
	if release.Hold.Message == "" {
		got, err := buildArtifact(artifact.NewBuilder().Release(&release.Content))
		if diff := cmp.Diff(asApplied(want), asApplied(got)); err != nil || diff != "" {
			t.Errorf("the hub accepted this, and it did not arrive:\n%.1500s%.300v\n%.1000s", asManifests(want), err, diff)
		}
		return false
	}
	if !namesALine.MatchString(release.Hold.Message) {
		t.Errorf("the refusal names no line: %.300s", release.Hold.Message)
	}
	// kustomize drops a function's input only if it is alone, and the hub refuses it in any company.
	if strings.Contains(release.Hold.Message, "kustomize function") && len(want) > 1 {
		return true
	}
	arrives := func(objects []fields) bool {
		got, err := buildUnchecked(objects)
		return err == nil && cmp.Equal(asApplied(objects), asApplied(got))
	}
	if arrives(want) && arrives(slices.Concat(want, []fields{sample("Till", fields{"name": "next"}, nil)})) {
		t.Errorf("the hub refused what would have arrived:\n%.1500s%.300s", asManifests(want), release.Hold.Message)
	}
	return true
}

func sample(kind string, metadata, rest fields) fields {
	object := fields{"apiVersion": "example.com/v1", "kind": kind, "metadata": metadata}
	for key, value := range rest {
		object[key] = value
	}
	return object
}

// annotationsOfKustomize has every annotation that kustomize's source names.
func annotationsOfKustomize() []string {
	return slices.Concat(resource.BuildAnnotations, []string{
		"config.kubernetes.io/local-config", "config.kubernetes.io/origin", "alpha.config.kubernetes.io/transformations",
		"config.kubernetes.io/function", "config.k8s.io/function", "config.kubernetes.io/container", "config.kubernetes.io/formatting",
		"config.kubernetes.io/merge-source", "config.kubernetes.io/depends-on", "internal.config.kubernetes.io/other",
		"kustomize.config.k8s.io/needs-hash", "kustomize.config.k8s.io/behavior", "kustomize.config.k8s.io/id",
	})
}

func TestEachAnnotationOfKustomizeArrivesOrIsRefused(t *testing.T) {
	for _, key := range annotationsOfKustomize() {
		for _, value := range []any{"true", "false", "False", "enabled", "merge", "", nil} {
			objects := []fields{sample("Till", fields{"name": "a", "annotations": fields{key: value}}, nil)}
			checkArrivesOrIsRefused(t, fixture.Render(fixture.Parse(asManifests(objects))), objects)
		}
	}
}

// objectGenerator makes objects out of the parts that YAML libraries and kustomize treat specially.
type objectGenerator struct {
	*rand.Rand
	// values are the Cluster's, as key=value. They are nil unless some strings are to be written as references.
	values []string
}

func oneOf[T any](g *objectGenerator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *objectGenerator) text() string {
	switch g.IntN(60) {
	case 0:
		return "a" + oneOf(g, "\x7f", "\u0080", "\u0085", "\u009f", "\ufeff", "\ufffe", "\uffff") + "b"
	case 1:
		return strings.Repeat(oneOf(g, "k", "店", "k "), oneOf(g, 130, 500, 1022, 1023))
	case 2:
		return strings.Repeat("<", oneOf(g, 2, 170, 171))
	case 3:
		return g.text() + "\n" + g.text() + oneOf(g, "\u2028", "\u2029", "\n", " ", "\t")
	case 4:
		return oneOf(g, "\ufeff", "\n", " ", "\t") + g.text() + "\n" + g.text()
	}
	var text string
	for range oneOf(g, 1, 1, 1, 2, 3, 5) {
		text += oneOf(g, "a", "name", "", " ", "  ", "\t", "\n", "\n", "\r", "\x00", "\x1b", "\u00a0", "\u2028", "\u2029", "\ufffd", "é", "🛒",
			"null", "~", "true", "yes", "N", "0042", "0o14", "0x1F", "0b1", "1_000", "1e3", "1.10", ".inf", "1:30", "2024-01-02", "=",
			"---", "...", "- ", ": ", "? ", " #", "&a", "*a", "!", "|", ">", "%", "@", "`", "'", `"`, `\`, "{", "}", "[", "]", ",", "$(A)", "$patch")
	}
	return text
}

func (g *objectGenerator) value(depth int) any {
	switch choice := g.IntN(10); {
	case choice < 2 && depth > 0:
		return g.mapping(func() any { return g.value(depth - 1) })
	case choice < 4 && depth > 0:
		items := make([]any, g.IntN(3))
		for i := range items {
			items[i] = g.value(depth - 1)
		}
		return items
	case choice < 6:
		return oneOf[any](g, nil, true, 0, -1, math.MaxInt64, 1<<53+1, 0.1, 1e-7, 1e21, 123456789.125, fields{}, []any{})
	}
	return g.text()
}

func (g *objectGenerator) mapping(value func() any) fields {
	mapping := fields{}
	for range g.IntN(3) {
		mapping[g.text()] = value()
	}
	return mapping
}

func (g *objectGenerator) object(name string) fields {
	metadata := fields{"name": name}
	if g.IntN(2) == 0 {
		metadata["namespace"] = oneOf(g, "default", "shop")
	}
	for _, field := range []string{"labels", "annotations"} {
		switch g.IntN(8) {
		case 0:
			metadata[field] = nil
		case 1:
			metadata[field] = fields{oneOf(g, annotationsOfKustomize()...): oneOf(g, "true", "false")}
		case 2:
			metadata[field] = g.mapping(func() any { return g.text() })
		case 3, 4:
			metadata[field] = fields{"note": oneOf[any](g, nil, g.text(), g.text())}
		}
	}
	rest := fields{"spec": g.value(3)}
	if g.IntN(6) == 0 {
		rest[oneOf(g, "items", "functionConfig", "results", "sops")] = oneOf[any](g, nil, "a", fields{}, []any{}, []any{"a"})
	}
	return sample(oneOf(g, "Till", "Till", "AllowList", "ResourceList", "Kustomization"), metadata, rest)
}

// withReferences returns a copy in which some keys and strings are references to the Cluster's values.
func (g *objectGenerator) withReferences(value any) any {
	switch typed := value.(type) {
	case string:
		if g.IntN(3) == 0 {
			g.values = append(g.values, fmt.Sprintf("v%d=%s", len(g.values), typed))
			return fmt.Sprintf("${cluster.values.v%d}", len(g.values)-1)
		}
	case []any:
		items := make([]any, len(typed))
		for i := range typed {
			items[i] = g.withReferences(typed[i])
		}
		return items
	case fields:
		mapping := fields{}
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			switch key {
			case "apiVersion", "kind":
				mapping[key] = typed[key]
			case "metadata", "name", "namespace":
				mapping[key] = g.withReferences(typed[key])
			default:
				mapping[g.withReferences(key).(string)] = g.withReferences(typed[key])
			}
		}
		return mapping
	}
	return value
}

func TestRandomObjectsArriveAsWrittenOrAreRefused(t *testing.T) {
	const seeds = 1000
	refused := 0
	for seed := uint64(0); seed < seeds && !t.Failed(); seed++ {
		g := &objectGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}
		objects := []fields{g.object(oneOf(g, "a", "null", "0042"))}
		if g.IntN(4) == 0 {
			objects = append(objects, g.object("a"))
		}
		written := slices.Clone(objects)
		for i := 0; seed%2 == 1 && i < len(written); i++ {
			written[i] = g.withReferences(objects[i]).(fields)
		}
		if checkArrivesOrIsRefused(t, fixture.Render(fixture.Parse(asManifests(written), build.Substituting), g.values...), objects) {
			refused++
		}
		if t.Failed() {
			t.Logf("seed %d, written as:\n%.1500s", seed, asManifests(written))
		}
	}
	if !t.Failed() && (refused < seeds/10 || refused > seeds/2) {
		t.Errorf("%d of %d were refused, so one of the two outcomes is hardly tested", refused, seeds)
	}
}

// kustomize looks into the fields that name another object, by kind and mostly in any API group, and fails on a shape that it does not expect.
func TestRandomReferencesArriveAsWrittenOrAreRefused(t *testing.T) {
	podFields := strings.Fields(`volumes.configMap.name volumes.secret.secretName volumes.projected.sources.secret.name
		volumes.projected.sources.configMap.name volumes.persistentVolumeClaim.claimName volumes.nfs.path imagePullSecrets.name serviceAccountName
		priorityClassName containers.env.valueFrom.secretKeyRef.name initContainers.env.valueFrom.configMapKeyRef.name
		containers.envFrom.configMapRef.name initContainers.envFrom.secretRef.name`)
	cases := strings.Split(`HorizontalPodAutoscaler spec.scaleTargetRef.name,Node spec.configSource.configMap,Role rules.resourceNames,`+
		`ClusterRole rules.resourceNames,Ingress spec.tls.secretName,Ingress spec.rules.http.paths.backend.service.name,`+
		`Ingress spec.rules.http.paths.backend.serviceName,Ingress spec.backend.serviceName,Ingress spec.defaultBackend.service.name,`+
		`Ingress spec.ingressClassName,ServiceAccount imagePullSecrets.name,ServiceAccount secrets.name,StorageClass parameters.secretName,`+
		`StorageClass parameters.secretRef,PersistentVolume spec.azureFile.secretName,PersistentVolume spec.storageClassName,`+
		`PersistentVolumeClaim spec.volumeName,StatefulSet spec.serviceName,StatefulSet spec.volumeClaimTemplates.spec.storageClassName,`+
		`APIService spec.service.name,ValidatingWebhookConfiguration webhooks.clientConfig.service,MutatingWebhookConfiguration webhooks.clientConfig.service,`+
		`ValidatingAdmissionPolicyBinding spec.policyName,RoleBinding roleRef.name,ClusterRoleBinding roleRef.name,RoleBinding subjects,`+
		`RoleBinding subjects,RoleBinding subjects,ClusterRoleBinding subjects,Service spec.template.spec.containers.env.valueFrom.secretKeyRef.name`, ",")
	podSpecs := []string{"Pod spec", "PodTemplate template.spec", "CronJob spec.jobTemplate.spec.template.spec"}
	for _, kind := range []string{"Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "Job", "ReplicationController", "Till"} {
		podSpecs = append(podSpecs, kind+" spec.template.spec")
	}
	g := &objectGenerator{Rand: rand.New(rand.NewPCG(1, 0))}
	for i := 0; i < 1000 && !t.Failed(); i++ {
		kind, path, _ := strings.Cut(oneOf(g, oneOf(g, cases...), oneOf(g, podSpecs...)+"."+oneOf(g, podFields...)), " ")
		value := oneOf[any](g, nil, "a", 1, fields{}, fields{"name": "a"}, fields{"name": nil}, fields{"name": "a", "kind": nil, "namespace": "b"},
			fields{"name": "a", "kind": "ServiceAccount", "namespace": nil}, fields{"name": "a", "kind": "User", "namespace": nil})
		steps := strings.Split(path, ".")
		for _, step := range slices.Backward(steps[:len(steps)-g.IntN(min(len(steps), 3))]) {
			value = fields{step: oneOf[any](g, value, value, []any{value}, []any{value}, []any{[]any{value}})}
		}
		object := sample(kind, fields{"name": "a", "namespace": "default", "annotations": fields{"tenderfleet.io/prune": "true"}}, value.(fields))
		object["apiVersion"] = oneOf(g, "v1", "v1", "apps/v1", "example.com/v2", "serving.knative.dev/v1",
			"rbac.authorization.k8s.io/v1", "admissionregistration.k8s.io/v1", "apiregistration.k8s.io/v1")
		checkArrivesOrIsRefused(t, fixture.Render(fixture.Parse(asManifests([]fields{object}))), []fields{object})
	}
}

func TestARefusalNamesTheLineOfTheField(t *testing.T) {
	const filled = ": with this cluster's values, "
	const custom = "apiVersion: example.com/v1\nkind: Till\nmetadata:\n  name: a\n"
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n"
	values := []string{"yes=true", "local=config.kubernetes.io/local-config", "merge=<<", "broken=a\u0085b", "sops=sops", "empty=",
		"api=kustomize.config.k8s.io/v1beta1"}
	for manifests, want := range map[string]string{
		inputFile(t, "local-config/after.yaml"):                                   "document 2, line 9: the annotation config.kubernetes.io/local-config",
		header + "  annotations:\n    a: b\n    config.kubernetes.io/origin: x\n": "line 7: kustomize on the cluster would remove the annotation",
		header + "  annotations:\n    \"1\": b\n":                                 `line 6: kustomize on the cluster would not read the annotation key "1"`,
		header + "data:\n  a: b\n  \"<<\": c\n":                                   `line 7: kustomize on the cluster would take the key "<<"`,
		header + "data:\n  a: \"\\x7f\"\n":                                        "line 6: data.a has the character U+007F",
		header + "x: &x\n  \"<<\": c\ndata:\n  <<: [*x]\n":                        "line 6: ",
		header + "x: \"a\\nb\\L\"\n":                                              "line 5: x ends with a Unicode line or paragraph separator",
		secret + "sops: {version: 3.9.0}\n":                                       "line 4: the Secret is encrypted with SOPS",
		"apiVersion: v1\nkind: \" ConfigMap \"\n":                                 `line 2: " ConfigMap " cannot be a kind`,
		"apiVersion: v1\nkind: ＣonfigMap\n":                                       `line 2: "\uff23onfigMap" cannot be a kind`,
		custom + "items: [a]\n":                                                   "line 5: Flux would take the Till for a list",
		"kind: List\nitems:\n- apiVersion: v1\n  kind: Pod\n  spec: x\n":          "line 5: spec is a single value",
		custom + "---\n" + custom + "  namespace: default\n":                      "line 6: Till default/a is defined twice",

		header + "  annotations:\n    config.kubernetes.io/local-config: ${cluster.values.yes}\n": "line 6" + filled + "the annotation",
		header + "  annotations:\n    a: ${cluster.name}\n    ${cluster.values.local}: x\n":       "line 7" + filled + "the annotation",
		header + "data:\n  a: ${cluster.name}\n  ${cluster.values.merge}: b\n":                    "line 7" + filled + "kustomize",
		header + "data:\n  a: ${cluster.name}\n  b: ${cluster.values.broken}\n":                   "line 7" + filled + "data.b has the character",
		header + "  namespace: ${cluster.values.empty}\n":                                         "line 5" + filled + "the namespace",
		secret + "${cluster.values.sops}: {}\n":                                                   "line 4" + filled + "the Secret is encrypted",
		"kind: Kustomization\napiVersion: ${cluster.values.api}\nmetadata: {name: a}\n":           "line 2" + filled + "this is an input for",
	} {
		if held := fixture.Render(fixture.Parse(manifests, build.Substituting), values...).Hold.Message; !strings.Contains(held, want) {
			t.Errorf("%sgot %q, want %s", manifests, held, want)
		}
	}
}
