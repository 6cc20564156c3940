package view

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// wentSilentOnChange is the failure of a cluster that may have been cut off by a change with no revision.
const wentSilentOnChange = "it fetched the change and then went silent"

// Ramp is how far the changes with no revision of one release have spread, as the Clusters' statuses show it.
// A cluster that has applied its change is no longer part of it.
type Ramp struct {
	Namespace string `json:"namespace"`
	Release   string `json:"release"`
	// Inputs are what has changed, in alphabetical order.
	Inputs []fleetv1.ChangedInput `json:"inputs"`
	// Waiting counts the connected clusters that await their turn, and Trying those that have it and have yet to report.
	Waiting int `json:"waiting"`
	Trying  int `json:"trying"`
	// Offline counts the clusters that get the change after they have returned. The ramp does not wait for them.
	Offline int `json:"offline"`
	// Failures are the clusters that count towards maxFailed, by name, each with its own message.
	Failures []fleetv1.Problem `json:"failures"`
	// Stopped says that no further cluster gets the change until the failures heal, the input changes or a person approves.
	Stopped bool `json:"stopped"`
	// Message says all this in a sentence, and why the ramp has stopped.
	Message string `json:"message"`

	// stop is what the hub tells the clusters that wait for a ramp that has stopped.
	stop string
	// deferred counts the clusters that wait for something else first, such as a window, and so are not in the ramp yet.
	deferred int
}

// RampsOf returns the ramps that some Clusters take part in: first those that have stopped, and then by namespace and release.
func RampsOf(clusters []fleetv1.Cluster) []Ramp {
	return rampsAmong(func(yield func(*fleetv1.Cluster) bool) {
		for i := range clusters {
			if !yield(&clusters[i]) {
				return
			}
		}
	})
}

// StoppedRamps returns the releases whose ramps have stopped. It keeps none of the Clusters.
func StoppedRamps(clusters iter.Seq[*fleetv1.Cluster]) sets.Set[types.NamespacedName] {
	stopped := sets.New[types.NamespacedName]()
	for _, ramp := range rampsAmong(clusters) {
		if ramp.Stopped {
			stopped.Insert(types.NamespacedName{Namespace: ramp.Namespace, Name: ramp.Release})
		}
	}
	return stopped
}

func rampsAmong(clusters iter.Seq[*fleetv1.Cluster]) []Ramp {
	byRelease, deferred := map[types.NamespacedName]*Ramp{}, map[types.NamespacedName]int{}
	for cluster := range clusters {
		for _, release := range cluster.Status.Delivery.Releases {
			switch key := (types.NamespacedName{Namespace: cluster.Namespace, Name: release.Name}); {
			case InRamp(release):
				if byRelease[key] == nil {
					byRelease[key] = &Ramp{Namespace: key.Namespace, Release: key.Name, Failures: []fleetv1.Problem{}}
				}
				byRelease[key].add(cluster.Name, IsConnected(cluster), release)
			case release.ChangedInput != "" && WaitReason(release) != "":
				deferred[key]++
			}
		}
	}
	stopped, others := []Ramp{}, []Ramp{}
	for _, key := range slices.SortedFunc(maps.Keys(byRelease), byNamespaceAndName) {
		byRelease[key].deferred = deferred[key]
		if ramp := byRelease[key].finished(); ramp.Stopped {
			stopped = append(stopped, ramp)
		} else {
			others = append(others, ramp)
		}
	}
	return append(stopped, others...)
}

func byNamespaceAndName(a, b types.NamespacedName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// RampOf returns the ramp of one release, given the Clusters of its namespace. It is nil if there is none.
func RampOf(release string, clusters []fleetv1.Cluster) *Ramp {
	for _, ramp := range RampsOf(clusters) {
		if ramp.Release == release {
			return &ramp
		}
	}
	return nil
}

// InRamp reports whether a release on a cluster awaits its turn for a change with no revision, tries it, or fails on it.
func InRamp(release fleetv1.ReleaseStatus) bool {
	switch waitsFor := WaitReason(release); {
	case release.StopsRamp, waitsFor == fleetv1.ReleaseRampStopped:
		return true
	case release.ChangedInput == "":
		return false
	default:
		return waitsFor == fleetv1.ReleaseAwaitingTurn || release.State == fleetv1.ReleasePending
	}
}

// WaitReason returns why a release waits, which one that has failed may do too. It is empty if it does not wait.
func WaitReason(release fleetv1.ReleaseStatus) fleetv1.ReleaseReason {
	if reason := release.Obstacle(); reason.IsWait() {
		return reason
	}
	return ""
}

func (r *Ramp) add(cluster string, connected bool, release fleetv1.ReleaseStatus) {
	if input := cmp.Or(release.ChangedInput, fleetv1.ChangedOther); !slices.Contains(r.Inputs, input) {
		r.Inputs = append(r.Inputs, input)
	}
	if WaitReason(release) == fleetv1.ReleaseRampStopped {
		r.stop = max(r.stop, cmp.Or(release.Waiting, release.Message))
	}
	switch {
	case release.StopsRamp:
		failure := fleetv1.Problem{Cluster: cluster, State: fleetv1.ProblemState(Failed), Message: release.Message}
		if release.State != fleetv1.ReleaseFailed {
			failure.Message = wentSilentOnChange
		}
		r.Failures = append(r.Failures, failure)
	case !connected:
		r.Offline++
	case release.State == fleetv1.ReleasePending:
		r.Trying++
	default:
		r.Waiting++
	}
}

func (r *Ramp) finished() Ramp {
	slices.Sort(r.Inputs)
	slices.SortFunc(r.Failures, worseProblemFirst)
	// When a ramp stops, the hub says so to each cluster that has yet to get the change, also to one that is offline or awaits a window.
	// If there is none, it accepts the failures that are within maxFailed, so any that remain are past it.
	later := r.Offline + r.deferred
	r.Stopped = r.stop != "" || len(r.Failures) > 0 && r.Waiting+r.Trying+later == 0
	change := "a change of " + InputsInWords(r.Inputs...)
	switch {
	case !r.Stopped && r.Waiting+r.Trying == 0 && len(r.Failures) > 0:
		first := r.Failures[0]
		r.Message = fmt.Sprintf("%s has yet to reach %s that cannot take it now, and has failed on %d, which is within maxFailed; %s: %s",
			change, clusters(later), len(r.Failures), first.Cluster, first.Message)
	case !r.Stopped && r.Waiting+r.Trying == 0:
		r.Message = fmt.Sprintf("%s has yet to reach %s: each is offline, and gets it when it returns", change, clusters(r.Offline))
	case !r.Stopped:
		r.Message = change + " ramps up: " + r.Counts()
	case len(r.Failures) == 0: // The clusters that failed are deleted, or are not among those that were read.
		r.Message = fmt.Sprintf("%s does not reach %s: %s", change, clusters(r.Waiting+r.Trying+r.Offline), r.stop)
	default:
		first := r.Failures[0]
		r.Message = fmt.Sprintf("the ramp of %s has stopped: %s; %s: %s", change, r.Counts(), first.Cluster, first.Message)
	}
	return *r
}

// Moving reports whether the ramp goes on by itself, and has a connected cluster left to change. The receiver may be nil.
func (r *Ramp) Moving() bool { return r != nil && !r.Stopped && r.Waiting+r.Trying > 0 }

// Counts is a text such as "1 failed, 2 trying, 40 waiting".
func (r *Ramp) Counts() string {
	var parts []string
	for _, part := range []struct {
		count int
		state string
	}{{len(r.Failures), "failed"}, {r.Trying, "trying"}, {r.Waiting, "waiting"}, {r.Offline, "offline"}} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprint(part.count, " ", part.state))
		}
	}
	return strings.Join(parts, ", ")
}

// InputsInWords names inputs so that they can follow "a change of".
func InputsInWords(inputs ...fleetv1.ChangedInput) string {
	known := map[fleetv1.ChangedInput]string{
		fleetv1.ChangedValues: "values", fleetv1.ChangedLabels: "labels", fleetv1.ChangedSecret: "a Secret",
		fleetv1.ChangedSettings: "settings", fleetv1.ChangedOther: "an input",
	}
	var names []string
	for _, input := range inputs {
		// Where the hub cannot name the input, it is most likely the one that it names on the other clusters.
		if input != fleetv1.ChangedOther || len(inputs) == 1 {
			names = append(names, cmp.Or(known[input], string(input)))
		}
	}
	return strings.Join(names, " and ")
}
