package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
)

// waitForRollout shows how one generation of a SyncedObject fares, until its connected clusters have all answered.
func (a *app) waitForRollout(ctx context.Context, f fleet, synced *fleetv1.SyncedObject, timeout time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	progress := &progressLine{out: a.Out}
	defer progress.finish()

	obj := synced.DeepCopy()
	err := a.follow(waiting, f, followed{synced}, func(mirror client.Reader) (bool, error) {
		err := mirror.Get(waiting, f.key(synced.Name), obj)
		if apierrors.IsNotFound(err) { // The copy can be older than the object.
			err = f.Get(waiting, f.key(synced.Name), obj)
		}
		switch {
		case apierrors.IsNotFound(err):
			return true, errors.New("it was deleted meanwhile")
		case err != nil:
			return true, err
		case obj.UID != synced.UID || obj.Generation > synced.Generation:
			return true, errors.New("someone has edited it meanwhile")
		case obj.Status.ObservedGeneration < synced.Generation:
			progress.show(0, 0, "waiting for the hub")
			return false, nil
		}
		counts := obj.Status.Clusters
		text := describeCounts(counts)
		if counts.Offline > 0 && counts.Offline == counts.Targeted {
			text += ": waiting for one to connect"
		}
		progress.show(int(counts.Applied), int(counts.Targeted), text)
		return rolloutOutcome(waiting, f, obj)
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = errors.New("the wait was interrupted, and the rollout goes on")
	case waiting.Err() != nil:
		err = fmt.Errorf("it is not applied after %s, and the rollout goes on. %s", timeout, reportSyncedObject(obj).Message)
	}
	var problems strings.Builder
	for _, problem := range obj.Status.Problems {
		if obj.Status.ObservedGeneration == synced.Generation {
			fmt.Fprintf(&problems, "\n  %s: %s: %s", problem.Cluster, problem.State, oneLine(problem.Message))
		}
	}
	return fmt.Errorf("syncedobject/%s: %w%s", synced.Name, err, problems.String())
}

// rolloutOutcome judges a status that is about the current generation.
func rolloutOutcome(ctx context.Context, f fleet, obj *fleetv1.SyncedObject) (done bool, err error) {
	counts := obj.Status.Clusters
	ready := currentCondition(obj, obj.Status.Conditions, fleetv1.ReadyCondition)
	applied := currentCondition(obj, obj.Status.Conditions, fleetv1.AppliedCondition)
	switch {
	case applied != nil && applied.Status == metav1.ConditionTrue:
		return true, nil
	case ready != nil && ready.Status == metav1.ConditionFalse && ready.Reason != fleetv1.PublishFailedReason: // Publishing is tried again.
		return true, errors.New(ready.Message)
	case counts.Pending == 0 && counts.Failed+counts.Held > 0:
		return true, fmt.Errorf("it is not running on %s", counted(counts.Failed+counts.Held, "cluster"))
	case counts.Targeted == 0:
		// The hub may just not have seen a Cluster that was registered or labelled a moment ago.
		none := fmt.Errorf("it selects %s, and namespace %s has no such Cluster", describeTarget(obj.Spec), f.namespace)
		return false, checkSomeClusterGets(ctx, f, obj, "cluster", func(*fleetv1.Cluster) bool { return true }, none)
	case counts.Offline == counts.Targeted:
		// That is worth waiting out, unless those that are connected will never get it.
		return false, checkSomeClusterGets(ctx, f, obj, "connected cluster", isConnected, nil)
	}
	return false, nil
}

func isConnected(cluster *fleetv1.Cluster) bool {
	return meta.IsStatusConditionTrue(cluster.Status.Conditions, fleetv1.ConnectedCondition)
}

// checkSomeClusterGets fails if obj loses on every cluster of some sort that it selects. If it selects none, it returns fault.
func checkSomeClusterGets(ctx context.Context, f fleet, obj *fleetv1.SyncedObject, sort string, is func(*fleetv1.Cluster) bool, fault error) error {
	var clusters fleetv1.ClusterList
	if err := f.List(ctx, &clusters, client.InNamespace(f.namespace)); err != nil {
		return err
	}
	planner, err := newPlanner(ctx, f)
	if err != nil {
		return err
	}
	source := bundle.Parse(obj)
	for i := range clusters.Items {
		if !source.Selects(&clusters.Items[i]) || !is(&clusters.Items[i]) {
			continue
		}
		releases, err := planner.plan(ctx, &clusters.Items[i], source)
		at := slices.IndexFunc(releases, func(r bundle.Release) bool { return r.Name == source.Release })
		if err != nil || at < 0 || releases[at].SyncedObject == obj.Name {
			return err
		}
		fault = fmt.Errorf("every %s that it selects gets release %s from another, such as %s: unsync that, or raise --priority", sort, source.Release, releases[at].SyncedObject)
	}
	return fault
}

// progressLine is a bar that is redrawn on a terminal, and a line for each change anywhere else.
type progressLine struct {
	out  io.Writer
	last string
}

func (p *progressLine) show(done, total int, text string) {
	if text == p.last {
		return
	}
	p.last = text
	width, _, terminal := terminalSize(p.out)
	if !terminal {
		fmt.Fprintln(p.out, text)
		return
	}
	const cells, clearLine = 24, "\r\x1b[K"
	full := cells * done / max(total, 1)
	// A line that wraps cannot be redrawn.
	fmt.Fprint(p.out, clearLine, ellipsized("["+strings.Repeat("#", full)+strings.Repeat("-", cells-full)+"] "+text, width-1))
}

func (p *progressLine) finish() {
	if _, _, terminal := terminalSize(p.out); terminal && p.last != "" {
		fmt.Fprintln(p.out)
	}
}
