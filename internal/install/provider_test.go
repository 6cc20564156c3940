package install_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenderfleet/tender/internal/install"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"

func readProvider(name, path, text string) (install.Provider, error) {
	providers, err := install.ReadProviders([]install.ProviderFile{{Name: name, Path: path, Data: []byte(text)}}, func(name string) (string, bool) {
		value, set := map[string]string{"SET": "value", "EMPTY": ""}[name]
		return value, set
	})
	return providers[0], err
}

func TestVariablesAreFilledAsInClusterctl(t *testing.T) {
	for text, want := range map[string]string{
		"${SET}": "value", "${ SET }": "value", "a${EMPTY}b": "ab",
		"${UNSET:=default}": "default", "${UNSET=default}": "default", "${UNSET:-default}": "default", "a${UNSET:=}b": "ab",
		"${EMPTY:=default}": "default", "${SET:=default}": "value", "${UNSET:=${SET}}": "value", "${SET:=${UNSET}}": "value",
		"$${SET}": "${SET}", "$(POD_NAME)": "$(POD_NAME)", "$SET": "$SET", `^\d+$`: `^\d+$`,
	} {
		provider, err := readProvider("", "acme.yaml", configMap+"data: {key: '"+text+"'}\n")
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got, _, _ := unstructured.NestedString(provider.Objects[0].Object, "data", "key"); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestACRDKeepsItsDollars(t *testing.T) {
	for _, text := range []string{
		"apiVersion: apiextensions.k8s.io/v1\r\nkind: CustomResourceDefinition\r\nmetadata: {name: a}\r\nspec: {text: '${UNSET} $$ ${'}\r\n",
		`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "a"}, "spec": {"text": "${UNSET} $$ ${"}}`,
	} {
		provider, err := readProvider("", "acme.yaml", text)
		if err != nil {
			t.Fatal(err)
		}
		if got, _, _ := unstructured.NestedString(provider.Objects[0].Object, "spec", "text"); got != "${UNSET} $$ ${" {
			t.Errorf("got %q", got)
		}
	}
}

func TestAProvidersName(t *testing.T) {
	labelled := "---\n# Empty.\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: a, labels: {cluster.x-k8s.io/provider: infrastructure-acme}}\n"
	for _, test := range []struct{ name, text, want string }{
		{"", configMap, "components"}, {"", labelled, "infrastructure-acme"}, {"mine", labelled, "mine"},
	} {
		if provider, err := readProvider(test.name, "v1/components.yaml", test.text); err != nil || provider.Name != test.want {
			t.Errorf("got %q and %v, want %q", provider.Name, err, test.want)
		}
	}
}

func TestABadBundleIsRefused(t *testing.T) {
	for _, test := range []struct{ path, text, want string }{
		{"acme.yaml", configMap + "data: {a: '${B}'}\n---\n" + configMap + "data: {a: '${A}', b: '${X:=${C}}'}\n", "environment: A, B, C"},
		{"acme.yaml", configMap + "data: {a: '${'}\n", "document 1: a ${...} is malformed"},
		{"acme.yaml", configMap + "---\napiVersion: v1\nstringData: {password: hunter2}\n", "document 2: it is not a Kubernetes object"},
		{"acme.yaml", "apiVersion: v1\nkind: Secret\n", "Secret needs an apiVersion, a kind and a metadata.name"},
		{"acme.yaml", configMap + "kind: Secret\n", "already set"},
		{"acme.yaml", configMap + "data: {password: *hunter2}\n", "put it in quotes"},
		{"acme.yaml", "# Nothing.\n", "no objects"},
		{"-", configMap, "NAME=FILE"},
	} {
		if _, err := readProvider("", test.path, test.text); err == nil || !strings.Contains(err.Error(), test.want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
