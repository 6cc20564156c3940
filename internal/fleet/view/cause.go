package view

import (
	"cmp"
	"fmt"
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

// words finds the IPv6 addresses, UIDs, numbers with dots and other words of a message. A word has the hyphen before it, if there is one.
var words = regexp.MustCompile(`[\da-f]*:[\da-f]*:[\da-f:]*|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|-?\d([\pL\d]|\.\d)*|-?[\pL\d]+`)

// changingWord matches those that differ between two reports of one fault. A name such as dns1 is not among them.
var changingWord = regexp.MustCompile(`^(` + strings.Join([]string{
	`-?(\d[\d.]*([nµm]?s|[mhTZ]|[kKMGT]i?B?)?)+`, // a count, a size, a duration, or a part of a time or an address
	`.*:.*`,                         // an IPv6 address, or a time of day
	`-?[\da-f][\da-f-]{6,}`,         // a digest or a UID
	`-[bcdfghj-np-tv-xz24-9]{5,10}`, // the end of a name that Kubernetes or kustomize generates
}, "|") + `)$`)

// Key is equal for the same problem on two clusters. The Cause must be one of that cluster's.
func (c Cause) Key(cluster *fleetv1.Cluster) string {
	if c.State == Offline || c.State == NeverJoined {
		// A Cluster that can be readmitted has a cure of its own.
		earlier := cluster.Status.Delivery.EarlierToken
		return fmt.Sprint(c.State, connectionReason(cluster), earlier.Generation > 0 && !earlier.Revoked && cluster.Status.Delivery.TokenGeneration == 0)
	}
	// The hub words a hold in the same way each time, so there every number is part of the cause.
	reported, held := c.Message, ""
	for _, release := range cluster.Status.Delivery.Releases {
		switch {
		case release.Name != c.Release:
		case release.State == fleetv1.ReleaseHeld:
			reported, held = "", c.Message
		default:
			reported, held = strings.TrimSuffix(c.Message, release.Held), release.Held
		}
	}
	reported = words.ReplaceAllStringFunc(withoutOwnWords(reported, cluster), func(word string) string {
		if changingWord.MatchString(word) {
			return "0"
		}
		return word
	})
	return strings.Join([]string{string(c.State), c.Release, reported, withoutOwnWords(held, cluster)}, " ")
}

// withoutOwnWords puts a zero in place of a cluster's name, values and labels.
func withoutOwnWords(text string, cluster *fleetv1.Cluster) string {
	const shortestValue = 3
	own := []string{cluster.Name}
	for _, values := range []map[string]string{cluster.Spec.Values, cluster.Labels} {
		for _, value := range values {
			if len(value) >= shortestValue && strings.Contains(text, value) {
				own = append(own, value)
			}
		}
	}
	slices.SortFunc(own, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	for _, word := range own {
		text = replaceWord(text, word, "0")
	}
	return text
}

// replaceWord replaces a word where it is no part of a longer one. A number may follow a letter, as in shop0042.
func replaceWord(text, word, with string) string {
	first, _ := utf8.DecodeRuneInString(word)
	last, _ := utf8.DecodeLastRuneInString(word)
	continues := func(edge, neighbour rune) bool {
		return unicode.IsDigit(neighbour) || unicode.IsLetter(neighbour) && !unicode.IsDigit(edge)
	}
	var replaced strings.Builder
	for {
		before, after, found := strings.Cut(text, word)
		if replaced.WriteString(before); !found {
			return replaced.String()
		}
		previous, _ := utf8.DecodeLastRuneInString(before)
		if next, _ := utf8.DecodeRuneInString(after); continues(first, previous) || continues(last, next) {
			replaced.WriteString(word)
		} else {
			replaced.WriteString(with)
		}
		text = after
	}
}
