package artifact

import (
	"bytes"
	"fmt"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// The index itself is never held, because behind a proxy that goes silent Flux would wait for ever. So the long poll is a second
// OCIRepository. Its artifact, a wake-up, does nothing but make Flux fetch the index.

// longPollFormat takes the cluster's repository, and the pause between two long polls. The role of the OCIRepository gives it the
// connection settings of the join. Its timeout is above the longest hold. No Alert selects the Kustomization, and nothing needs it to repair.
const longPollFormat = `---
apiVersion: ` + flux.SourceAPI + `
kind: OCIRepository
metadata:
  name: ` + flux.LongPollName + `
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: release}
spec:
  interval: %[2]s
  timeout: 16m
  url: %[1]s
  ref: {tag: ` + flux.LongPollTag + `}
  secretRef: {name: ` + flux.PullSecret + `}
---
apiVersion: ` + flux.KustomizeAPI + `
kind: Kustomization
metadata:
  name: ` + flux.LongPollName + `
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: long-poll}
spec:
  interval: 8760h
  retryInterval: 15s
  timeout: 1m
  prune: false
  sourceRef: {kind: OCIRepository, name: ` + flux.LongPollName + `}
`

// pollIntervalFormat takes further annotations and an interval. It sets those on the OCIRepository that the join created, and leaves
// the rest alone. It never has the address: a cluster with a wrong address could not fetch the correction.
const pollIntervalFormat = `---
apiVersion: ` + flux.SourceAPI + `
kind: OCIRepository
metadata:
  name: ` + flux.RootName + `
  namespace: ` + flux.Namespace + `
  annotations: {` + flux.SSAAnnotation + `: Merge, ` + flux.PruneAnnotation + `: disabled%s}
spec:
  interval: %s
`

func writePollInterval(text *bytes.Buffer, link flux.Link, annotations string) {
	fmt.Fprintf(text, pollIntervalFormat, annotations, link.IndexInterval())
}

// WakeUp returns the answer to a long poll, for an index that changed at a moment. It repeats the index's interval, because
// Flux applies both under one field manager, so that either drops the fields which it leaves out.
func WakeUp(link flux.Link, changedAt time.Time) *Artifact {
	return fromRecipe(func() []byte {
		var text bytes.Buffer
		writePollInterval(&text, link, fmt.Sprintf(", %s: %q", flux.RequestedAtAnnotation, changedAt.UTC().Format(time.RFC3339Nano)))
		return packMember(compressed, endOfArchive, file{objectsFile, [][]byte{text.Bytes()}}, kustomization("", objectsFile))
	})
}
