package artifact

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/plan"
)

// A gate makes dependsOn wait for one revision of a release.
//
// Flux compares revisions only between Kustomizations of one source, and each release has its own. So by
// itself, dependsOn is satisfied by a dependency that is still Ready at its old revision. The field
// readyExpr could ask for more, but Flux 2.6 would refuse a whole index that had it.
//
// A gate is a Kustomization that applies nothing. Its health check passes once the cluster has fetched the
// release's digest and has begun to apply it. A dependent lists the gate and then the release itself, which
// from that moment can only be Ready at that digest.
//
// No order of events lets an update through early. Flux applies an index sorted by API group, so a gate has
// its new digest before any OCIRepository has. It reads dependencies from the API server and not from a
// cache, and one whose spec has changed is not Ready until it has been reconciled again.

// emptyFolder is the folder of an index that gates apply.
const emptyFolder = "empty"

const gateMetadata = `---
apiVersion: ` + flux.KustomizeAPI + `
kind: Kustomization
metadata:
  name: ` + flux.GatePrefix + `%[1]s
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: gate}
`

// gateFormat takes a release's name and digest.
//
// A health check occupies one of Flux's four workers, so a gate keeps it short. It does not start until the
// release is Ready, does not wait for the release's objects to be healthy, and ends if the release is blocked.
const gateFormat = gateMetadata + `spec:
  interval: 12h
  retryInterval: 15s
  timeout: 30s
  prune: false
  sourceRef: {kind: OCIRepository, name: ` + flux.RootName + `}
  path: ./` + emptyFolder + `
  dependsOn:
    - name: ` + flux.ReleasePrefix + `%[1]s
  healthChecks:
    - {apiVersion: ` + flux.SourceAPI + `, kind: OCIRepository, namespace: ` + flux.Namespace + `, name: ` + flux.ReleasePrefix + `%[1]s}
    - {apiVersion: ` + flux.KustomizeAPI + `, kind: Kustomization, namespace: ` + flux.Namespace + `, name: ` + flux.ReleasePrefix + `%[1]s}
  healthCheckExprs:
    - apiVersion: ` + flux.SourceAPI + `
      kind: OCIRepository
      current: spec.ref.digest == '%[2]s' && has(status.artifact) && status.artifact.revision == spec.ref.digest
    - apiVersion: ` + flux.KustomizeAPI + `
      kind: Kustomization
      current: has(status.lastAttemptedRevision) && status.lastAttemptedRevision == '%[2]s'
      failed: has(status.conditions) && status.conditions.exists(c, c.type == 'Ready' && c.status == 'False')
`

// placeholderGateFormat takes a release's name. It keeps the cluster's own gate as it is.
// The policy Ignore would not create one where there is none, but Flux 2.6 then puts a nameless entry in its inventory.
const placeholderGateFormat = gateMetadata + `  annotations: {` + flux.SSAAnnotation + `: IfNotPresent}
spec:
  suspend: true
  interval: 12h
  prune: false
  sourceRef: {kind: OCIRepository, name: ` + flux.RootName + `}
  path: ./` + emptyFolder + `
`

// gate is the gate of one release. Without a digest, it is a placeholder.
type gate struct{ release, digest string }

func (g gate) write(text *bytes.Buffer) {
	if g.digest == "" {
		fmt.Fprintf(text, placeholderGateFormat, g.release)
	} else {
		fmt.Fprintf(text, gateFormat, g.release, g.digest)
	}
}

// ordering has the dependencies between the releases of one index.
type ordering struct {
	decisions []plan.Decision
	graph     plan.Graph
}

func orderOf(decisions []plan.Decision) ordering { return ordering{decisions, plan.GraphOf(decisions)} }

func (o ordering) isPinned(release string) bool {
	return slices.ContainsFunc(o.decisions, func(d plan.Decision) bool { return d.Release == release && d.Action == plan.Pin })
}

// gates returns a gate for each release that another depends on. artifacts are those of the decisions, in order.
func (o ordering) gates(artifacts []*Artifact) (gates []gate) {
	hasDependents, keepAll := map[string]bool{}, false
	for i := range o.decisions {
		d := &o.decisions[i]
		for _, name := range d.Options.DependsOn {
			_, hasDependents[name] = o.graph[name]
		}
		// A held release whose options could not be read may list any gate, and without that Flux would stop repairing it.
		keepAll = keepAll || d.Why.Holds() && d.Removal == "" && d.Options.Timeout == 0
	}
	for i := range o.decisions {
		switch d := &o.decisions[i]; {
		case hasDependents[d.Release] && d.Action == plan.Pin:
			gates = append(gates, gate{d.Release, artifacts[i].Digest})
		case hasDependents[d.Release] || keepAll && d.Action != plan.Omit:
			gates = append(gates, gate{release: d.Release})
		}
	}
	return gates
}

// waitsFor returns the Kustomizations that a release waits for, in the order in which Flux must check them.
// Indirect dependencies are included, because an unchanged release in the middle of a chain stays Ready.
func (o ordering) waitsFor(dependent *plan.Decision) (names []string) {
	for _, name := range o.graph.All(dependent.Options.DependsOn) {
		if o.isPinned(name) {
			names = append(names, flux.GatePrefix+name, flux.ReleasePrefix+name)
		} else if slices.Contains(dependent.Options.DependsOn, name) {
			// The cluster may have no gate for a release that it keeps as it is. The plan holds the dependent instead.
			names = append(names, flux.ReleasePrefix+name)
		}
	}
	return names
}
