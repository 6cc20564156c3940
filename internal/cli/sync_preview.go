package cli

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/fleetview"
)

// maxNamesShown is how many clusters are named above a change that they share.
const maxNamesShown = 10

// previewChanges prints what the namespace's clusters would gain, change or lose if
// obj were on the hub as given. Clusters with the same changes are named together. stages may be nil.
func (a *app) previewChanges(ctx context.Context, f fleet, obj *fleetv1.SyncedObject, stages *stagePreview) error {
	var clusters fleetv1.ClusterList
	if err := f.List(ctx, &clusters, client.InNamespace(f.namespace)); err != nil {
		return err
	}
	planner, err := newPlanner(ctx, f)
	if err != nil {
		return err
	}
	var order []string
	edited, clustersByChanges, affected := render.Parse(obj), map[string][]string{}, 0
	for i := range clusters.Items {
		cluster := &clusters.Items[i]
		before, err := planner.plan(ctx, cluster, nil)
		if err != nil {
			return err
		}
		after, err := planner.plan(ctx, cluster, edited)
		if err != nil {
			return err
		}
		if member, concerned := fleetview.MemberOf(cluster, edited, before, after); concerned && stages != nil {
			stages.add(member, cluster, time.Now())
		}
		if changes := describeChanges(before, after); changes != "" {
			if clustersByChanges[changes] == nil {
				order = append(order, changes)
			}
			clustersByChanges[changes] = append(clustersByChanges[changes], cluster.Name)
			affected++
		}
	}
	for _, changes := range order {
		fmt.Fprintf(a.Out, "%s\n%s\n", someNames(clustersByChanges[changes], maxNamesShown), changes)
	}
	if stages != nil {
		stages.write(a.Out)
	}
	fmt.Fprintf(a.Out, "Dry run: this would affect %d of %s in namespace %s.\n", affected, counted(len(clusters.Items), "cluster"), f.namespace)
	return nil
}

// someNames lists the first few names, and says how many more there are.
func someNames(names []string, limit int) string {
	text := strings.Join(names[:min(len(names), limit)], ", ")
	if len(names) > limit {
		text += fmt.Sprintf(" and %d more", len(names)-limit)
	}
	return text
}

// describeChanges compares two plans for one cluster, and is empty if nothing changes.
func describeChanges(before, after []plan.Release) string {
	var names []string
	for _, release := range slices.Concat(before, after) {
		names = append(names, release.Name)
	}
	slices.Sort(names)
	named := func(releases []plan.Release, name string) plan.Release {
		if i := slices.IndexFunc(releases, func(r plan.Release) bool { return r.Name == name }); i >= 0 {
			return releases[i]
		}
		return plan.Release{}
	}
	var text strings.Builder
	for _, name := range slices.Compact(names) {
		if lines := releaseChanges(named(before, name), named(after, name)); len(lines) > 0 {
			fmt.Fprintf(&text, "  release %s\n", name)
			for _, line := range lines {
				fmt.Fprintf(&text, "    %s\n", oneLine(line))
			}
		}
	}
	return text.String()
}

// releaseChanges compares two plans for one release. A release that is absent from a plan is the zero Release.
func releaseChanges(before, after plan.Release) (lines []string) {
	switch {
	case after.Name == "":
		return []string{"is no longer delivered, and its objects stay on the cluster"}
	case after.Held != "" && (after.Held != before.Held || len(objectChanges(before.Objects, after.Objects)) > 0):
		return []string{"is held, so the cluster keeps what it has: " + after.Held}
	case after.Held != "":
		return nil
	case before.Held != "":
		lines = append(lines, "is no longer held; the cluster has an earlier version, so more than this may change")
	}
	if after.Removing && !before.Removing {
		lines = append(lines, "is removed")
	}
	if supplied := before.Name != "" && !before.Removing && !after.Removing; supplied {
		if before.SyncedObject != after.SyncedObject {
			lines = append(lines, fmt.Sprintf("comes from %s in place of %s", after.SyncedObject, before.SyncedObject))
		}
		if !reflect.DeepEqual(before.Options, after.Options) {
			lines = append(lines, "is applied with another health check, time-out or dependencies")
		}
	}
	return append(lines, objectChanges(before.Objects, after.Objects)...)
}

// objectChanges lists the objects that are added (+), changed (~), pruned (-) or left behind (=).
func objectChanges(before, after []manifest.Object) (lines []string) {
	unmatched := make(map[manifest.ID][]byte, len(before))
	for _, object := range before {
		unmatched[object.ID] = object.JSON
	}
	for _, object := range after {
		if old, had := unmatched[object.ID]; !had {
			lines = append(lines, "+ "+object.String())
		} else if !bytes.Equal(old, object.JSON) {
			lines = append(lines, "~ "+object.String())
		}
		delete(unmatched, object.ID)
	}
	for _, object := range before {
		switch _, gone := unmatched[object.ID]; {
		case !gone:
		case object.Stays():
			lines = append(lines, "= "+object.String()+" leaves the release, and stays on the cluster")
		case object.Ignored:
			lines = append(lines, "= "+object.String()+" leaves the release, and stays on the cluster unless Flux applied it before it was told to ignore it")
		default:
			lines = append(lines, "- "+object.String())
		}
	}
	return lines
}
