package histories

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// This file holds the stored statuses to what users have asked for, and to what has happened on the clusters.

func (w *world) noteRevision(object *fleetv1.SyncedObjectRevision, at time.Time) {
	a, number := w.apps[object.Spec.SyncedObject], object.Spec.Number
	if a == nil {
		return
	}
	// A revision that was lost before any status named it may give its number to the next edit.
	facts := &revisionFacts{edit: a.edits[object.ContentHash()], number: number, createdAt: at, takers: sets.New[string]()}
	for _, hash := range object.Secrets {
		facts.secret = w.secretVersions[fleetv1.SecretVersionName(hash)]
	}
	if known := a.revisions[number]; known == nil || known.edit != facts.edit || known.secret != facts.secret {
		a.revisions[number] = facts
	}
}

// noteChurn records an event that may change which clusters lead a rollout.
func (w *world) noteChurn() {
	for _, a := range w.apps {
		for _, facts := range a.revisions {
			facts.churn++
		}
	}
}

func (w *world) noteRollout(so *fleetv1.SyncedObject, at time.Time) {
	a, staged := w.now.apps[so.Name]
	after := so.Status.Rollout
	if !staged || after == nil {
		return
	}
	if c := meta.FindStatusCondition(so.Status.Conditions, fleetv1.RolledOutCondition); c != nil && c.Message != a.message {
		a.message = c.Message
		w.logAt(at, "  %s: %s %s: %s", so.Name, after.Phase, c.Reason, c.Message)
	}
	before := a.status
	a.status = *after
	w.now.apps[so.Name] = a
	if equality.Semantic.DeepEqual(&before, after) {
		return
	}
	if before.Revision != after.Revision {
		before = fleetv1.RolloutStatus{}
	}
	w.note(at)
	w.checkDecision(a.appFacts, &before, after, at)
}

// checkDecision judges a change of a rollout's status.
func (w *world) checkDecision(a *appFacts, before, after *fleetv1.RolloutStatus, at time.Time) {
	facts := a.revisions[after.Revision]
	w.seen[string(after.Phase)]++
	facts.rolledBack = facts.rolledBack || after.Phase == fleetv1.RolloutRolledBack
	if facts.abort != "" && after.Phase != fleetv1.RolloutRolledBack {
		w.violate("the rollout of %s goes on, though the last request was to abort it", a.name)
	}
	w.checkHalt(a, facts, after, at)
	if facts.promoted {
		return
	}
	if after.Phase == fleetv1.RolloutComplete && before.Phase != fleetv1.RolloutComplete && !started(after, fleetv1.RestStage) {
		w.violate("the rollout of %s completes without its last stage", a.name)
	}
	for i, stage := range after.Stages {
		if stage.StartedAt != nil && i > 0 && after.Stages[i-1].PassedAt == nil {
			w.violate("the stage %s starts before the one before it has passed", stage.Name)
		}
		if stage.Clusters == 0 || facts.approved {
			continue
		}
		if stage.Name == "third" && w.approval && stage.StartedAt != nil && !started(before, stage.Name) {
			w.violate("the stage %s starts without approval", stage.Name)
		}
		if stage.PassedAt != nil && (i >= len(before.Stages) || before.Stages[i].PassedAt == nil) {
			w.checkPass(facts, stage.Name, at)
			w.checkFreshness(facts, after, i)
		}
	}
}

// checkPass requires of a stage that passes that some cluster has applied the revision, was heard from later, and has had it for the soak.
func (w *world) checkPass(facts *revisionFacts, stage string, at time.Time) {
	since := at
	if stage == "lab" {
		since = since.Add(-soak)
	}
	proves := func(s *shop) bool {
		ranAt := s.ranAt[facts.edit.id]
		// A cluster that the revision does not select has only to lose the release.
		return !facts.edit.selects(w.now.clusters[s.name]) || !ranAt.IsZero() && !ranAt.After(since) && s.heardAt.After(ranAt.Add(time.Second))
	}
	w.seen["a stage that passes"]++
	if facts.createdAt.After(since) || !slices.ContainsFunc(slices.Concat(w.shops, w.deleted), proves) && facts.churn == 0 {
		w.violate("the stage %s passes, though no cluster has proved the revision for long enough", stage)
	}
}

// checkHalts requires a halt of each rollout that has broken a healthy cluster, once that cluster has told the hub.
func (w *world) checkHalts() {
	for name, a := range w.now.apps {
		facts := a.revisions[a.status.Revision]
		if !w.now.hasStrategy || facts == nil || facts.approved || facts.promoted || facts.churn > 0 || a.paused {
			continue
		}
		for _, s := range w.shops {
			c, pinned := w.now.clusters[s.name], s.pinned[a.release]
			took := pinned.content == w.now.today(name, s) && pinned.number == facts.number && facts.edit.selects(c)
			if !took || c.paused || s.everFailed.Len() != 1 || s.told[a.release] != (report{digest: pinned.digest, failed: true}) {
				continue
			}
			w.seen["a failure"]++
			if a.status.Phase == fleetv1.RolloutProgressing || a.status.Phase == fleetv1.RolloutAwaitingApproval {
				w.violate("%s has reported a failure, and the rollout goes on", s.name)
			}
		}
	}
}

// checkStatus judges a Cluster's status. A record that is rebuilt from it must give the same status.
func (w *world) checkStatus(object *fleetv1.Cluster, c change) {
	s, releases := w.shop(object.Name), object.Status.Delivery.Releases
	before, _ := c.before.(*fleetv1.Cluster)
	if s == nil || before == nil || len(releases) == 0 || equality.Semantic.DeepEqual(before.Status.Delivery.Releases, releases) {
		return
	}
	var summary []string
	rebuilt := w.manager.releasesAfterRestart(object)
	for i, release := range releases {
		summary = append(summary, fmt.Sprintf("%s %s %d/%d %.70s", release.Name, release.State, release.Running, release.Offered, release.Message))
		w.seen["a status of "+string(release.State)]++
		if !equality.Semantic.DeepEqual(rebuilt[i], release) {
			w.violate("the status of %s changes in a restart, from\n%+v to\n%+v", s.name, release, rebuilt[i])
		}
		if a, staged := w.now.apps[cmp.Or(release.RunningFrom, release.SyncedObject)]; staged && release.Running > 0 {
			if facts := a.revisions[release.Running]; facts == nil || s.ranAt[facts.edit.id].IsZero() {
				w.violate("the status of %s names a revision that it never ran: %+v", s.name, release)
			}
		}
	}
	w.logAt(c.at, "    status of %s: %s", s.name, strings.Join(summary, "; "))
}

// unfinished says what is not yet as the specs ask, or nothing.
func (w *world) unfinished() string {
	for _, name := range w.appNames() {
		if a := w.now.apps[name]; a.status.Phase != fleetv1.RolloutComplete {
			return a.message
		}
	}
	for _, s := range w.shops {
		wanted := map[string]content{}
		for _, name := range w.appNames() { // A canary comes after the SyncedObject that it outranks.
			if a := w.now.apps[name]; a.edit.selects(w.now.clusters[s.name]) {
				wanted[a.release] = w.now.today(name, s)
			}
		}
		for name, want := range wanted {
			if release := s.flux.Releases[name]; release == nil || release.Applied == "" || w.contentOf(release.Applied) != want {
				return fmt.Sprintf("%s lacks %v", s.name, want)
			}
		}
		object := &fleetv1.Cluster{ObjectMeta: inFleet(s.name)}
		w.get(object)
		for _, release := range object.Status.Delivery.Releases {
			a, staged := w.now.apps[release.SyncedObject]
			if release.State != fleetv1.ReleaseApplied || staged && release.Running != a.status.Revision {
				return fmt.Sprintf("the status of %s has %+v", s.name, release)
			}
		}
	}
	return w.unfinishedPlain()
}
