package artifact

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
)

// helmMargin lets Helm's own timeout come before the Kustomization's, and gives the cluster time to pull the chart.
const helmMargin = 30 * time.Second

// helmEntry is what an entry has for a release under Helm. It is zero for any other.
type helmEntry struct {
	// used says that the cluster may have a HelmRelease for it, even if the entry leaves that as it is.
	used bool
	// inArtifact says that the entry's artifact has a HelmRelease, and installs that this is the release's own.
	inArtifact, installs bool
	// uninstalls has the namespaces in which it uninstalls the release, with spaces between them.
	uninstalls string
	// adopting keeps Flux from pruning the objects that Helm takes over.
	adopting bool
	// recheck is the Decision's.
	recheck string
}

func helmEntryOf(d *plan.Decision) helmEntry {
	installs := d.Content.Helm() != nil && d.Action != plan.Keep
	e := helmEntry{
		used: d.Helm != nil || installs, inArtifact: installs || d.Handover != nil, installs: installs,
		adopting: d.Helm != nil && d.Helm.Adopting && d.Action == plan.Pin, recheck: d.Recheck,
	}
	if d.Handover != nil && d.Empty {
		e.uninstalls = d.Helm.Leaving
	}
	return e
}

func (e helmEntry) write(text *bytes.Buffer, release string) {
	if e.uninstalls != "" { // The other objects are about to be pruned, and need not be healthy.
		text.WriteString("  healthChecks:\n")
	}
	for namespace := range strings.FieldsSeq(e.uninstalls) {
		fmt.Fprintf(text, "    - {apiVersion: %s, kind: HelmRelease, namespace: %s, name: %s}\n",
			flux.HelmAPI, flux.Namespace, fleetv1.HelmReleaseName(release, namespace))
	}
	if e.inArtifact {
		text.WriteString(helmHealth + joinPatches)
	}
	if e.recheck != "" {
		fmt.Fprintf(text, recheckFormat, e.recheck)
	}
}

// helmHealth makes a HelmRelease's outcome at its current generation that of the Kustomization. One that someone has suspended fails.
const helmHealth = `  healthCheckExprs:
    - apiVersion: ` + flux.HelmAPI + `
      kind: HelmRelease
      current: >-
        has(spec.suspend) && spec.suspend || has(status.conditions) &&
        status.conditions.exists(c, c.type == 'Ready' && c.status == 'True' && c.observedGeneration == metadata.generation)
      failed: >-
        has(spec.suspend) && spec.suspend ?
        '` + flux.RoleLabel + `' in metadata.labels && metadata.labels['` + flux.RoleLabel + `'] == '` + string(flux.RoleChart) + `' :
        has(status.conditions) && status.conditions.exists(c, c.type == 'Ready' && c.status == 'False' &&
        c.observedGeneration == metadata.generation && !(c.reason in ['SourceNotReady', 'ArtifactFailed', 'HealthCheckCanceled']))
`

// recheckFormat takes a text that differs for each check. It switches on the objects with which a release checks its own health.
const recheckFormat = `    - target: {kind: HelmRelease, annotationSelector: ` + flux.LocalConfigAnnotation + `}
      patch: '- {op: add, path: /spec/values/askedAt, value: %q}'
    - target: {annotationSelector: ` + flux.LocalConfigAnnotation + `, labelSelector: ` + flux.RoleLabel + `}
      patch: '- {op: remove, path: /metadata/annotations/config.kubernetes.io~1local-config}'
`

// writeRetirement writes the Kustomization that suspends the HelmReleases of orphaned releases, and returns the file that it applies.
// They cannot be in the index itself, which would then fail on a cluster with no helm-controller.
func writeRetirement(text *bytes.Buffer, helmReleases []string) file {
	const folder = "retired"
	fmt.Fprintf(text, `---
apiVersion: %s
kind: Kustomization
metadata: {name: %s, namespace: %s, labels: {%s: %s}}
spec: {interval: %s, retryInterval: %s, prune: false, deletionPolicy: Orphan, sourceRef: {kind: OCIRepository, name: %s}, path: ./%s}
`, flux.KustomizeAPI, flux.RetiredName, flux.Namespace, flux.RoleLabel, flux.RolePending, flux.RetiredInterval, flux.ReportInterval, flux.RootName, folder)
	var objects []manifest.Object
	for _, name := range helmReleases {
		objects = append(objects, helm.Retire(name))
	}
	return fileOf(folder+"/"+objectsFile, objects)
}

// chartsAlert sends what only a HelmRelease knows: why Helm has failed, and which objects it has repaired.
var chartsAlert = fmt.Sprintf(alertFormat, "charts") +
	`  exclusionList: ['^Helm \w+ succeeded', 'has drifted from the desired state', '^stored artifact', '^artifact up-to-date']
  eventSources:
` + sourceWith("HelmRelease", flux.RoleChart) + sourceWith("OCIRepository", flux.RoleChart)

// A release's chart needs the address, and its HelmRelease the account, that were chosen at the join. The hub knows neither, and the join's
// patches reach only the index. So the index has two objects that take those patches and are never applied. Kustomize copies their
// fields to the ends of the patches of each Kustomization that has the annotation withJoinSettings.
const (
	withJoinSettings = "tenderfleet.io/join-settings"
	joinSettingsName = "join-settings." + flux.RootName

	joinSettingsMetadata = `metadata:
  name: ` + joinSettingsName + `
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: release}
  annotations: {` + flux.LocalConfigAnnotation + `: "true"}
`
	joinSettings = `---
apiVersion: ` + flux.SourceAPI + `
kind: OCIRepository
` + joinSettingsMetadata + `spec: {url: "", insecure: false, certSecretRef: {name: ""}}
---
apiVersion: ` + flux.KustomizeAPI + `
kind: Kustomization
` + joinSettingsMetadata + `spec: {serviceAccountName: ""}
`
	// Each patch has its value between two delimiters, which are quotes or double spaces. Without an account, the last merges null.
	chartTarget = `    - target: {kind: OCIRepository, labelSelector: ` + flux.RoleLabel + `=` + string(flux.RoleChart) + "}\n"
	joinPatches = "  patches:\n" +
		chartTarget + `      patch: '- {op: add, path: /spec/url, value: ""}'` + "\n" +
		chartTarget + `      patch: '- {op: add, path: /spec/certSecretRef, value: {name: ""}}'` + "\n" +
		chartTarget + `      patch: '- {op: add, path: /spec/insecure, value:  false  }'` + "\n" +
		`    - target: {kind: HelmRelease, labelSelector: ` + flux.RoleLabel + "}\n" +
		`      patch: "kind: HelmRelease\nmetadata: {name: any}\nspec: {serviceAccountName:  null  }"` + "\n"
)

var joinReplacements = []byte("replacements:\n" +
	replacement("OCIRepository", "spec.url", 0, `"`) + replacement("OCIRepository", "spec.certSecretRef.name", 1, `"`) +
	replacement("OCIRepository", "spec.insecure", 2, "  ") + replacement("Kustomization", "spec.serviceAccountName", 3, "  "))

func replacement(kind, field string, patch int, delimiter string) string {
	return fmt.Sprintf(`  - source: {kind: %s, name: %s, fieldPath: %s}
    targets:
      - select: {kind: Kustomization, annotationSelector: %s}
        fieldPaths: [spec.patches.%d.patch]
        options: {delimiter: %q, index: 1}
`, kind, joinSettingsName, field, withJoinSettings, patch, delimiter)
}
