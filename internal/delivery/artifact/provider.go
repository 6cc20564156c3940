package artifact

import "github.com/tenderfleet/tender/internal/delivery/flux"

// Flux gives up on a report after its Provider's timeout, which by default is shorter than a handover between two
// leaders. The join creates the Provider, and the index lengthens the timeout, so that every cluster has it.
//
// A Kustomization of its own does that, from a folder of the index. A cluster may apply its index as an account that
// has no rights to Providers, and one object that cannot be applied would fail the whole index.
const (
	providerFolder = "provider"

	providerKustomization = `---
apiVersion: ` + flux.KustomizeAPI + `
kind: Kustomization
metadata:
  name: ` + flux.ProviderKustomization + `
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: provider}
spec:
  interval: 1h
  prune: false
  sourceRef: {kind: OCIRepository, name: ` + flux.RootName + `}
  path: ./` + providerFolder + `
`
)

// providerTimeout sets one field of the Provider, and leaves the others alone.
var providerTimeout = []byte(`---
apiVersion: ` + flux.NotificationAPI + `
kind: Provider
metadata:
  name: ` + flux.RootName + `
  namespace: ` + flux.Namespace + `
  annotations: {` + flux.SSAAnnotation + `: Merge}
spec:
  timeout: ` + flux.ReportTimeout.String() + `
`)
