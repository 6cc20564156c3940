package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// ChooseComparison returns the revisions that the arguments name, or the defaults. from is nil if there is only one revision.
func ChooseComparison(revisions view.Revisions, numbers []string) (from, to *fleetv1.SyncedObjectRevision, err error) {
	if to = revisions.Latest(); len(numbers) == 2 {
		if to, err = FindRevision(revisions, numbers[1]); err != nil {
			return nil, nil, err
		}
	}
	if len(numbers) > 0 {
		from, err = FindRevision(revisions, numbers[0])
		return from, to, err
	}
	return BaseOf(revisions, to), to, nil
}

// BaseOf returns what a revision is compared with by default: the last one before it that was stable, or else the one just
// before it. It is nil if no earlier one is kept.
func BaseOf(revisions view.Revisions, of *fleetv1.SyncedObjectRevision) *fleetv1.SyncedObjectRevision {
	earlier := revisions.History[:slices.Index(revisions.History, of)]
	return cmp.Or(revisions.LastComplete(earlier), earlier.Latest())
}

// revisionContent is a revision, taken apart to be compared.
type revisionContent struct {
	// options has the selector and every other field that is not an object, as YAML.
	options string
	diff.Side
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
	if spec.Objects, spec.Manifests, spec.Archive = nil, "", nil; spec.Helm != nil {
		spec.Helm = &fleetv1.HelmSpec{ValuesFrom: spec.Helm.ValuesFrom}
	}
	options, err := yaml.Marshal(spec)
	return revisionContent{options: string(options), Side: diff.Side{Helm: source.Helm, Objects: source.Objects}}, err
}

// DiffRevisions returns a unified diff with a file for the options, and one for each object.
func DiffRevisions(ctx context.Context, obj *fleetv1.SyncedObject, from, to *fleetv1.SyncedObjectRevision) (string, error) {
	before, beforeErr := contentOf(obj, from)
	after, afterErr := contentOf(obj, to)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return "", err
	}
	objects, err := diff.Objects(before.Side, after.Side, predictor(ctx, nil))
	return diff.Unified("spec", before.options, after.options) + diffSecrets(from, to) + objects, err
}
