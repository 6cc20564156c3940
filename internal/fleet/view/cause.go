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
	// Key is equal for the same problem on two clusters.
	Key string `json:"-"`
}

// CausesOf returns the problems of one cluster, without their Clusters.
func CausesOf(cluster *fleetv1.Cluster) (causes []Cause) {
	// reported is what may differ between two reports of one fault. The hub words a hold in the same way each time,
	// so there every number is part of the cause.
	add := func(cause Cause, reported, hold string) {
		reported = withoutChangingWords(withoutOwnWords(reported, cluster))
		cause.Key = strings.Join([]string{string(cause.State), cause.Release, reported, withoutOwnWords(hold, cluster)}, " ")
		causes = append(causes, cause)
	}
	for _, condition := range cluster.Status.Conditions {
		isFault := condition.Type == fleetv1.PublishedCondition || condition.Type == fleetv1.ReadyCondition && conditions.IsFailure(condition.Reason)
		if isFault && condition.Status == metav1.ConditionFalse {
			add(Cause{State: NotReady, Message: condition.Message}, condition.Message, "")
		}
	}
	switch delivery := DeliveryOf(cluster); {
	case delivery.Offline:
		// A Cluster that can be readmitted has a cure of its own.
		earlier := cluster.Status.Delivery.EarlierToken
		key := fmt.Sprint(connectionReason(cluster), earlier.Generation > 0 && !earlier.Revoked && cluster.Status.Delivery.TokenGeneration == 0)
		causes = append(causes, Cause{State: refine(Offline, cluster, false), Message: delivery.OfflineMessage, Key: key})
	case delivery.IndexFailure != "":
		add(Cause{State: Failed, Message: delivery.IndexFailure}, delivery.IndexFailure, "")
	}
	for _, release := range cluster.Status.Delivery.Releases {
		if release.State != fleetv1.ReleaseFailed && release.State != fleetv1.ReleaseHeld && !isNotReported(release) {
			continue
		}
		state, message := DetailedReleaseState(cluster, release)
		if state == Failed && release.Waiting != "" {
			message = release.Message // What it waits for is no part of the fault.
		}
		switch cause := (Cause{State: state, Release: release.Name, Message: message}); {
		case state != Failed && state != Held && state != NotReporting:
		case state == Held && cluster.Spec.Paused:
			if !slices.ContainsFunc(causes, func(known Cause) bool { return known.State == Held }) {
				add(Cause{State: Held, Message: "the Cluster is paused: set its spec.paused to false"}, "", "")
			}
		case release.State == fleetv1.ReleaseHeld:
			add(cause, "", message)
		case release.Held != "":
			add(cause, release.Message, release.Held)
		default:
			add(cause, message, "")
		}
	}
	if held := heldMessage(cluster.Status.Conditions); causes == nil && held != "" {
		add(Cause{State: Held, Message: held}, held, "")
	}
	return causes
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

// withoutChangingWords puts a zero in place of each changingWord. Flux's reports have no typed cause to go by.
func withoutChangingWords(text string) string {
	return words.ReplaceAllStringFunc(text, func(word string) string {
		if changingWord.MatchString(word) {
			return "0"
		}
		return word
	})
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
