package diff

import (
	"fmt"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Predict returns the objects that Helm is likely to make of a release, from those of its Source.
type Predict func(release *render.Helm, objects []manifest.Object) ([]manifest.Object, error)

// Side is a release before or after an edit. It is zero if the release is absent.
type Side struct {
	Helm    *render.Helm
	Objects []manifest.Object
}

// prediction is what Helm is likely to make of both sides of an edit.
type prediction struct {
	objects [2][]manifest.Object
	// err says why there are none.
	err error
	// onlyValues says that helm was not run, because it has been for enough clusters.
	onlyValues bool
	// secret tells the values that fill one of those objects' Secrets.
	secret secretValue
}

func (predict Predict) both(sides [2]Side) *prediction {
	p := &prediction{}
	for i, side := range sides {
		if side.Helm != nil && p.err == nil {
			p.objects[i], p.err = predict(side.Helm, side.Objects)
		}
	}
	if p.err != nil {
		return &prediction{err: p.err, secret: everyString}
	}
	p.secret = valuesInSecrets(sides, p.objects)
	for i := range p.objects {
		p.objects[i] = slices.DeleteFunc(p.objects[i], helm.IsHook)
	}
	return p
}

// changes compares two sides of which at least one is under Helm, with the predicted objects in place of those that Flux needs for that.
// removed says that the release is uninstalled.
func (p *prediction) changes(known spellings, sides [2]Side, removed bool) (changes []ObjectChange) {
	before, after := sides[0].Helm, sides[1].Helm
	leftAlone := !removed && before != nil && (after == nil || after.Namespace != before.Namespace)
	for _, change := range known.changes(slices.Concat(sides[0].Objects, p.objects[0]), slices.Concat(sides[1].Objects, p.objects[1])) {
		side := 1
		if change.positions[1] < 0 {
			side = 0
		}
		release, at, object := sides[side].Helm, change.positions[side], change.versions[side]
		isRelease, predicted := release != nil && at == release.At, at >= len(sides[side].Objects)
		switch {
		case isRelease:
			change.Object, change.secret = fmt.Sprintf("Helm release %s/%s, of the chart %s", release.Namespace, release.Release, release.Chart), p.secret
		case release != nil && !predicted && release.Needs(at, object.ID):
			continue
		}
		switch {
		case removed && isRelease:
			change.Action = Removed // Flux does not prune it, because Helm uninstalls it.
		case change.Action != Removed:
		case leftAlone && (isRelease || predicted), before == nil && helm.IsHook(object):
			change.Action, change.versions[0].Keep = Kept, true
		case before == nil && p.err != nil:
			continue // Helm may well take it over.
		}
		changes = append(changes, change)
	}
	return changes
}

// notes say what happens under Helm. Each continues the words "the release".
func (p *prediction) notes(sides [2]Side, removed bool) (notes []string) {
	switch before, after := sides[0].Helm, sides[1].Helm; {
	case removed:
		notes = append(notes, "is uninstalled by Helm")
	case before == nil && sides[0].Objects != nil:
		notes = append(notes, "is handed to Helm, which upgrades its objects in place")
	case before != nil && after == nil:
		notes = append(notes, "is taken from Helm, which uninstalls nothing, and keeps its history on the cluster")
	case before != nil && before.Namespace != after.Namespace:
		notes = append(notes, fmt.Sprintf("is installed anew in %s, and stays in %s until you uninstall it there", after.Namespace, before.Namespace))
	}
	if p.onlyValues {
		return notes
	} else if p.err != nil {
		return append(notes, fmt.Sprintf("has objects that cannot be predicted, and so its values are masked: %v", p.err))
	}
	return append(notes, "has these objects as `helm template` predicts them, without hooks or anything that the chart asks of the cluster")
}

// maxPredictions is for how many clusters one Source is predicted, when it is their own values that change.
const maxPredictions = 3

// predictionFor returns what Helm makes of an edit. For an edit of a SyncedObject, the first cluster stands for all.
func (c *Comparison) predictionFor(change *ReleaseChange, sides [2]Side) *prediction {
	known := c.predictions[change.sources]
	switch {
	case len(known) > 0 && change.sources[0] != change.sources[1]:
		return known[0]
	case len(known) == maxPredictions:
		return &prediction{err: known[0].err, secret: known[0].secret, onlyValues: true}
	}
	p := c.predict.both(sides)
	c.predictions[change.sources] = append(known, p)
	return p
}

// summaryOf returns what a diff shows of a release's HelmRelease: its chart, and its values with the secret ones masked.
// The mask of a value that differs in other, which may be nil, ends with mark.
func summaryOf(object, other manifest.Fields, secret secretValue, mark string) manifest.Fields {
	spec, _ := object["spec"].(manifest.Fields)
	annotations, _ := manifest.MetadataOf(object)["annotations"].(manifest.Fields)
	chartRef, _ := spec["chartRef"].(manifest.Fields)
	name, _ := chartRef["name"].(string)
	summary := manifest.Fields{
		"chart":  fmt.Sprint(annotations[fleetv1.ChartAnnotation], " (", name[max(len(name)-12, 0):], ")"),
		"values": maskValues("", asType[manifest.Fields](valuesOf(object)), valuesOf(other), secret, mark),
	}
	if from := spec["valuesFrom"]; from != nil {
		summary["valuesFrom"] = from
	}
	return summary
}
