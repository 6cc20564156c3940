package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// maxNamesShown is how many clusters are named above a change that they share.
const maxNamesShown = 10

const fluxSubstituteAnnotation = "kustomize.toolkit.fluxcd.io/substitute"

// dryRunPrefix starts the last line of a preview.
const dryRunPrefix = "Dry run: "

// previewSync is sync with --dry-run. It prints the changes on each cluster, or the SyncedObject itself with --output.
func (a *app) previewSync(ctx context.Context, f fleet, old, obj *fleetv1.SyncedObject, o syncOptions) error {
	strategy, err := a.checkStrategy(ctx, f, obj)
	if err != nil {
		return err
	}
	// The API server has rules of its own, such as for names and for what is immutable.
	dryRun := client.NewDryRunClient(f)
	if _, err := saveSyncedObject(ctx, dryRun, old, obj.DeepCopy()); apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") {
		a.warnf("you may not write SyncedObjects, so the API server has not checked this one")
	} else if err != nil {
		return err
	}
	if o.output != "" {
		// A Flux on the hub that has postBuild would fail on ${cluster.name}, and empty the ${NAME} of a script.
		annotations := map[string]string{fluxSubstituteAnnotation: "disabled"}
		for key, value := range map[string]string{fleetv1.ChangeCauseAnnotation: o.message, fleetv1.ChartAnnotation: obj.Annotations[fleetv1.ChartAnnotation]} {
			if value != "" {
				annotations[key] = value
			}
		}
		text, err := readableManifestOf(obj, annotations)
		fmt.Fprint(a.Out, text)
		return err
	}

	if status := old.Status.Rollout; status != nil && status.Phase != fleetv1.RolloutComplete {
		a.warnf("this compares with revision %d, whose rollout is not complete, so more may change on a cluster that does not run it", status.Revision)
	}
	var stages *stagePreview
	switch {
	case strategy == nil && obj.Spec.RolloutStrategy != "":
		a.warnf("the stages are not shown, because you may not list RolloutStrategies")
	case strategy != nil && o.now:
		fmt.Fprintf(a.Out, "It would be promoted, and so skip the stages and windows of the RolloutStrategy %s.\n\n", strategy.Name)
	case strategy != nil && strategy.Err == nil:
		stages = &stagePreview{strategy: strategy}
	}
	return a.previewChanges(ctx, f, obj, stages, o.diff)
}

// previewChanges prints what the namespace's clusters would gain, change or lose if obj were on the hub as given:
// object by object or, with byField, as a diff. Clusters with the same changes are named together. stages may be nil.
func (a *app) previewChanges(ctx context.Context, f fleet, obj *fleetv1.SyncedObject, stages *stagePreview, byField bool) error {
	snapshot, err := f.snapshot(ctx)
	if err != nil {
		return err
	}
	var summary changeSummary
	comparison := diff.NewComparison(diff.SecretValuesOf(append(snapshot.objects, *obj)))
	edited := render.Parse(obj)
	sources := snapshot.sources.With(edited)
	for i := range snapshot.clusters {
		cluster := &snapshot.clusters[i]
		before, after := snapshot.plan(cluster, snapshot.sources), snapshot.plan(cluster, sources)
		if member, concerned := view.MemberOf(cluster, edited, before, after); concerned && stages != nil {
			stages.add(member, cluster, time.Now())
		}
		changes := comparison.ReleaseChanges(before, after)
		summary.add(cluster.Name, changes)
		comparison.Add(cluster, cluster, changes)
	}
	a.warnOfGuesses(snapshot)
	if byField {
		groups, err := comparison.Groups()
		if err != nil {
			return err
		}
		writeGroups(a.Out, groups)
	} else {
		summary.write(a.Out)
	}
	if stages != nil {
		stages.write(a.Out)
	}
	fmt.Fprintf(a.Out, "%sthis would affect %d of %s in namespace %s.\n",
		dryRunPrefix, summary.affected, counted(len(snapshot.clusters), "cluster"), f.namespace)
	return nil
}

// changeSummary lists the objects that change, without their fields.
type changeSummary struct {
	affected int
	texts    []string
	clusters map[string][]string
}

func (s *changeSummary) add(cluster string, changes []diff.ReleaseChange) {
	if len(changes) == 0 {
		return
	}
	var text strings.Builder
	for _, change := range changes {
		fmt.Fprintf(&text, "  release %s\n", change.Release)
		for _, line := range change.Lines() {
			fmt.Fprintf(&text, "    %s\n", oneLine(line))
		}
	}
	if s.affected++; s.clusters == nil {
		s.clusters = map[string][]string{}
	}
	if s.clusters[text.String()] == nil {
		s.texts = append(s.texts, text.String())
	}
	s.clusters[text.String()] = append(s.clusters[text.String()], cluster)
}

func (s *changeSummary) write(w io.Writer) {
	for _, text := range s.texts {
		fmt.Fprintf(w, "%s\n%s\n", someNames(s.clusters[text], maxNamesShown), text)
	}
}

// someNames lists the first few names, and says how many more there are.
func someNames(names []string, limit int) string {
	text := strings.Join(names[:min(len(names), limit)], ", ")
	if len(names) > limit {
		text += fmt.Sprintf(" and %d more", len(names)-limit)
	}
	return text
}
