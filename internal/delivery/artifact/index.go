package artifact

import (
	"bytes"
	"fmt"
	"strconv"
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
	contents := &index{
		url: "oci://" + credentials.ReleaseRepository(), pollInterval: credentials.PollInterval,
		entries: entriesOf(releases, set.Releases), gates: gatesOf(releases, set.Releases),
	}
	if rotate {
		for _, secret := range credentials.RotationSecrets() {
			contents.secrets = fmt.Appendf(contents.secrets, "---\n%s\n", manifest.Encode(secret))
		}
	}
	p, layer := contents.pack()
	defer p.release()
	set.Index = newArtifact("", nil, layer)
	set.Index.recipe, set.Index.PollInterval = contents, credentials.PollInterval
	return set
}

// index is the recipe of an index. Clusters share the entries that they have in common, so it is a tenth the size of the layer.
type index struct {
	url          string
	pollInterval time.Duration
	// secrets is the text of the Secrets with a new token, if there is one.
	secrets []byte
	entries []*entry
	gates   []*gate
}

var (
	sharedEntries intern.Table[entry]
	sharedGates   intern.Table[gate]
)

func (i *index) pack() (*packer, []byte) {
	p := newPacker(stored)
	// The index sets the poll interval but never the address: a cluster with a wrong address could not fetch the correction.
	fmt.Fprintf(&p.text, pollIntervalFormat, i.pollInterval)
	p.text.WriteString(pullErrorsAlert)
	p.text.WriteString(providerKustomization)
	p.text.Write(i.secrets)
	for _, entry := range i.entries {
		entry.write(&p.text, i.url)
	}
	for _, gate := range i.gates {
		gate.write(&p.text)
	}
	p.addObjects([][]byte{p.text.Bytes()}, false)
	p.addKustomization(emptyFolder+"/kustomization.yaml", nil)
	p.addFile(providerFolder+"/"+objectsFile, providerTimeout)
	return p, p.finish()
}

// entriesOf returns an entry for each release that fits the index. artifacts are those of releases, in order.
func entriesOf(releases []plan.Release, artifacts []*Artifact) []*entry {
	entries := make([]*entry, 0, len(releases))
	for i := range releases {
		release := &releases[i]
		e := entry{release: release.Name, createOnly: release.Keeps(), interval: flux.ReportInterval}
		switch {
		case release.OverLimit:
			continue
		case release.Keeps() && !release.Installs:
			e.digest = noDigest
		case release.Removing:
			e.digest, e.createOnly, e.timeout = artifacts[i].Digest, false, flux.DefaultTimeout
		default:
			e.digest, e.wait, e.timeout = artifacts[i].Digest, release.Options.Wait, release.Options.Timeout
			e.interval, e.dependsOn = release.Options.Interval(), strings.Join(fluxDependencies(releases, release), " ")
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
}

var usualInterval, usualTimeout = flux.ReportInterval.String(), flux.DefaultTimeout.String()

func durationText(d time.Duration) string {
	switch d {
	case flux.ReportInterval:
		return usualInterval
	case flux.DefaultTimeout:
		return usualTimeout
	}
	return d.String()
}

// write runs for each release of each cluster on every edit, so it joins strings rather than encode objects.
func (e *entry) write(text *bytes.Buffer, url string) {
	placeholder := e.digest == noDigest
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
		switch namesDigest := kind == "OCIRepository" && !placeholder; {
		case namesDigest && e.createOnly:
			write("  annotations: {"+createOnly+", "+flux.EventDigestAnnotation+": \"", e.digest, "\"}\n")
		case namesDigest:
			write("  annotations: {"+flux.EventDigestAnnotation+": \"", e.digest, "\"}\n")
		case e.createOnly:
			write("  annotations: {" + createOnly + "}\n")
		}
		if write("spec:\n"); placeholder {
			write("  suspend: true\n")
		}
	}
	begin(flux.SourceAPI, "OCIRepository")
	write("  interval: 12h\n  url: ", url, "\n  ref: {digest: \"", e.digest, "\"}\n  secretRef: {name: "+flux.PullSecret+"}\n")

	begin(flux.KustomizeAPI, "Kustomization")
	write("  interval: ", durationText(e.interval), "\n  retryInterval: 1m\n  prune: true\n  deletionPolicy: Orphan\n"+
		"  sourceRef: {kind: OCIRepository, name: "+flux.ReleasePrefix, e.release, "}\n")
	if placeholder {
		return
	}
	write("  wait: ", strconv.FormatBool(e.wait), "\n  timeout: ", durationText(e.timeout), "\n")
	if e.dependsOn != "" {
		write("  dependsOn:\n")
	}
	for name := range strings.FieldsSeq(e.dependsOn) {
		write("    - name: ", name, "\n")
	}
}
