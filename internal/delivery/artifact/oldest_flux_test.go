package artifact_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

// flux26Fields are the fields of a spec that Tender may use, by API version and kind. Flux 2.6, the oldest that the
// manual allows, has them all. It refuses a whole index for one unknown field, so check its CRDs before you add one.
var flux26Fields = map[string][]string{
	"source.toolkit.fluxcd.io/v1 OCIRepository": {"certSecretRef", "insecure", "interval", "ref", "secretRef", "suspend", "timeout", "url"},
	"kustomize.toolkit.fluxcd.io/v1 Kustomization": {
		"deletionPolicy", "dependsOn", "healthCheckExprs", "healthChecks", "interval", "patches", "path", "postBuild", "prune",
		"retryInterval", "serviceAccountName", "sourceRef", "suspend", "timeout", "wait",
	},
	"notification.toolkit.fluxcd.io/v1beta3 Alert":    {"eventSeverity", "eventSources", "exclusionList", "inclusionList", "providerRef"},
	"notification.toolkit.fluxcd.io/v1beta3 Provider": {"address", "certSecretRef", "secretRef", "timeout", "type"},
}

func TestTheJoinAndTheIndexUseOnlyWhatFlux26Has(t *testing.T) {
	joined := fixture.Credentials()
	joined.ServiceAccount = "tender"
	chart, err := helm.Files{helm.MetadataFile: []byte("{name: till, version: 1.0.0}")}.Pack()
	if err != nil {
		t.Fatal(err)
	}
	// An older Flux refuses the chart's own objects, and must go on with the other releases.
	withChart := func(so *fleetv1.SyncedObject) { so.Spec.Helm = &fleetv1.HelmSpec{Chart: chart.Archive} }
	releases := fixture.Decide(plan.Input{Cluster: build.Cluster("stores", "store-1"), Sources: []*render.Source{
		fixture.Source("base"), fixture.Source("pos", build.DependingOn("base")), fixture.Source("held", build.Paused),
		fixture.Source("waiting", build.DependingOn("held")), fixture.Source("chart", withChart),
	}})
	index, folders, _ := strings.Cut(unpack(t, artifact.NewBuilder().Index(fixture.Index(releases, joined, true))), "## kustomization.yaml")
	_, provider, _ := strings.Cut(folders, "## provider/objects.yaml\n")

	for _, document := range strings.Split(index+provider+string(joined.Manifests(nil)), "---\n")[1:] {
		var object struct {
			APIVersion, Kind string
			Spec             map[string]json.RawMessage
		}
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		for field, value := range object.Spec {
			if !slices.Contains(flux26Fields[object.APIVersion+" "+object.Kind], field) || strings.Contains(string(value), "readyExpr") {
				t.Errorf("Flux 2.6 may not have spec.%s in:\n%s", field, document)
			}
		}
	}
}
