package artifact

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/intern"
)

// Index is what a cluster's index is built from.
type Index struct {
	Decisions []plan.Decision
	// Releases and Reporting have an entry for each Decision, in the same order.
	Releases  []*Artifact
	Reporting []flux.Reporting
	Link      flux.Link
	// OrphanedCharts are the Plan's.
	OrphanedCharts []string
	// Credentials have the cluster's addresses. With Rotate, the index also carries their token.
	Credentials join.Credentials
	Rotate      bool
}

// Index packs a cluster's index.
func (b *Builder) Index(index Index) *Artifact {
	order := orderOf(index.Decisions)
	recipe := indexRecipe{
		url: "oci://" + index.Credentials.ReleaseRepository(), emptyDigest: b.empty.Digest, link: index.Link,
		entries: index.entries(order), gates: order.gates(index.Releases), orphanedCharts: index.OrphanedCharts,
	}
	if index.Rotate {
		for _, secret := range index.Credentials.RotationSecrets() {
			recipe.secrets = fmt.Appendf(recipe.secrets, "---\n%s\n", manifest.Encode(secret))
		}
	}
	return fromRecipe(recipe.pack)
}

// indexRecipe has what it takes to pack an index again.
type indexRecipe struct {
	url, emptyDigest string
	link             flux.Link
	// secrets is the text of the Secrets with a new token, if there is one.
	secrets []byte
	entries []*entry
	gates   []gate

	orphanedCharts []string
}

func (r *indexRecipe) pack() []byte {
	const usualSize, objectsOfTheLink = 1 << 10, 5
	text := bytes.NewBuffer(make([]byte, 0, (len(r.entries)+len(r.gates)+objectsOfTheLink)*usualSize))
	writePollInterval(text, r.link, "")
	if r.link.LongPoll {
		fmt.Fprintf(text, longPollFormat, r.url, r.link.Pause())
	}
	r.writeReporting(text)
	text.WriteString(providerKustomization)
	text.Write(r.secrets)
	top := kustomization("", objectsFile)
	if slices.ContainsFunc(r.entries, func(e *entry) bool { return e.helm.used }) {
		text.WriteString(chartsAlert + joinSettings)
		top.parts = append(top.parts, joinReplacements)
	}
	for _, entry := range r.entries {
		entry.write(text, r.url)
	}
	for _, gate := range r.gates {
		gate.write(text)
	}
	files := []file{top, kustomization(emptyFolder), {providerFolder + "/" + objectsFile, [][]byte{providerTimeout}}}
	if len(r.orphanedCharts) > 0 {
		files = append(files, writeRetirement(text, r.orphanedCharts))
	}
	return packMember(compressed, endOfArchive, append([]file{{objectsFile, [][]byte{text.Bytes()}}}, files...)...)
}

// sharedEntries lets clusters share the entries that they have in common, so that an index's recipe is much smaller than its layer.
var sharedEntries intern.Table[entry]

// entries returns an entry for each release that fits the index.
func (index *Index) entries(order ordering) []*entry {
	entries := make([]*entry, 0, len(index.Decisions))
	for i := range index.Decisions {
		d := &index.Decisions[i]
		e := entry{release: d.Release, createOnly: !d.Action.Commands(), interval: flux.ReportInterval, Reporting: index.Reporting[i]}
		switch d.Action {
		case plan.Omit:
			continue
		case plan.Keep:
			e.digest = noDigest
		case plan.Remove:
			e.digest, e.timeout = index.Releases[i].Digest, flux.DefaultTimeout
		case plan.Pin, plan.KeepOrInstall:
			e.digest, e.wait, e.timeout = index.Releases[i].Digest, d.Options.Wait, d.Options.Timeout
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
		// Only its health tells Helm's outcome, even if Helm itself waits for nothing.
		if e.helm = helmEntryOf(d); e.helm.installs || e.helm.uninstalls != "" {
			e.wait, e.timeout = e.helm.installs, e.timeout+helmMargin
		}
		entries = append(entries, sharedEntries.Pointer(e))
	}
	return entries
}

// noDigest is the digest of a placeholder. No artifact has it, so resuming a placeholder by hand applies nothing.
const noDigest = "sha256:0000000000000000000000000000000000000000000000000000000000000000"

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
	helm     helmEntry
	flux.Reporting
}

// request is the value of the annotation that has Flux check the release at once, whenever it changes. It may be empty.
func (e *entry) request() string {
	if e.AskedAt == 0 {
		return e.question
	}
	return time.Unix(int64(e.AskedAt), 0).UTC().Format(time.RFC3339)
}

func (e *entry) write(text *bytes.Buffer, url string) {
	placeholder := e.digest == noDigest
	begin := func(apiVersion, kind string, role flux.Role, annotations ...string) {
		fmt.Fprintf(text, "---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s%s\n  namespace: %s\n  labels: {%s: %s}\n",
			apiVersion, kind, flux.ReleasePrefix, e.release, flux.Namespace, flux.RoleLabel, role)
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
	begin(flux.SourceAPI, "OCIRepository", flux.RoleRelease, fmt.Sprintf("%s: %q", flux.EventDigestAnnotation, e.digest))
	fmt.Fprintf(text, "  interval: 12h\n  url: %s\n  ref: {digest: %q}\n  secretRef: {name: %s}\n", url, e.digest, flux.PullSecret)

	var mark []string
	if e.mark != (flux.Mark{}) {
		mark = append(mark, fmt.Sprintf("%s: %q", flux.MarkAnnotation, e.mark.Text(e.digest)))
	}
	if request := e.request(); request != "" {
		mark = append(mark, fmt.Sprintf("%s: %q", flux.RequestedAtAnnotation, request))
	}
	if e.question != "" {
		mark = append(mark, fmt.Sprintf("%s: %q", flux.QuestionAnnotation, e.question))
	}
	if e.helm.inArtifact {
		mark = append(mark, withJoinSettings+`: "true"`)
	}
	begin(flux.KustomizeAPI, "Kustomization", e.Role, mark...)
	fmt.Fprintf(text, "  interval: %s\n  retryInterval: 1m\n  prune: %t\n  deletionPolicy: Orphan\n", e.interval, !e.helm.adopting)
	fmt.Fprintf(text, "  sourceRef: {kind: OCIRepository, name: %s%s}\n", flux.ReleasePrefix, e.release)
	if placeholder {
		return
	}
	fmt.Fprintf(text, "  wait: %t\n  timeout: %s\n", e.wait, e.timeout)
	e.helm.write(text, e.release)
	if e.dependsOn != "" {
		text.WriteString("  dependsOn:\n")
	}
	for name := range strings.FieldsSeq(e.dependsOn) {
		fmt.Fprintf(text, "    - name: %s\n", name)
	}
}
