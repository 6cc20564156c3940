package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// checkStrategy warns about the strategy that a SyncedObject would follow, and returns it. It is nil if there is none, or it cannot be read.
func (a *app) checkStrategy(ctx context.Context, f fleet, obj *fleetv1.SyncedObject) (*rollout.Strategy, error) {
	strategy, err := f.strategyOf(ctx, obj)
	switch {
	case meta.IsNoMatchError(err) && obj.Spec.RolloutStrategy != "":
		// The API server would drop the field, and the change would reach every cluster at once.
		return nil, errHubWithoutRollouts
	case isUnreadable(err):
		return nil, nil
	case err != nil || strategy == nil:
		return nil, err
	case strategy.Err != nil:
		a.warnf("the release is held for as long as %v", strategy.Err)
	case obj.Spec.Wait != nil && !*obj.Spec.Wait:
		a.warnf("the health check is off, so the stages of the RolloutStrategy %s pass even if the objects never become healthy: "+
			"add --health-check=true", strategy.Name)
	}
	return strategy, nil
}

// stagePreview collects the clusters of a rollout that has not started.
type stagePreview struct {
	strategy *rollout.Strategy
	// subject is what goes through the stages. It defaults to a new revision.
	subject string
	members []rollout.Member
	// closed counts the members that may not change now. next is the Opening of the first of them that may again.
	closed int
	next   rollout.Opening
	// unknownZone counts the members that are held because their windows are in a time zone that cannot be read.
	unknownZone int
}

func (p *stagePreview) add(member rollout.Member, cluster *fleetv1.Cluster, now time.Time) {
	p.members = append(p.members, member)
	if opening, err := p.strategy.OpeningAt(cluster, now); err != nil {
		p.unknownZone++
	} else if opening.WhyClosed != "" {
		if p.closed++; p.closed == 1 || opening.Until.Before(p.next.Until) {
			p.next = opening
		}
	}
}

func (p *stagePreview) write(w io.Writer) {
	fmt.Fprintf(w, "%s goes through the stages of the RolloutStrategy %s:\n", cmp.Or(p.subject, "A new revision"), p.strategy.Name)
	groups, _ := p.strategy.Assign(p.members, nil)
	rows, uncounted := [][]string{{"STAGE", "CLUSTERS", "APPROVAL", "SOAK", "NAMES"}}, false
	for i, group := range groups {
		stage, size, approval, soak := p.strategy.Stages[i], fmt.Sprint(len(group.Counted)), "-", "-"
		if len(group.Uncounted) > 0 {
			size, uncounted = fmt.Sprintf("%s (+%d)", size, len(group.Uncounted)), true
		}
		if stage.Approval {
			approval = "needed"
		}
		if stage.Soak > 0 {
			soak = shortDuration(stage.Soak)
		}
		var names []string
		for _, member := range slices.Concat(group.Counted, group.Uncounted) {
			names = append(names, member.Name)
		}
		slices.Sort(names)
		const maxNames = 5
		rows = append(rows, []string{stage.Name, size, approval, soak, someNames(names, maxNames)})
	}
	if writeTable(w, rows); uncounted {
		fmt.Fprintln(w, "The clusters in brackets are paused, held, outranked or have never joined. A stage that has only those needs an approval to pass.")
	}
	switch {
	case p.closed > 0:
		fmt.Fprintf(w, "Windows and freezes keep %d of %s from changing now. The next to change is %s.\n",
			p.closed, counted(len(p.members), "cluster"), p.next.WhyClosed)
	case p.strategy.HasWindows() && p.unknownZone == 0:
		fmt.Fprintln(w, "Each cluster changes only inside its window and outside freezes. None of them would have to wait now.")
	}
	if p.unknownZone > 0 {
		fmt.Fprintf(w, "An unknown spec.timeZone holds the change on %s.\n", counted(p.unknownZone, "cluster"))
	}
	fmt.Fprintln(w)
}

// shortDuration writes a duration as a person would, such as 1h or 8h30m, without rounding it.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
