package artifact

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/intern"
)

// Set is everything that one cluster may pull.
type Set struct {
	Index *Artifact
	// Releases has an artifact for each Decision, in the same order. It is nil if the content is unknown.
	Releases []*Artifact
}

// Build packs the content of a cluster's Decisions, and its index. With rotate,
// the index also carries the token of these credentials.
func (b *Builder) Build(decisions []plan.Decision, credentials join.Credentials, rotate bool) Set {
	set := Set{Releases: make([]*Artifact, len(decisions))}
	for i := range decisions {
		set.Releases[i] = b.Release(&decisions[i].Content)
	}
	order := orderOf(decisions)
	entries, gates := entriesOf(decisions, set.Releases, order), order.gates(set.Releases)
	url, pollInterval := "oci://"+credentials.ReleaseRepository(), credentials.PollInterval
	var secrets []byte
	if rotate {
		for _, secret := range credentials.RotationSecrets() {
			secrets = fmt.Appendf(secrets, "---\n%s\n", manifest.Encode(secret))
		}
	}
	recipe := func() []byte { return packIndex(url, pollInterval, secrets, entries, gates) }
	set.Index = newArtifact("", nil, recipe())
	set.Index.recipe, set.Index.PollInterval = recipe, pollInterval
	return set
}

// packIndex returns the layer of an index. secrets is the text of the Secrets with a new token, if there is one.
func packIndex(url string, pollInterval time.Duration, secrets []byte, entries []*entry, gates []gate) []byte {
	const usualSize = 1 << 10
	text := bytes.NewBuffer(make([]byte, 0, (len(entries)+len(gates)+1)*usualSize))
	// The index sets the poll interval but never the address: a cluster with a wrong address could not fetch the correction.
	fmt.Fprintf(text, pollIntervalFormat, pollInterval)
	text.WriteString(pullErrorsAlert + providerKustomization)
	text.Write(secrets)
	for _, entry := range entries {
		entry.write(text, url)
	}
	for _, gate := range gates {
		gate.write(text)
	}
	return packMember(stored, endOfArchive, file{objectsFile, [][]byte{text.Bytes()}}, kustomization("", objectsFile),
		kustomization(emptyFolder), file{providerFolder + "/" + objectsFile, [][]byte{providerTimeout}})
}

// sharedEntries lets clusters share the entries that they have in common, so that an index's recipe is a tenth the size of its layer.
var sharedEntries intern.Table[entry]

// entriesOf returns an entry for each release that fits the index. artifacts are those of decisions, in order.
func entriesOf(decisions []plan.Decision, artifacts []*Artifact, order ordering) []*entry {
	entries := make([]*entry, 0, len(decisions))
	for i := range decisions {
		d := &decisions[i]
		e := entry{release: d.Release, createOnly: !d.Action.Commands(), interval: flux.ReportInterval}
		switch d.Action {
		case plan.Omit:
			continue
		case plan.Keep:
			e.digest = noDigest
		case plan.Remove:
			e.digest, e.timeout = artifacts[i].Digest, flux.DefaultTimeout
		case plan.Pin, plan.KeepOrInstall:
			e.digest, e.wait, e.timeout = artifacts[i].Digest, d.Options.Wait, d.Options.Timeout
			e.interval, e.dependsOn = d.Options.Interval(), strings.Join(order.waitsFor(d), " ")
		}
		if revision := d.Revision; d.Action != plan.Keep && (revision.Hash != "" || d.Action == plan.Remove) {
			e.mark = flux.Mark{
				SyncedObject: revision.SyncedObject, Number: revision.Number, Hash: revision.Hash, Rendered: d.Rendered(), Removal: string(d.Removal),
			}
		}
		if d.Action == plan.Pin {
			e.question = d.Question
		}
		entries = append(entries, sharedEntries.Pointer(e))
	}
	return entries
}

const (
	// noDigest is the digest of a placeholder. No artifact has it, so resuming a placeholder by hand applies nothing.
	noDigest = "sha256:0000000000000000000000000000000000000000000000000000000000000000"

	// pollIntervalFormat sets one field of the OCIRepository that the join created, and leaves the others alone.
	pollIntervalFormat = `---
apiVersion: ` + flux.SourceAPI + `
kind: OCIRepository
metadata:
  name: ` + flux.RootName + `
  namespace: ` + flux.Namespace + `
  annotations: {` + flux.SSAAnnotation + `: Merge, ` + flux.PruneAnnotation + `: disabled}
spec:
  interval: %s
`

	// pullErrorsAlert reports failed pulls, which are events of an OCIRepository and not of its Kustomization.
	// It comes with the index so that it reaches clusters that have already joined. It is not part of the
	// join's Alert, whose list of sources the index and a later join would take from each other.
	pullErrorsAlert = `---
apiVersion: ` + flux.NotificationAPI + `
kind: Alert
metadata:
  name: ` + flux.PullErrorsAlert + `
  namespace: ` + flux.Namespace + `
  labels: {` + flux.RoleLabel + `: index}
spec:
  providerRef: {name: ` + flux.RootName + `}
  eventSeverity: error
  eventSources:
    - {kind: OCIRepository, name: "*", matchLabels: {` + flux.RoleLabel + `: index}}
    - {kind: OCIRepository, name: "*", matchLabels: {` + flux.RoleLabel + `: release}}
`
)

// entry is a release's OCIRepository and Kustomization in an index.
type entry struct {
	// digest is noDigest for a placeholder, which is suspended and so installs nothing.
	release, digest string
	// createOnly leaves the pair alone on a cluster that has it, and keeps it from being pruned.
	createOnly        bool
	wait              bool
	interval, timeout time.Duration
	// dependsOn has the names of the Kustomizations that it waits for, with spaces between them.
	dependsOn string
	// mark is zero for a placeholder, and for a release that has no revisions.
	mark flux.Mark
	// question, if set, has Flux check the release again.
	question string
}

func (e *entry) write(text *bytes.Buffer, url string) {
	placeholder := e.digest == noDigest
	begin := func(apiVersion, kind string, annotations ...string) {
		fmt.Fprintf(text, "---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s%s\n  namespace: %s\n  labels: {%s: release}\n",
			apiVersion, kind, flux.ReleasePrefix, e.release, flux.Namespace, flux.RoleLabel)
		if placeholder {
			annotations = nil
		}
		if e.createOnly {
			annotations = append([]string{flux.SSAAnnotation + ": IfNotPresent"}, annotations...)
		}
		if len(annotations) > 0 {
			fmt.Fprintf(text, "  annotations: {%s}\n", strings.Join(annotations, ", "))
		}
		text.WriteString("spec:\n")
		if placeholder {
			text.WriteString("  suspend: true\n")
		}
	}
	// The event of a failed pull has no revision, so an annotation tells the hub which digest it is about.
	begin(flux.SourceAPI, "OCIRepository", fmt.Sprintf("%s: %q", flux.EventDigestAnnotation, e.digest))
	fmt.Fprintf(text, "  interval: 12h\n  url: %s\n  ref: {digest: %q}\n  secretRef: {name: %s}\n", url, e.digest, flux.PullSecret)

	var mark []string
	if e.mark != (flux.Mark{}) {
		mark = append(mark, fmt.Sprintf("%s: %q", flux.MarkAnnotation, e.mark.Text(e.digest)))
	}
	if e.question != "" {
		mark = append(mark, fmt.Sprintf("%s: %q, %s: %[2]q", flux.RequestedAtAnnotation, e.question, flux.QuestionAnnotation))
	}
	begin(flux.KustomizeAPI, "Kustomization", mark...)
	fmt.Fprintf(text, "  interval: %s\n  retryInterval: 1m\n  prune: true\n  deletionPolicy: Orphan\n", e.interval)
	fmt.Fprintf(text, "  sourceRef: {kind: OCIRepository, name: %s%s}\n", flux.ReleasePrefix, e.release)
	if placeholder {
		return
	}
	fmt.Fprintf(text, "  wait: %t\n  timeout: %s\n", e.wait, e.timeout)
	if e.dependsOn != "" {
		text.WriteString("  dependsOn:\n")
	}
	for name := range strings.FieldsSeq(e.dependsOn) {
		fmt.Fprintf(text, "    - name: %s\n", name)
	}
}
