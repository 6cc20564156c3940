package artifact

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Set is everything that one cluster may pull.
type Set struct {
	Index *Artifact
	// Releases has an artifact for each release that was passed to Build, in the same order. The index
	// does not name the artifact of a held release, which is nil if the release's content is unknown.
	Releases []*Artifact
}

// Build packs a cluster's releases, as [plan.Releases] returns them, and its index. With
// rotate, the index also carries the token of these credentials.
func (b *Builder) Build(releases []plan.Release, credentials join.Credentials, rotate bool) Set {
	set := Set{Releases: make([]*Artifact, len(releases))}
	for i := range releases {
		set.Releases[i] = b.Release(&releases[i])
	}
	p := newPacker()
	defer p.release()
	// The index sets the poll interval but never the address: a cluster with a wrong address could not fetch the correction.
	fmt.Fprintf(&p.text, pollIntervalFormat, credentials.PollInterval)
	p.text.WriteString(pullErrorsAlert)
	if rotate {
		for _, secret := range credentials.RotationSecrets() {
			p.text.WriteString("---\n")
			p.text.Write(manifest.Encode(secret))
			p.text.WriteByte('\n')
		}
	}
	writeEntries(&p.text, "oci://"+credentials.ReleaseRepository(), releases, set.Releases)
	writeGates(&p.text, releases, set.Releases)

	layer := p.finish([][]byte{p.text.Bytes()}, false, emptyFolder)
	set.Index = newArtifact("", nil, layer)
	set.Index.own, set.Index.PollInterval = bytes.Clone(layer), credentials.PollInterval
	return set
}

// writeEntries writes an entry for each release that fits the index. artifacts are those of releases, in order.
func writeEntries(text *bytes.Buffer, url string, releases []plan.Release, artifacts []*Artifact) {
	for i := range releases {
		switch release := &releases[i]; {
		case release.OverLimit:
		case release.Keeps() && !release.Installs:
			entry{release: release.Name, url: url, digest: noDigest, createOnly: true}.write(text)
		case release.Removing:
			entry{release: release.Name, url: url, digest: artifacts[i].Digest, options: &render.Options{Timeout: flux.DefaultTimeout}}.write(text)
		default:
			entry{
				release: release.Name, url: url, digest: artifacts[i].Digest, createOnly: release.Keeps(),
				options: &release.Options, dependsOn: fluxDependencies(releases, release),
			}.write(text)
		}
	}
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
	release, url, digest string
	// createOnly leaves the pair alone on a cluster that has it, and keeps it from being pruned.
	createOnly bool
	// options are nil for a placeholder, which is suspended and so installs nothing.
	options *render.Options
	// dependsOn has the names of the Kustomizations that it waits for.
	dependsOn []string
}

// write runs for each release of each cluster on every edit, so it joins strings rather than encode objects.
func (e entry) write(text *bytes.Buffer) {
	write := func(parts ...string) {
		for _, part := range parts {
			text.WriteString(part)
		}
	}
	begin := func(apiVersion, kind string) {
		write("---\napiVersion: ", apiVersion, "\nkind: ", kind, "\nmetadata:\n  name: "+flux.ReleasePrefix, e.release,
			"\n  namespace: "+flux.Namespace+"\n  labels: {"+flux.RoleLabel+": release}\n")
		const createOnly = flux.SSAAnnotation + ": IfNotPresent"
		// The event of a failed pull has no revision, so an annotation tells the hub which digest it is about.
		switch namesDigest := kind == "OCIRepository" && e.options != nil; {
		case namesDigest && e.createOnly:
			write("  annotations: {"+createOnly+", "+flux.EventDigestAnnotation+": \"", e.digest, "\"}\n")
		case namesDigest:
			write("  annotations: {"+flux.EventDigestAnnotation+": \"", e.digest, "\"}\n")
		case e.createOnly:
			write("  annotations: {" + createOnly + "}\n")
		}
		if write("spec:\n"); e.options == nil {
			write("  suspend: true\n")
		}
	}
	begin(flux.SourceAPI, "OCIRepository")
	write("  interval: 12h\n  url: ", e.url, "\n  ref: {digest: \"", e.digest, "\"}\n  secretRef: {name: "+flux.PullSecret+"}\n")

	begin(flux.KustomizeAPI, "Kustomization")
	write("  interval: ", flux.ReportInterval.String(), "\n  retryInterval: 1m\n  prune: true\n  deletionPolicy: Orphan\n"+
		"  sourceRef: {kind: OCIRepository, name: "+flux.ReleasePrefix, e.release, "}\n")
	if e.options == nil {
		return
	}
	write("  wait: ", strconv.FormatBool(e.options.Wait), "\n  timeout: ", e.options.Timeout.String(), "\n")
	if len(e.dependsOn) > 0 {
		write("  dependsOn:\n")
	}
	for _, name := range e.dependsOn {
		write("    - name: ", name, "\n")
	}
}
