package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

func (a *app) rolloutDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff NAME [A [B]]",
		Short: "Compare two revisions of a SyncedObject",
		Long: `Print the difference between two revisions: their selectors, their options and each of their objects.

With no number, it shows what the newest revision changes, from the last one before it that completed its rollout.
With A, it compares revision A with the newest. With A and B, it compares those two.

The values of Secrets are masked, and ${cluster...} is not filled in.`,
		Example: "  tenderctl rollout diff -n stores pos\n  tenderctl rollout diff -n stores pos 3 5",
	}
	return a.onSyncedObject(cmd, 2, func(ctx context.Context, f fleet, obj *fleetv1.SyncedObject, numbers []string) error {
		revisions, err := f.revisionsOf(ctx, obj)
		if err != nil {
			return err
		}
		from, to, err := chooseComparison(revisions, numbers)
		if err != nil {
			return err
		}
		if len(numbers) < 2 && to.Spec.Hash != revision.Hash(&obj.Spec) {
			a.warnf("the spec has an edit that is not shown, because it is invalid or the hub has not recorded it yet")
		}
		text, err := diffRevisions(obj, from, to)
		switch {
		case err != nil:
			return err
		case from == nil:
			fmt.Fprintf(a.Out, "Revision %d, which has none before it:\n%s", to.Spec.Number, printable(text))
		case text == "":
			fmt.Fprintf(a.ErrOut, "Revisions %d and %d have the same objects, selector and options.\n", from.Spec.Number, to.Spec.Number)
		default:
			fmt.Fprintf(a.Out, "From revision %d to revision %d:\n%s", from.Spec.Number, to.Spec.Number, printable(text))
		}
		return nil
	})
}

// chooseComparison returns the revisions that the arguments name, or the defaults. from is nil if there is only one revision.
func chooseComparison(revisions view.Revisions, numbers []string) (from, to *fleetv1.SyncedObjectRevision, err error) {
	if to = revisions.Latest(); len(numbers) == 2 {
		if to, err = findRevision(revisions, numbers[1]); err != nil {
			return nil, nil, err
		}
	}
	if len(numbers) > 0 {
		from, err = findRevision(revisions, numbers[0])
		return from, to, err
	}
	earlier := revisions.History[:len(revisions.History)-1]
	return cmp.Or(revisions.LastComplete(earlier), earlier.Latest()), to, nil
}

// revisionContent is a revision, taken apart to be compared.
type revisionContent struct {
	// options has the selector and every other field that is not an object, as YAML.
	options string
	objects []manifest.Object
}

func contentOf(obj *fleetv1.SyncedObject, of *fleetv1.SyncedObjectRevision) (revisionContent, error) {
	if of == nil {
		return revisionContent{}, nil
	}
	spec, err := revision.Content(of)
	if err != nil {
		return revisionContent{}, err
	}
	source := render.Parse(&fleetv1.SyncedObject{ObjectMeta: obj.ObjectMeta, Spec: revision.Merge(spec, obj.Spec)})
	if source.Err != nil {
		return revisionContent{}, fmt.Errorf("reading revision %d: %w", of.Spec.Number, source.Err)
	}
	spec.Objects, spec.Manifests, spec.Archive = nil, "", nil
	options, err := yaml.Marshal(spec)
	return revisionContent{options: string(options), objects: source.Objects}, err
}

// diffRevisions returns a unified diff with a file for the options, and one for each object.
func diffRevisions(obj *fleetv1.SyncedObject, from, to *fleetv1.SyncedObjectRevision) (string, error) {
	before, beforeErr := contentOf(obj, from)
	after, afterErr := contentOf(obj, to)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return "", err
	}
	var all strings.Builder
	all.WriteString(diff.Unified("spec", before.options, after.options))
	for _, change := range diff.ObjectChanges(before.objects, after.objects) {
		text, err := change.UnifiedDiff()
		if err != nil {
			return "", err
		}
		all.WriteString(text)
	}
	return all.String(), nil
}
