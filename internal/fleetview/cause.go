package fleetview

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/conditions"
)

// Cause is one problem, with all the clusters that have it.
type Cause struct {
	State State `json:"state"`
	// Release is empty for a problem of the cluster as a whole.
	Release string `json:"release,omitempty"`
	// Message is that of the first cluster. The others' differ only in names, values and numbers.
	Message  string   `json:"message"`
	Clusters []string `json:"clusters"`
}

// CausesOf returns the problems of one cluster, without their Clusters.
func CausesOf(cluster *fleetv1.Cluster) (causes []Cause) {
	delivery := DeliveryOf(cluster)
	for _, condition := range cluster.Status.Conditions {
		isFault := condition.Type == fleetv1.PublishedCondition || condition.Type == fleetv1.ReadyCondition && conditions.IsFailure(condition.Reason)
		if isFault && condition.Status == metav1.ConditionFalse {
			causes = append(causes, Cause{State: NotReady, Message: condition.Message})
		}
	}
	switch {
	case delivery.Offline:
		causes = append(causes, Cause{State: refine(Offline, cluster, false), Message: delivery.OfflineMessage})
	case delivery.IndexFailure != "":
		causes = append(causes, Cause{State: Failed, Message: delivery.IndexFailure})
	}
	for _, release := range cluster.Status.Delivery.Releases {
		if release.State != fleetv1.ReleaseFailed && release.State != fleetv1.ReleaseHeld && !isNotReported(release) {
			continue
		}
		switch state, message := DetailedReleaseState(cluster, release); {
		case state == Held && cluster.Spec.Paused:
			if cause := (Cause{State: Held, Message: "the Cluster is paused: set its spec.paused to false"}); !slices.ContainsFunc(causes, cause.equal) {
				causes = append(causes, cause)
			}
		case state == Failed && release.Waiting != "":
			causes = append(causes, Cause{State: state, Release: release.Name, Message: release.Message}) // What it waits for is no part of the fault.
		case state == Failed || state == Held || state == NotReporting:
			causes = append(causes, Cause{State: state, Release: release.Name, Message: message})
		}
	}
	if held := heldMessage(cluster.Status.Conditions); causes == nil && held != "" {
		causes = append(causes, Cause{State: Held, Message: held})
	}
	return causes
}

func (c Cause) equal(other Cause) bool {
	return c.State == other.State && c.Release == other.Release && c.Message == other.Message
}

// changingWords are those that differ between two reports of one fault: times, addresses, counts, digests and generated names.
var changingWords = regexp.MustCompile(`[\pL\d.]*\d[\pL\d.]*`)

// Key is equal for the same problem on two clusters. The Cause must be one of that cluster's.
func (c Cause) Key(cluster *fleetv1.Cluster) string {
	if c.State == Offline || c.State == NeverJoined {
		return string(c.State) + connectionReason(cluster)
	}
	const shortestValue = 3
	own := []string{cluster.Name}
	for _, values := range []map[string]string{cluster.Spec.Values, cluster.Labels} {
		for _, value := range values {
			if len(value) >= shortestValue && strings.Contains(c.Message, value) {
				own = append(own, value)
			}
		}
	}
	slices.SortFunc(own, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	text := c.Message
	for _, word := range own {
		text = replaceWord(text, word, "0")
	}
	return string(c.State) + " " + c.Release + " " + changingWords.ReplaceAllLiteralString(text, "0")
}

// replaceWord replaces a word where it is no part of a longer one.
func replaceWord(text, word, with string) string {
	var replaced strings.Builder
	for {
		before, after, found := strings.Cut(text, word)
		if replaced.WriteString(before); !found {
			return replaced.String()
		}
		last, _ := utf8.DecodeLastRuneInString(before)
		if next, _ := utf8.DecodeRuneInString(after); unicode.IsLetter(last) || unicode.IsLetter(next) {
			replaced.WriteString(word)
		} else {
			replaced.WriteString(with)
		}
		text = after
	}
}
