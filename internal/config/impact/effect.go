package impact

import (
	"fmt"

	"github.com/tenderfleet/tender/internal/display"
)

// Kind says what an Effect means for its clusters.
type Kind string

// The kinds, from the most to the least serious. The first four are warnings.
const (
	// CutOff means that the clusters can no longer pull from the hub. They keep running what they have.
	CutOff Kind = "CutOff"
	// Held means that the hub can no longer produce something for the clusters, so they keep the version that they have.
	Held Kind = "Held"
	// LeftBehind means that something which the hub made for the clusters stays, and is no longer kept current.
	LeftBehind Kind = "LeftBehind"
	// Risk means that the edit may do harm, depending on something that the hub cannot see.
	Risk Kind = "Risk"
	// Changed means that the clusters get something new.
	Changed Kind = "Changed"
	// Note is anything else that is worth knowing.
	Note Kind = "Note"
)

func kindsBySeverity() []Kind { return []Kind{CutOff, Held, LeftBehind, Risk, Changed, Note} }

// Effect is one consequence of an edit.
type Effect struct {
	Kind Kind `json:"kind"`
	// Field is the path of the setting, or of the section, that causes it.
	Field   string `json:"field"`
	Message string `json:"message"`
	// Clusters are sorted, and written namespace/name. An effect on the manager itself has none.
	Clusters []string `json:"clusters,omitempty"`
	// Spread is set for the kind Changed. Rounds is about how many a ramp takes for the clusters that are connected.
	Spread Spread `json:"spread,omitempty"`
	Rounds int    `json:"rounds,omitempty"`
}

// IsWarning reports whether a user should think again before making the edit.
func (e Effect) IsWarning() bool { return e.Kind != Changed && e.Kind != Note }

// Headline is the field and what it does to how many clusters, such as "cache.namespaces cuts off 2 clusters".
func (e Effect) Headline() string {
	if len(e.Clusters) == 0 {
		return e.Field
	}
	verb := "affects"
	switch e.Kind {
	case CutOff:
		verb = "cuts off"
	case Held:
		verb = "holds"
	case LeftBehind:
		verb = "stops updates for"
	case Changed:
		verb = "changes"
	}
	return fmt.Sprintf("%s %s %s", e.Field, verb, display.Counted(len(e.Clusters), "cluster"))
}

// String returns the effect on one line, as tenderctl and the webhook warn of it.
func (e Effect) String() string {
	if len(e.Clusters) == 0 {
		return e.Field + ": " + e.Message
	}
	return fmt.Sprintf("%s (%s): %s", e.Headline(), display.SomeNames(e.Clusters, 3), e.Message)
}
