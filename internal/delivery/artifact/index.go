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
	url := "oci://" + credentials.ReleaseRepository()
	set.Index = b.pack("", func(text *bytes.Buffer) {
		// The index sets the poll interval but never the address: a cluster with a wrong address could not fetch the correction.
		fmt.Fprintf(text, pollIntervalFormat, credentials.PollInterval)
		text.WriteString(pullErrorsAlert)
		if rotate {
			for _, secret := range credentials.RotationSecrets() {
				text.WriteString("---\n")
				text.Write(manifest.Encode(secret))
				text.WriteByte('\n')
			}
		}
		for i := range releases {
			switch release := &releases[i]; {
			case release.OverLimit:
			case release.Held != "":
				writeEntry(text, release.Name, url, noDigest, nil, nil)
			case release.Removing:
				writeEntry(text, release.Name, url, b.empty.Digest, &render.Options{Timeout: flux.DefaultTimeout}, nil)
			default:
				writeEntry(text, release.Name, url, set.Releases[i].Digest, &release.Options, fluxDependencies(releases, release))
			}
		}
		writeGates(text, releases, set.Releases)
	}, emptyFolder)
	set.Index.PollInterval = credentials.PollInterval
	return set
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

// writeEntry writes a release's OCIRepository and Kustomization. Without options they
// are placeholders, which keep the cluster's own pair from being pruned and change nothing.
// dependsOn has the names of the Kustomizations that it waits for.
//
// It runs for each release of each cluster on every edit, so it joins strings rather than encode objects.
func writeEntry(text *bytes.Buffer, release, url, digest string, options *render.Options, dependsOn []string) {
	write := func(parts ...string) {
		for _, part := range parts {
			text.WriteString(part)
		}
	}
	begin := func(apiVersion, kind string) {
		write("---\napiVersion: ", apiVersion, "\nkind: ", kind, "\nmetadata:\n  name: "+flux.ReleasePrefix, release,
			"\n  namespace: "+flux.Namespace+"\n  labels: {"+flux.RoleLabel+": release}\n")
		if options == nil {
			write("  annotations: {" + flux.SSAAnnotation + ": IfNotPresent}\nspec:\n  suspend: true\n")
			return
		}
		if kind == "OCIRepository" {
			// The event of a failed pull has no revision, so this tells the hub which digest it is about.
			write("  annotations: {"+flux.EventDigestAnnotation+": \"", digest, "\"}\n")
		}
		write("spec:\n")
	}
	begin(flux.SourceAPI, "OCIRepository")
	write("  interval: 12h\n  url: ", url, "\n  ref: {digest: \"", digest, "\"}\n  secretRef: {name: "+flux.PullSecret+"}\n")

	begin(flux.KustomizeAPI, "Kustomization")
	write("  interval: ", flux.ReportInterval.String(), "\n  retryInterval: 1m\n  prune: true\n  deletionPolicy: Orphan\n"+
		"  sourceRef: {kind: OCIRepository, name: "+flux.ReleasePrefix, release, "}\n")
	if options == nil {
		return
	}
	write("  wait: ", strconv.FormatBool(options.Wait), "\n  timeout: ", options.Timeout.String(), "\n")
	if len(dependsOn) > 0 {
		write("  dependsOn:\n")
	}
	for _, name := range dependsOn {
		write("    - name: ", name, "\n")
	}
}
