package artifact

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// indexRoleFormat takes a role, and gives it to the Kustomization that the join created.
const indexRoleFormat = `---
apiVersion: ` + flux.KustomizeAPI + `
kind: Kustomization
metadata:
  name: ` + flux.RootName + `
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: %s}
  annotations: {` + flux.SSAAnnotation + `: Merge, ` + flux.PruneAnnotation + `: disabled}
`

// alertFormat takes the end of an Alert's name. The Alerts come with the index, so that they reach clusters that have already joined.
// The join's own Alert is left alone: once its API version has left the CRD, a merge into it would fail the whole index.
const alertFormat = `---
apiVersion: ` + flux.NotificationAPI + `
kind: Alert
metadata:
  name: ` + flux.RootName + `.%s
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: index}
spec:
  providerRef: {name: ` + flux.RootName + `}
`

// alertsByRole select what each flux.Role sends.
var alertsByRole = fmt.Sprintf(alertFormat, "pull-errors") + `  eventSeverity: error
  eventSources:
` + sourceWith("OCIRepository", flux.RoleIndex) + sourceWith("OCIRepository", flux.RoleRelease) + sourceWith("Kustomization", flux.RoleQuietIndex) +
	fmt.Sprintf(alertFormat, "pending") + `  exclusionList: ['^Health check passed', '^\S+ (created|configured)(\n|$)']
  eventSources:
` + sourceWith("Kustomization", flux.RolePending) +
	fmt.Sprintf(alertFormat, "settled") + `  exclusionList: ['^Health check passed', '^Reconciliation finished']
  eventSources:
` + sourceWith("Kustomization", flux.RoleSettled)

func sourceWith(kind string, role flux.Role) string {
	return fmt.Sprintf("    - {kind: %s, name: \"*\", matchLabels: {%s: %s}}\n", kind, flux.RoleLabel, role)
}

// successesAlert sends the successes of the heartbeat. The releases that the index cannot relabel are added to its list.
var successesAlert = fmt.Sprintf(alertFormat, "successes") + `  inclusionList: ['^Reconciliation finished']
  eventSources:
    - {kind: Kustomization, name: ` + flux.HeartbeatName + `}
`

// heartbeatFormat takes the cluster's repository, the digest of the empty artifact, the Link's pins and an interval.
// The releases that it watches are added to its list.
//
// The heartbeat applies nothing, and succeeds unless one of those releases is suspended. Its source is not the index, or each
// edit would cost two more events.
const heartbeatFormat = `---
apiVersion: ` + flux.SourceAPI + `
kind: OCIRepository
metadata:
  name: ` + flux.HeartbeatName + `
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: release}
spec:
  interval: 12h
  url: %s
  ref: {digest: %q}
  secretRef: {name: ` + flux.PullSecret + `}
---
apiVersion: ` + flux.KustomizeAPI + `
kind: Kustomization
metadata:
  name: ` + flux.HeartbeatName + `
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: heartbeat}
  annotations: {` + flux.QuestionAnnotation + `: %q}
spec:
  interval: %s
  timeout: 30s
  prune: false
  sourceRef: {kind: OCIRepository, name: ` + flux.HeartbeatName + `}
  healthCheckExprs:
    - apiVersion: ` + flux.KustomizeAPI + `
      kind: Kustomization
      failed: has(spec.suspend) && spec.suspend
      current: "true"
`

// writeReporting writes the objects that decide which events the cluster sends.
func (r *indexRecipe) writeReporting(text *bytes.Buffer) {
	fmt.Fprintf(text, indexRoleFormat, r.link.IndexRole)
	text.WriteString(alertsByRole)
	text.WriteString(successesAlert)
	for _, entry := range r.entries {
		if entry.createOnly {
			fmt.Fprintf(text, "    - {kind: Kustomization, name: %s%s}\n", flux.ReleasePrefix, entry.release)
		}
	}

	const healthCheck = "    - {apiVersion: " + flux.KustomizeAPI + ", kind: Kustomization, namespace: " + flux.Namespace + ", name: %s%s}\n"
	fmt.Fprintf(text, heartbeatFormat, r.url, r.emptyDigest, r.link.Pins, r.link.Heartbeat())
	if slices.ContainsFunc(r.entries, func(e *entry) bool { return e.Watched }) {
		text.WriteString("  healthChecks:\n")
	}
	for _, entry := range r.entries {
		if entry.Watched {
			fmt.Fprintf(text, healthCheck, flux.ReleasePrefix, entry.release)
		}
	}
}
