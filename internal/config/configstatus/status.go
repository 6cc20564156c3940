// Package configstatus defines what the manager and tenderctl tell each other about the configuration: the status ConfigMap, and the
// annotations on the configuration's ConfigMap.
package configstatus

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// ConfigMap is the name of the status ConfigMap, which is in the manager's namespace.
const ConfigMap = "tender-config-status"

// ReleaseAnnotation on the configuration's ConfigMap names the release that the text is written for. An upgrade changes it together with the
// text, which tells the running release's webhook to admit fields that it does not know yet.
const ReleaseAnnotation = fleetv1.Group + "/for-release"

// The status has a key for each replica, one for each release's last good configuration, and one for a configuration on probation.
const (
	replicaPrefix     = "replica."
	lastGoodPrefix    = "last-good."
	onProbationPrefix = "on-probation."
)

// State says what a replica did with the configuration file that it read last.
type State string

// The states.
const (
	// Applied means that the whole file is in effect, except for fields that wait for a restart.
	Applied State = "Applied"
	// Starting means that the controllers are starting with the file.
	Starting State = "Starting"
	// Rejected means that no part of the file is in effect.
	Rejected State = "Rejected"
)

// Replica is one running manager's report on itself.
type Replica struct {
	// Name is the replica's POD_NAME, or else its host name.
	Name string `json:"name"`
	// InPod is true if the replica runs in a pod of that name. The report is removed when that pod ends.
	InPod   bool   `json:"inPod"`
	Release string `json:"release"`
	Leader  bool   `json:"leader"`
	State   State  `json:"state"`
	// Serving is true once a leader can answer every cluster. The leader before it answers them until then.
	Serving bool `json:"serving,omitempty"`
	// Hash identifies the configuration in force.
	Hash string `json:"hash"`
	// File is the Digest of the text that State is about.
	File string `json:"file"`
	// ConfigMap is the Digest of the text that it last saw in the ConfigMap.
	ConfigMap string `json:"configMap,omitempty"`
	// Rejection has one line for each error in the file.
	Rejection string `json:"rejection,omitempty"`
	// Pending are the fields that wait for a restart.
	Pending  []string `json:"pending,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Behind explains why the mounted file differs from the ConfigMap.
	Behind string `json:"behind,omitempty"`
	// Probation is set if the newest valid file is or was on probation.
	Probation *Probation `json:"probation,omitempty"`
	// Admitted are the latest edits that this replica's webhook admitted, oldest first. The leader takes a revision's author from them.
	Admitted []Admission `json:"admitted,omitempty"`
}

// Admission is an edit of the configuration's ConfigMap that a webhook admitted. The API server may still have refused it afterwards.
type Admission struct {
	// File is the Digest of the new text.
	File string    `json:"file"`
	User string    `json:"user"`
	Time time.Time `json:"time"`
}

// Status is the data of the status ConfigMap.
type Status map[string]string

// Of returns a copy of a ConfigMap's data.
func Of(configMap *corev1.ConfigMap) Status {
	status := Status{}
	maps.Copy(status, configMap.Data)
	return status
}

// Replicas returns the reports sorted by name. It skips any that cannot be parsed.
func (s Status) Replicas() []Replica {
	var replicas []Replica
	for _, key := range slices.Sorted(maps.Keys(s)) {
		var replica Replica
		if strings.HasPrefix(key, replicaPrefix) && yaml.Unmarshal([]byte(s[key]), &replica) == nil && key == replicaKey(replica.Name) {
			replicas = append(replicas, replica)
		}
	}
	return replicas
}

// SetReplica adds or replaces a report.
func (s Status) SetReplica(replica Replica) error {
	text, err := yaml.Marshal(replica)
	if err != nil {
		return fmt.Errorf("encoding the report of %s: %w", replica.Name, err)
	}
	s[replicaKey(replica.Name)] = string(text)
	return nil
}

// RemoveReplica removes a report.
func (s Status) RemoveReplica(name string) { delete(s, replicaKey(name)) }

// LastGood returns the latest configuration with which a release's controllers started and that is not on probation, or an empty string.
func (s Status) LastGood(release string) string { return s[lastGoodKey(release)] }

// LastGoodReleases returns the releases that have a last good configuration, sorted by name.
func (s Status) LastGoodReleases() []string {
	var releases []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if release, ok := strings.CutPrefix(key, lastGoodPrefix); ok {
			// The + is the only character of a semantic version that a key cannot hold.
			releases = append(releases, strings.ReplaceAll(release, "_", "+"))
		}
	}
	return releases
}

// SetLastGood stores a release's last good configuration. Of the releases that no replica runs, only the highest keeps its own. A Deployment
// that is rolled back to that release needs it, because the ConfigMap may by then have fields that the release rejects.
func (s Status) SetLastGood(release, text string) {
	running := map[string]bool{lastGoodKey(release): true}
	for _, replica := range s.Replicas() {
		running[lastGoodKey(replica.Release)] = true
	}
	ended := slices.DeleteFunc(s.LastGoodReleases(), func(other string) bool { return running[lastGoodKey(other)] })
	slices.SortStableFunc(ended, func(a, b string) int { return semver.Compare(b, a) })
	for _, other := range ended[min(1, len(ended)):] {
		delete(s, lastGoodKey(other))
	}
	s[lastGoodKey(release)] = text
}

// InForce returns the configuration that a release's controllers run with: the one on probation if there is one, or else the last good one.
func (s Status) InForce(release string) string {
	return cmp.Or(s[onProbationPrefix+keySafe(release)], s.LastGood(release))
}

// SetOnProbation stores the configuration that is in force on probation. An empty text says that there is none.
func (s Status) SetOnProbation(release, text string) {
	maps.DeleteFunc(s, func(key, _ string) bool { return strings.HasPrefix(key, onProbationPrefix) })
	if text != "" {
		s[onProbationPrefix+keySafe(release)] = text
	}
}

func replicaKey(name string) string { return replicaPrefix + keySafe(name) }

func lastGoodKey(release string) string { return lastGoodPrefix + keySafe(release) }

var notInKey = regexp.MustCompile(`[^-.a-zA-Z0-9]`)

// keySafe replaces the characters that a ConfigMap's key cannot hold, such as the + of a version.
func keySafe(name string) string { return notInKey.ReplaceAllLiteralString(name, "_") }
