package delivery_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"

	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestTheCRDRefusesWhatCouldNeverWork(t *testing.T) {
	t.Parallel()
	hub := suite.Hub()
	namespace := hub.NewNamespace(t, "schema")
	apply := func(name, spec string) harness.Output {
		return hub.Kubectl(t, fmt.Sprintf("{apiVersion: tenderfleet.io/v1alpha1, kind: SyncedObject, metadata: {name: %s}, spec: {%s}}", name, spec),
			"apply", "-n", namespace, "-f", "-")
	}
	apply("pos", "allClusters: true").OK(t)
	apply("pos", "allClusters: true, release: pos").OK(t)
	for _, test := range [][3]string{
		{"a", "", "exactly one of"},
		{"a", "allClusters: false", "exactly one of"},
		{"a", "allClusters: true, clusterName: b", "exactly one of"},
		{"a", "clusterSelector: {matchLabels: {}}", "set allClusters: true"},
		{"a", "allClusters: true, timeout: '90'", "needs a number and a unit"},
		{strings.Repeat("a", 57), "allClusters: true", "at most 56 characters"},
		{"pos", "allClusters: true, release: other", "release is immutable"},
	} {
		if output := apply(test[0], test[1]); !strings.Contains(output.Stderr, test[2]) {
			t.Errorf("%s: got %+v", test, output)
		}
	}
}

func TestTheKnownScopesAreTheAPIServers(t *testing.T) {
	t.Parallel()
	lists, err := discovery.NewDiscoveryClientForConfigOrDie(suite.Hub().Config).ServerPreferredResources()
	harness.Must(t, err)
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if strings.HasPrefix(list.GroupVersion, "tenderfleet.io/") || !strings.Contains(resource.Verbs.String(), "patch") {
				continue
			}
			source := render.Parse(build.SyncedObject("a", "a",
				fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a}}", list.GroupVersion, resource.Kind)))
			if harness.Must(t, source.Err); (source.Objects[0].Namespace != "") != resource.Namespaced {
				t.Errorf("%s of %s: namespaced is %t", resource.Kind, list.GroupVersion, resource.Namespaced)
			}
		}
	}
}
