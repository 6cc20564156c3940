package delivery

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// This file is the judge of TestRolloutsKeepTheirPromises. It knows what users did, what the clusters hold, and the stored statuses,
// and nothing of the manager's memory. checkFetch holds the clusters to a rollout's status, and checkDecision holds that status to the clusters.

// revisionFacts is what has really happened to a revision.
type revisionFacts struct {
	edit      edit
	number    int32
	createdAt time.Time
	parsed    *render.Source
	// approved and promoted say that a person has asked for that, at some time.
	approved, promoted, rolledBack bool
	// takers are the clusters outside the lab that took it before the last stage, and churn counts the events that may have changed who leads.
	takers sets.Set[string]
	churn  int
}

// shopFacts is what has really happened on a cluster.
type shopFacts struct {
	// pinned has what Flux was last told to run, by release. It outlasts the machine.
	pinned map[string]pin
	// fresh has the releases that a new machine has not installed yet.
	fresh sets.Set[string]
	// had has each edit that Flux was ever told to run, and ranAt when it first applied it.
	had   sets.Set[int]
	ranAt map[int]time.Time
	// told has the digest of the last report that this manager received, by release. toldFailure says that it was a failure.
	told        map[string]string
	toldFailure map[string]bool
	// everFailed has the edits that failed here.
	everFailed sets.Set[int]
	// heardAt is when the hub last heard from the cluster.
	heardAt time.Time
	// promoted has the values and the Secret that each SyncedObject's last promotion covered.
	promoted map[string]content
}

type pin struct {
	content
	digest string
	// number is the revision as which the cluster took the content.
	number int32
}

func newShopFacts() shopFacts {
	return shopFacts{
		pinned: map[string]pin{}, fresh: sets.New[string](), had: sets.New[int](), ranAt: map[int]time.Time{}, told: map[string]string{},
		toldFailure: map[string]bool{}, everFailed: sets.New[int](), promoted: map[string]content{},
	}
}

func (w *world) violate(format string, args ...any) {
	if w.violation == "" {
		w.violation = format
		w.logf("BROKEN: "+format, args...)
	}
}

func (w *world) noteAttempt(s *shop, c content, failed bool) {
	if failed {
		s.everFailed.Insert(c.edit)
	} else if s.ranAt[c.edit].IsZero() {
		s.ranAt[c.edit] = w.now
	}
}

func (w *world) noteReport(s *shop, event *state.Event) {
	s.heardAt = w.now
	if name, ok := strings.CutPrefix(event.InvolvedObject.Name, flux.ReleasePrefix); ok {
		s.told[name], s.toldFailure[name] = event.Metadata.Revision, event.Severity == "error"
	}
}

// today returns the content that a SyncedObject's spec has for a cluster.
func (w *world) today(a *app, s *shop) content {
	c := content{app: a.object.Name, edit: a.edit.id, value: s.cluster.Spec.Values["till"]}
	if len(a.object.Spec.SecretRefs) > 0 {
		c.secret = base64.StdEncoding.EncodeToString(w.secret.Data["password"])
	}
	return c
}

// windowOpen reports whether a cluster's window was open when the manager last ran. A registry goes on offering while it is down.
func (w *world) windowOpen(s *shop) bool {
	ahead := map[string]time.Duration{"Asia/Kolkata": 30 * time.Minute, "Asia/Kathmandu": 45 * time.Minute}[s.cluster.Spec.TimeZone]
	return w.strategies[strategyName] != nil && (!w.windows || time.Duration(w.lastUp.Add(ahead).Minute())*time.Minute < windowLength)
}

func started(status *fleetv1.RolloutStatus, name string) bool {
	return slices.ContainsFunc(status.Stages, func(stage fleetv1.StageStatus) bool { return stage.Name == name && stage.StartedAt != nil })
}

// admitted reports whether a rollout's status lets a cluster have the newest revision.
func admitted(a *app, s *shop) bool {
	switch status := a.object.Status.Rollout; status.Phase {
	case fleetv1.RolloutComplete:
		return true
	case fleetv1.RolloutHalted, fleetv1.RolloutRolledBack:
		return false
	default:
		return started(status, "second") || started(status, "lab") && s.cluster.Labels["ring"] == "lab"
	}
}

// checkFetch judges each change that an index has just made on a cluster.
func (w *world) checkFetch(s *shop) {
	first := s.heardAt.IsZero()
	for name := range s.attempted {
		if s.flux.Releases[name] == nil {
			delete(s.attempted, name)
			s.fresh.Insert(name)
		}
	}
	for _, name := range s.flux.Active() {
		from, digest := s.pinned[name], s.flux.Releases[name].Digest
		if digest != from.digest {
			to := pin{content: w.contentOf(digest), digest: digest, number: from.number}
			w.logf("  %s changes %s from %v to %v", s.cluster.Name, name, from.content, to.content)
			if to.app == "" {
				w.checkRemoval(s, from)
			} else {
				w.checkChange(s, name, from, &to, first)
			}
			s.pinned[name] = to
			s.had.Insert(to.edit)
		}
		s.fresh.Delete(name)
	}
}

func (w *world) checkRemoval(s *shop, from pin) {
	a := w.app(from.app)
	if a == nil {
		return // There was nothing to lose, or the SyncedObject is deleted.
	}
	// Whichever SyncedObject supplied the release last may ask for its removal.
	asked, inTime := false, w.windowOpen(s)
	for _, other := range w.apps {
		if other.release != a.release {
			continue
		}
		status := other.object.Status.Rollout
		stable := other.revisions[status.Stable]
		unselected := !other.edit.selects(s) && status.Phase != fleetv1.RolloutRolledBack
		asked = asked || !other.object.Spec.Paused && (unselected && admitted(other, s) || stable != nil && !stable.edit.selects(s) && !other.edit.selects(s))
		inTime = inTime || other.revisions[status.Revision].promoted
	}
	w.seen["a removal"]++
	if !asked || s.cluster.Spec.Paused {
		w.violate("%s loses a release, and nobody asked for that", s.cluster.Name)
	} else if !inTime {
		w.violate("%s loses a release outside its window", s.cluster.Name)
	}
}

func (w *world) checkChange(s *shop, name string, from pin, to *pin, first bool) {
	a, before := w.app(to.app), w.app(from.app)
	if s.fresh.Has(name) && (to.edit == from.edit || s.had.Has(to.edit) && s.told[name] != from.digest) {
		w.seen["a new machine"]++
		return
	}
	if a == nil {
		w.violate("%s gets the content of a deleted SyncedObject", s.cluster.Name)
		return
	}
	status := a.object.Status.Rollout
	newest, stable := a.revisions[status.Revision], a.revisions[status.Stable]
	// A new machine cannot get what the hub does not know of, nor the content of a SyncedObject that has been deleted.
	unknown := s.fresh.Has(name) && (s.told[name] != from.digest || from.app != "" && before == nil)
	undoes := before != nil && slices.ContainsFunc(slices.Collect(maps.Values(before.revisions)), func(r *revisionFacts) bool {
		return r.rolledBack && r.edit.id == from.edit
	})
	rollsBack := status.Phase == fleetv1.RolloutRolledBack && stable != nil && to.edit == stable.edit.id

	switch {
	case to.edit == from.edit:
		w.seen["new values"]++
	case to.edit == newest.edit.id && admitted(a, s) && newest.edit.selects(s):
		to.number = newest.number
		w.checkTaker(s, a, newest, first || s.fresh.Has(name))
	case stable == nil || to.edit != stable.edit.id:
		w.violate("%s gets a revision that is not stable, and that the rollout does not admit it to", s.cluster.Name)
	case from.app == "" || unknown || undoes || from.app == to.app && from.number <= stable.number || from.app != to.app && rollsBack:
		to.number = stable.number
	default:
		w.violate("%s goes backwards", s.cluster.Name)
	}

	if (a.object.Spec.Paused || s.cluster.Spec.Paused) && !s.fresh.Has(name) && from.app != "" {
		w.violate("%s changes while it or its SyncedObject is paused", s.cluster.Name)
	}
	switch promoted := s.promoted[to.app]; {
	case w.windowOpen(s):
	case first || unknown || from.digest == "" && w.restores > 0:
	case undoes || rollsBack && newest.rolledBack:
		w.seen["a rollback outside a window"]++
	case from.app != "" && from.app != to.app && (before == nil || before.object.Status.Rollout.Phase == fleetv1.RolloutRolledBack):
	case promoted.app != "" && to.value == promoted.value && to.secret == promoted.secret && (to.edit == promoted.edit || to.edit == from.edit):
		w.seen["a promotion outside a window"]++
	default:
		w.violate("%s changes outside its window", s.cluster.Name)
	}
}

// checkTaker judges a cluster that takes the newest revision.
func (w *world) checkTaker(s *shop, a *app, newest *revisionFacts, newMachine bool) {
	status := a.object.Status.Rollout
	if status.Phase != fleetv1.RolloutComplete && !started(status, "third") && s.cluster.Labels["ring"] != "lab" {
		if newest.takers.Insert(s.cluster.Name); newest.takers.Len() > secondUpTo+newest.churn {
			w.violate("the second stage of %s has more clusters than upTo allows", a.object.Name)
		}
	}
	for _, ref := range a.object.Spec.DependsOn {
		dependency := w.app(ref.Name)
		if newMachine || len(s.had) == 0 || w.restores > 0 || w.canaries > 0 || dependency.object.Spec.Paused || newest.number == status.Stable {
			continue
		}
		if w.seen["a dependency"]++; s.ranAt[dependency.edit.id].IsZero() && dependency.edit.selects(s) {
			w.violate("%s gets a revision before it has applied the newest of its dependency", s.cluster.Name)
		}
	}
}

// checkDecision judges a change of a rollout's status.
func (w *world) checkDecision(a *app, before, after *fleetv1.RolloutStatus) {
	facts := a.revisions[after.Revision]
	w.seen[string(after.Phase)]++
	facts.rolledBack = facts.rolledBack || after.Phase == fleetv1.RolloutRolledBack
	if facts.promoted {
		return
	}
	if after.Phase == fleetv1.RolloutComplete && before.Phase != fleetv1.RolloutComplete && !started(after, fleetv1.RestStage) {
		w.violate("the rollout of %s completes without its last stage", a.object.Name)
	}
	for i, stage := range after.Stages {
		if stage.StartedAt != nil && i > 0 && after.Stages[i-1].PassedAt == nil {
			w.violate("the stage %s starts before the one before it has passed", stage.Name)
		}
		if stage.Name == "third" && w.approval && stage.StartedAt != nil && !started(before, stage.Name) && stage.Clusters > 0 && !facts.approved {
			w.violate("the stage %s starts without approval", stage.Name)
		}
		passes := stage.PassedAt != nil && (i >= len(before.Stages) || before.Stages[i].PassedAt == nil)
		if passes && stage.Clusters > 0 && !facts.approved {
			w.checkPass(facts, stage.Name)
		}
	}
}

// checkPass requires of a stage that passes that some cluster has applied the revision, was heard from later, and has had it for the soak.
func (w *world) checkPass(facts *revisionFacts, stage string) {
	since := w.now
	if stage == "lab" {
		since = since.Add(-soak)
	}
	proves := func(s *shop) bool {
		ranAt := s.ranAt[facts.edit.id]
		// A cluster that the revision does not select has only to lose the release.
		return !facts.edit.selects(s) || !ranAt.IsZero() && !ranAt.After(since) && s.heardAt.After(ranAt.Add(time.Second))
	}
	w.seen["a stage that passes"]++
	if facts.createdAt.After(since) || !slices.ContainsFunc(slices.Concat(w.shops, w.deleted), proves) && facts.churn == 0 {
		w.violate("the stage %s passes, though no cluster has proved the revision for long enough", stage)
	}
}

// checkHalts requires a halt of each rollout that has broken a healthy cluster, once that cluster has told the hub.
func (w *world) checkHalts() {
	for _, a := range w.apps {
		status := a.object.Status.Rollout
		if status == nil || w.strategies[strategyName] == nil {
			continue
		}
		facts := a.revisions[status.Revision]
		for _, s := range w.shops {
			pinned := s.pinned[a.release]
			broke := pinned.content == w.today(a, s) && pinned.number == facts.number && s.everFailed.Len() == 1 && facts.edit.selects(s) &&
				s.told[a.release] == pinned.digest && s.toldFailure[a.release]
			if !broke || facts.approved || facts.promoted || facts.churn > 0 || a.object.Spec.Paused || s.cluster.Spec.Paused {
				continue
			}
			if w.seen["a failure"]++; status.Phase == fleetv1.RolloutProgressing || status.Phase == fleetv1.RolloutAwaitingApproval {
				w.violate("%s has reported a failure, and the rollout goes on", s.cluster.Name)
			}
		}
	}
}

// checkStatus judges a Cluster's status. A record that is rebuilt from it must give the same status.
func (w *world) checkStatus(s *shop) {
	rebuilt := w.states.RecordOf(s.cluster)
	for i, release := range s.cluster.Status.Delivery.Releases {
		if w.seen["a status of "+string(release.State)]++; rebuilt.Releases[i].Status() != release {
			w.violate("the status of %s changes in a restart, from\n%+v to\n%+v", s.cluster.Name, release, rebuilt.Releases[i].Status())
		}
		from := release.SyncedObject
		if release.RunningFrom != "" {
			from = release.RunningFrom
		}
		if a := w.app(from); a != nil && release.Running > 0 {
			if facts := a.revisions[release.Running]; facts == nil || s.ranAt[facts.edit.id].IsZero() {
				w.violate("the status of %s names a revision that it never ran: %+v", s.cluster.Name, release)
			}
		}
	}
}

// unfinished says what is not yet as the specs ask, or nothing.
func (w *world) unfinished() string {
	for _, a := range w.apps {
		if a.object.Status.Rollout.Phase != fleetv1.RolloutComplete {
			return a.message
		}
	}
	for _, s := range w.shops {
		wanted := map[string]content{}
		for _, a := range w.apps { // A canary comes after the SyncedObject that it outranks.
			if a.edit.selects(s) {
				wanted[a.release] = w.today(a, s)
			}
		}
		for name, want := range wanted {
			if release := s.flux.Releases[name]; release == nil || release.Applied == "" || w.contentOf(release.Applied) != want {
				return fmt.Sprintf("%s lacks %v", s.cluster.Name, want)
			}
		}
		for _, release := range s.cluster.Status.Delivery.Releases {
			if a := w.app(release.SyncedObject); release.State != fleetv1.ReleaseApplied || release.Running != a.object.Status.Rollout.Revision {
				return fmt.Sprintf("the status of %s has %+v", s.cluster.Name, release)
			}
		}
	}
	return ""
}
