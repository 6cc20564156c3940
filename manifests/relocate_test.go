package manifests_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/manifests"
)

func TestManagersShareOnlyTheCRDs(t *testing.T) {
	usual, err := manifests.Objects(manifests.Namespace)
	if err != nil {
		t.Fatal(err)
	}
	// A name that YAML would take for a number.
	moved, err := manifests.Objects("42")
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for i, obj := range moved {
		shared := obj.GetNamespace() == usual[i].GetNamespace() && obj.GetName() == usual[i].GetName()
		if isCRD := obj.GetKind() == "CustomResourceDefinition"; shared != isCRD {
			t.Errorf("%s %s is shared: %t", obj.GetKind(), obj.GetName(), shared)
		} else if !isCRD && obj.GetKind() != "ConfigMap" {
			text, _ := yaml.Marshal(obj.Object)
			all.Write(text)
		}
	}
	if strings.Contains(all.String(), manifests.Namespace) {
		t.Errorf("something still points at %s:\n%s", manifests.Namespace, all.String())
	}
	for _, reference := range []string{
		"kind: ClusterRole\n  name: tender-manager-42\n", "kind: ClusterRole\n  name: tender-providers-42\n", "kind: Role\n  name: tender-manager\n",
		"resourceNames:\n  - tender-42\n", "system:serviceaccount:42:tender", "policyName: tender-downgrade-42\n",
	} {
		if !strings.Contains(all.String(), reference) {
			t.Errorf("there is no reference %q", reference)
		}
	}
}
