package configstatus

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// AcceptedAnnotation on the configuration's ConfigMap holds the Digest of a text that stays in force whatever it does to the fleet.
// It has no effect on any other text.
const AcceptedAnnotation = fleetv1.Group + "/accepted"

// Accept exempts the text that the ConfigMap has now from probation.
func Accept(configMap *corev1.ConfigMap) {
	metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, AcceptedAnnotation, FileDigest(configMap))
}

// IsAccepted reports whether the text that the ConfigMap has now is exempt from probation.
func IsAccepted(configMap *corev1.ConfigMap) bool {
	return configMap.Annotations[AcceptedAnnotation] == FileDigest(configMap)
}

// Verdict is the state of an edit's probation.
type Verdict string

// The verdicts.
const (
	// Pending means that the edit is in force, and that the leader is still watching for harm.
	Pending Verdict = "Pending"
	// Passed means that the probation ended without too much harm.
	Passed Verdict = "Passed"
	// Undone means that the edit harmed too many Clusters, so the configuration from before it is in force.
	Undone Verdict = "Undone"
	// Closed means that there is nothing left to judge, because a user accepted the edit or the file has changed since.
	Closed Verdict = "Closed"
)

// Probation is what a replica reports about the probation of an edit. If the Verdict is Undone, the replica's State is Rejected, and its
// Rejection names the fields and the Clusters.
type Probation struct {
	// Verdict is never Closed: the report then has no Probation.
	Verdict Verdict `json:"verdict"`
	// File is the Digest of the edited text.
	File string `json:"file"`
	// Changed are the fields in which the edit differs from the configuration before it.
	Changed []string `json:"changed,omitempty"`
	// Deadline is the earliest time at which the edit can pass.
	Deadline time.Time `json:"deadline"`
	// Harmed is how many Clusters an undone edit harmed.
	Harmed int `json:"harmed,omitempty"`
}

// Verdict returns the verdict on the replica's newest valid file, or an empty one if that file has no probation.
func (r Replica) Verdict() Verdict {
	if r.Probation == nil {
		return ""
	}
	return r.Probation.Verdict
}
