package view

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// Superseded is the outcome of a revision whose rollout was overtaken by a later edit.
const Superseded = "Superseded"

// Revisions is a SyncedObject with its history. Its status is ahead of the outcomes that the history records.
type Revisions struct {
	SyncedObject *fleetv1.SyncedObject
	revision.History
}

// Outcome is the phase in which a revision's rollout is or ended, Failed or Superseded. It is Complete only if the revision has run.
func (r Revisions) Outcome(of *fleetv1.SyncedObjectRevision) string {
	switch status := r.SyncedObject.Status.Rollout; {
	case status != nil && of.Spec.Number == status.Revision && status.Phase == fleetv1.RolloutComplete && status.Stable != status.Revision:
		rolledOut := meta.FindStatusCondition(r.SyncedObject.Status.Conditions, fleetv1.RolledOutCondition)
		if of.Outcome() == fleetv1.RolloutFailed || rolledOut != nil && rolledOut.Reason == string(fleetv1.RolloutFailed) {
			return string(fleetv1.RolloutFailed)
		}
		return string(fleetv1.RolloutProgressing)
	case status != nil && of.Spec.Number == status.Revision:
		return string(status.Phase)
	case status != nil && of.Spec.Number == status.Stable:
		return string(fleetv1.RolloutComplete)
	case of.Outcome() != "":
		return string(of.Outcome())
	case of == r.Latest():
		return string(fleetv1.RolloutProgressing)
	}
	return Superseded
}

func (r Revisions) completed(of *fleetv1.SyncedObjectRevision) bool {
	return r.Outcome(of) == string(fleetv1.RolloutComplete)
}

// OnceComplete reports whether content with that hash has passed a whole rollout, as whichever revision.
func (r Revisions) OnceComplete(hash string) bool {
	return slices.ContainsFunc(r.History, func(past *fleetv1.SyncedObjectRevision) bool { return past.ContentHash() == hash && r.completed(past) })
}

// SecretsOnceComplete reports whether the data of each of these staged Secrets has passed a whole rollout.
func (r Revisions) SecretsOnceComplete(secrets fleetv1.SecretHashes) bool {
	for name, hash := range secrets {
		passed := func(past *fleetv1.SyncedObjectRevision) bool { return past.Secrets[name] == hash && r.completed(past) }
		if hash != "" && !slices.ContainsFunc(r.History, passed) {
			return false
		}
	}
	return true
}

// PromotesUndo reports whether an undo to a revision skips the stages, as far as the newest revision tells of today's Secrets.
func (r Revisions) PromotesUndo(target *fleetv1.SyncedObjectRevision) bool {
	today := maps.Clone(r.Latest().Secrets)
	maps.DeleteFunc(today, func(name, _ string) bool { return target.Secrets[name] == "" })
	return !r.SyncedObject.Spec.Paused && r.OnceComplete(target.ContentHash()) && r.SecretsOnceComplete(today)
}

// LastComplete returns the newest of some revisions whose rollout completed, or nil.
func (r Revisions) LastComplete(among revision.History) *fleetv1.SyncedObjectRevision {
	for _, past := range slices.Backward(among) {
		if r.completed(past) {
			return past
		}
	}
	return nil
}

// Previous returns what the fleet ran before the live spec: the stable revision while a rollout is unfinished, and else the
// one that was stable before it. Revisions that never completed are passed over, as the fleet never ran them.
func (r Revisions) Previous() (*fleetv1.SyncedObjectRevision, error) {
	earlier := r.History
	if latest := r.Latest(); latest != nil && latest.ContentHash() == revision.Hash(r.SyncedObject.Resolved()) {
		earlier = earlier[:len(earlier)-1]
	}
	if past := r.LastComplete(earlier); past != nil {
		return past, nil
	}
	if status := r.SyncedObject.Status.Rollout; status != nil && earlier.Get(status.Fallback) != nil {
		return earlier.Get(status.Fallback), nil // None was stable, and this is the last that ran.
	}
	if len(earlier) == 0 {
		return nil, errors.New("it has no earlier revision")
	}
	return nil, errors.New("no earlier revision that is kept has completed its rollout: name one with --to-revision")
}

// RevisionsOf picks a SyncedObject's history out of some revisions of its namespace.
func RevisionsOf(so *fleetv1.SyncedObject, all []fleetv1.SyncedObjectRevision) Revisions {
	var own []*fleetv1.SyncedObjectRevision
	for i := range all {
		if all[i].Spec.SyncedObject == so.Name {
			own = append(own, &all[i])
		}
	}
	history, _ := revision.HistoryOf(so.Name, so.UID, own)
	return Revisions{SyncedObject: so, History: history}
}

// RevisionSummary is one line of a SyncedObject's history.
type RevisionSummary struct {
	Number int32       `json:"number"`
	Hash   string      `json:"hash"`
	Time   metav1.Time `json:"time"`
	Author string      `json:"author,omitempty"`
	Cause  string      `json:"cause,omitempty"`
	// Chart is the name and the version of its Helm chart, and Source the revision of the source that it came from.
	Chart   string `json:"chart,omitempty"`
	Source  string `json:"source,omitempty"`
	Outcome string `json:"outcome"`
	// Running counts the clusters that last applied this revision.
	Running int `json:"running"`
}

// Summaries describes each revision, oldest first.
func (r Revisions) Summaries(clusters []fleetv1.Cluster) (summaries []RevisionSummary) {
	running := CountRunning(r.SyncedObject.Name, clusters)
	for _, past := range r.History {
		summaries = append(summaries, RevisionSummary{
			Number: past.Spec.Number, Hash: past.ContentHash(), Time: past.Spec.CreatedAt, Author: past.Spec.Author,
			Cause: past.Annotations[fleetv1.ChangeCauseAnnotation], Chart: past.Annotations[fleetv1.ChartAnnotation],
			Source: past.Annotations[fleetv1.SourceRevisionAnnotation], Outcome: r.Outcome(past), Running: running[past.Spec.Number],
		})
	}
	return summaries
}

// CountRunning counts the clusters that run each of a SyncedObject's revisions, by the revision's number.
func CountRunning(syncedObject string, clusters []fleetv1.Cluster) map[int32]int {
	running := map[int32]int{}
	for i := range clusters {
		for _, release := range clusters[i].Status.Delivery.Releases {
			if release.Running > 0 && cmp.Or(release.RunningFrom, release.SyncedObject) == syncedObject {
				running[release.Running]++
			}
		}
	}
	return running
}

// OfferedAt returns when a cluster was first offered the revision that it is offered now. It is zero if its history no longer tells.
func OfferedAt(cluster *fleetv1.Cluster, release fleetv1.ReleaseStatus) (first time.Time) {
	const historyLimit = 20
	history := cluster.Status.Delivery.History
	for _, change := range slices.Backward(history) {
		switch {
		case change.Release != release.Name:
		case change.Number != release.Offered || release.Offered == 0:
			return first
		default:
			first = change.Time.Time
		}
	}
	if len(history) >= historyLimit {
		return time.Time{}
	}
	return first
}

// Offer is what a cluster is offered in place of a release's live spec, because of a rollout.
type Offer struct {
	Release string
	// SyncedObject and Number name the revision. Number is 0 if the cluster is offered none, and keeps whatever it has.
	SyncedObject string
	Number       int32
	// Why says what the cluster waits for, or that the newest revision was rolled back.
	Why string
}

// OffersOf returns the releases of a cluster for which a plan that ignores rollouts would be wrong. objects are those of its namespace.
func OffersOf(cluster *fleetv1.Cluster, objects []fleetv1.SyncedObject) (offers []Offer) {
	for _, release := range cluster.Status.Delivery.Releases {
		offer := Offer{Release: release.Name, SyncedObject: release.SyncedObject, Number: release.Offered, Why: release.Waiting}
		if release.State == fleetv1.ReleaseWaiting {
			offer.Why = release.Message
		}
		for i := 0; offer.Why == "" && i < len(objects); i++ {
			if objects[i].ReleaseName() == release.Name {
				offer.Why = whyNotLiveSpec(&objects[i], cluster, release)
			}
		}
		if offer.Number == 0 && release.Running > 0 {
			offer.SyncedObject, offer.Number = cmp.Or(release.RunningFrom, release.SyncedObject), release.Running
		}
		if offer.Why != "" && release.State != fleetv1.ReleaseRemoving {
			offers = append(offers, offer)
		}
	}
	return offers
}

// whyNotLiveSpec says why a release that is not waiting still does not come from a SyncedObject's live spec, if its rollout is the cause.
func whyNotLiveSpec(so *fleetv1.SyncedObject, cluster *fleetv1.Cluster, release fleetv1.ReleaseStatus) string {
	status, supplies := so.Status.Rollout, so.Name == release.SyncedObject
	if status == nil || status.Strategy == "" {
		return ""
	}
	selector, _ := render.ParseSelector(&so.Spec) // An invalid one selects nothing.
	switch {
	case status.ContentOf > 0 && (supplies || selector.Selects(cluster)):
		return fmt.Sprintf("the spec of SyncedObject %s was rolled back", so.Name)
	case status.Phase == fleetv1.RolloutRolledBack && (supplies || selector.Selects(cluster)):
		return fmt.Sprintf("revision %d of SyncedObject %s was rolled back", status.Revision, so.Name)
	case !supplies:
		return ""
	case release.State == fleetv1.ReleaseHeld:
		return release.Message
	case release.Offered != status.Revision || so.Status.ObservedGeneration != so.Generation:
		return ErrNotObserved.Error()
	}
	return ""
}
