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
	// Releases has the artifact of each release that it was built from, in order. That of
	// a held release is not in the index, and is nil if its content is unknown.
	Releases []*Artifact
}

// Build packs a cluster's releases and its index. With rotate, the index also
// carries the token of these credentials.
func (b *Builder) Build(releases []Release, credentials Credentials, rotate bool) Bundle {
	bundle := Bundle{Releases: make([]*Artifact, len(releases))}
	for i := range releases {
		bundle.Releases[i] = b.Release(&releases[i])
	}
	url := "oci://" + credentials.ReleaseRepository()
	bundle.Index = b.pack("", func(text *bytes.Buffer) {
		// The index sets how often the cluster polls, but never where: a wrong address could not be taken back.
		fmt.Fprintf(text, rootInterval, credentials.PollInterval)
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
				writeEntry(text, release.Name, url, noDigest, nil)
			case release.Removing:
				writeEntry(text, release.Name, url, b.empty.Digest, &Options{Timeout: defaultTimeout})
			default:
				writeEntry(text, release.Name, url, bundle.Releases[i].Digest, &release.Options)
			}
		}
	})
	return bundle
}

const (
	sourceAPI    = "source.toolkit.fluxcd.io/v1"
	kustomizeAPI = "kustomize.toolkit.fluxcd.io/v1"

	// roleLabel tells the index's objects from the releases', for the join's patch and its Alert.
	roleLabel = "tenderfleet.io/role"

	// noDigest resolves to nothing, should someone resume a placeholder.
	noDigest = "sha256:0000000000000000000000000000000000000000000000000000000000000000"

	rootInterval = `---
apiVersion: ` + sourceAPI + `
kind: OCIRepository
metadata:
  name: ` + RootName + `
  namespace: ` + FluxNamespace + `
  annotations: {` + fluxSSA + `: Merge, ` + fluxPrune + `: disabled}
spec:
  interval: %s
`
)

// writeEntry writes a release's OCIRepository and Kustomization. Without options they
// are placeholders, which keep the cluster's own pair from being pruned and change nothing.
//
// It runs for each release of each cluster on every edit, so it joins strings rather than encode objects.
func writeEntry(text *bytes.Buffer, release, url, digest string, options *Options) {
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
		} else {
			write("spec:\n")
		}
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
	if len(options.DependsOn) > 0 {
		write("  dependsOn:\n")
	}
	for _, dependency := range options.DependsOn {
		write("    - name: "+ReleasePrefix, dependency, "\n")
	}
}
