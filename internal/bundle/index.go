package bundle

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
)

// ReportInterval is how often a cluster repairs drift, and so reports on each release.
const ReportInterval = 10 * time.Minute

// Bundle is everything that one cluster may pull.
type Bundle struct {
	Index *Artifact
	// Releases has an artifact for each release that was passed to Build, in the same order. The index
	// does not name the artifact of a held release, which is nil if the release's content is unknown.
	Releases []*Artifact
}

// Build packs a cluster's releases, as [Plan] returns them, and its index. With
// rotate, the index also carries the token of these credentials.
func (b *Builder) Build(releases []Release, credentials Credentials, rotate bool) Bundle {
	bundle := Bundle{Releases: make([]*Artifact, len(releases))}
	for i := range releases {
		bundle.Releases[i] = b.Release(&releases[i])
	}
	url := "oci://" + credentials.ReleaseRepository()
	bundle.Index = b.pack("", func(text *bytes.Buffer) {
		// The index sets the poll interval but never the address: a cluster with a wrong address could not fetch the correction.
		fmt.Fprintf(text, pollIntervalFormat, credentials.PollInterval)
		text.WriteString(pullErrorsAlert)
		if rotate {
			for _, secret := range credentials.rotation() {
				text.WriteString("---\n")
				text.Write(encode(secret))
				text.WriteByte('\n')
			}
		}
		for i := range releases {
			switch release := &releases[i]; {
			case release.OverLimit:
			case release.Held != "":
				writeEntry(text, release.Name, url, noDigest, nil, nil)
			case release.Removing:
				writeEntry(text, release.Name, url, b.empty.Digest, &Options{Timeout: defaultTimeout}, nil)
			default:
				writeEntry(text, release.Name, url, bundle.Releases[i].Digest, &release.Options, fluxDependencies(releases, release))
			}
		}
		writeGates(text, releases, bundle.Releases)
	}, emptyFolder)
	return bundle
}

const (
	sourceAPI       = "source.toolkit.fluxcd.io/v1"
	kustomizeAPI    = "kustomize.toolkit.fluxcd.io/v1"
	notificationAPI = "notification.toolkit.fluxcd.io/v1beta3"

	// roleLabel says what one of Tender's objects on a cluster is for. Patches and Alerts select by it.
	roleLabel = "tenderfleet.io/role"

	// noDigest is the digest of a placeholder. No artifact has it, so resuming a placeholder by hand applies nothing.
	noDigest = "sha256:0000000000000000000000000000000000000000000000000000000000000000"

	// pollIntervalFormat sets one field of the OCIRepository that the join created, and leaves the others alone.
	pollIntervalFormat = `---
apiVersion: ` + sourceAPI + `
kind: OCIRepository
metadata:
  name: ` + RootName + `
  namespace: ` + FluxNamespace + `
  annotations: {` + fluxSSA + `: Merge, ` + fluxPrune + `: disabled}
spec:
  interval: %s
`

	// pullErrorsAlert reports failed pulls, which are events of an OCIRepository and not of its Kustomization.
	// It comes with the index so that it reaches clusters that have already joined. It is not part of the
	// join's Alert, whose list of sources the index and a later join would take from each other.
	pullErrorsAlert = `---
apiVersion: ` + notificationAPI + `
kind: Alert
metadata:
  name: ` + PullErrorsAlert + `
  namespace: ` + FluxNamespace + `
  labels: {` + roleLabel + `: index}
spec:
  providerRef: {name: ` + RootName + `}
  eventSeverity: error
  eventSources:
    - {kind: OCIRepository, name: "*", matchLabels: {` + roleLabel + `: index}}
    - {kind: OCIRepository, name: "*", matchLabels: {` + roleLabel + `: release}}
`
)

// writeEntry writes a release's OCIRepository and Kustomization. Without options they
// are placeholders, which keep the cluster's own pair from being pruned and change nothing.
// dependsOn has the names of the Kustomizations that it waits for.
//
// It runs for each release of each cluster on every edit, so it joins strings rather than encode objects.
func writeEntry(text *bytes.Buffer, release, url, digest string, options *Options, dependsOn []string) {
	write := func(parts ...string) {
		for _, part := range parts {
			text.WriteString(part)
		}
	}
	begin := func(apiVersion, kind string) {
		write("---\napiVersion: ", apiVersion, "\nkind: ", kind, "\nmetadata:\n  name: "+ReleasePrefix, release,
			"\n  namespace: "+FluxNamespace+"\n  labels: {"+roleLabel+": release}\n")
		if options == nil {
			write("  annotations: {" + fluxSSA + ": IfNotPresent}\nspec:\n  suspend: true\n")
			return
		}
		if kind == "OCIRepository" {
			// The event of a failed pull has no revision, so this tells the hub which digest it is about.
			write("  annotations: {"+fluxEventDigest+": \"", digest, "\"}\n")
		}
		write("spec:\n")
	}
	begin(sourceAPI, "OCIRepository")
	write("  interval: 12h\n  url: ", url, "\n  ref: {digest: \"", digest, "\"}\n  secretRef: {name: "+pullSecret+"}\n")

	begin(kustomizeAPI, "Kustomization")
	write("  interval: ", ReportInterval.String(), "\n  retryInterval: 1m\n  prune: true\n  deletionPolicy: Orphan\n"+
		"  sourceRef: {kind: OCIRepository, name: "+ReleasePrefix, release, "}\n")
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
