// Package tokens remembers which tokens belong to each name that a Cluster has had, so that tokens die with their Cluster.
//
// A token is derived from a name, so a new Cluster of that name would have the tokens of the one that was deleted. The [Ledger]
// therefore gives it an incarnation, which goes into the derivation. These rules hold:
//
//   - A Cluster with another UID than the Ledger knows is a new incarnation, even if no manager saw the deletion.
//   - That is not so if its [Home] is new too, and the earlier Cluster was never seen to be deleted by itself. It was then restored,
//     unless its name had been missing from the new Home for a week.
//   - Within an incarnation, a token that was revoked or replaced stays refused, whatever the Cluster's spec says later.
//   - A token of an incarnation that the Ledger has never issued shows that the Ledger was lost, or is from an old backup. It is
//     accepted, and the earlier ones die.
//
// The package never calls the API server: the delivery controller stores each namespace's [Book].
package tokens

import (
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/notify"
)

// ID says which of a name's tokens is meant.
type ID struct {
	// Incarnation is 0 for the first Cluster of the name.
	Incarnation int64
	Generation  int64
}

// Home identifies the namespace and the CRD that a Cluster is stored in. It changes if either is deleted and created again.
type Home string

// The reasons for which [Ledger.Accept] refuses a token.
var (
	ErrDead    = errors.New("the token died with an earlier Cluster of this name")
	ErrRevoked = errors.New("the token has been revoked, or replaced by a newer one")
)

// Change tells subscribers that a Book has changed, and has to be stored.
type Change struct {
	Cluster types.NamespacedName
	// NewIncarnation says that the Cluster's credentials and status have to follow.
	NewIncarnation bool
}

// Ledger has a Book for each namespace. It is safe for concurrent use, and the zero Ledger is empty.
type Ledger struct {
	Changes notify.Topic[Change]

	mu    sync.Mutex
	books map[string]Book
}

// Get returns what is known about a name. It is zero if nothing is.
func (l *Ledger) Get(cluster types.NamespacedName) Name {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.books[cluster.Namespace][cluster.Name]
}

// Book returns a copy of a namespace's Book.
func (l *Ledger) Book(namespace string) Book {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.books[namespace])
}

// edit changes what is known about a name, and publishes a Change if there was one.
func (l *Ledger) edit(cluster types.NamespacedName, change func(*Name)) {
	l.mu.Lock()
	before := l.books[cluster.Namespace][cluster.Name]
	after := before
	change(&after)
	if after != before {
		after.Version = max(after.Version, before.Version+1)
		if l.books == nil {
			l.books = map[string]Book{}
		}
		if l.books[cluster.Namespace] == nil {
			l.books[cluster.Namespace] = Book{}
		}
		l.books[cluster.Namespace][cluster.Name] = after
	}
	l.mu.Unlock()
	if after != before {
		renewed := after.UID != before.UID || after.Current.Incarnation != before.Current.Incarnation
		l.Changes.Publish(Change{Cluster: cluster, NewIncarnation: renewed})
	}
}

// Merge adds what a stored Book knows. Neither an old backup nor one that is restored late brings a dead token back.
func (l *Ledger) Merge(namespace string, stored Book) {
	for name, theirs := range stored {
		l.edit(types.NamespacedName{Namespace: namespace, Name: name}, func(ours *Name) { ours.merge(theirs) })
	}
}

// NeedsHome reports whether [Ledger.Admit] has to be told the Cluster's Home, which takes a request to the API server.
func (l *Ledger) NeedsHome(cluster *fleetv1.Cluster) bool {
	name := l.Get(keyOf(cluster))
	return name.UID != "" && !name.HeldBy(cluster)
}

// Admit makes a Cluster the holder of its name, and carries out a readmission that it asks for.
// home is empty if it has not been read. Admit does nothing if it needs one.
func (l *Ledger) Admit(cluster *fleetv1.Cluster, home Home) {
	l.edit(keyOf(cluster), func(name *Name) {
		switch {
		case name.HeldBy(cluster):
		case name.UID == "":
			status := &cluster.Status.Delivery
			name.Current = Incarnation{Incarnation: status.Incarnation, Used: status.TokenGeneration}
			name.Home = home
		case home == "":
			return
		default:
			name.passTo(cluster, home)
		}
		name.UID, name.Deleted, name.MissingSince = shortUID(cluster), false, 0
		if cluster.Annotations[fleetv1.ReadmitAnnotation] == string(cluster.UID) {
			name.readmit()
		}
		name.noteRevocation(cluster)
	})
}

// NoteRevocation records what a Cluster's spec revokes. Unlike Admit, it can be called for each version of the Cluster, so that
// a revocation stands even if the next edit takes it back, or the Cluster is deleted at once.
func (l *Ledger) NoteRevocation(cluster *fleetv1.Cluster) {
	l.edit(keyOf(cluster), func(name *Name) {
		if name.HeldBy(cluster) {
			name.noteRevocation(cluster)
		}
	})
}

// Settle follows a reading of the Home. seen is what was known about the name before that, and exists says whether it then had a Cluster.
func (l *Ledger) Settle(cluster types.NamespacedName, seen Name, exists bool, home Home, now time.Time) {
	l.edit(cluster, func(name *Name) {
		if name.UID != seen.UID {
			return
		}
		if name.Home == "" {
			name.Home = home
		}
		switch {
		case exists:
		case name.Home == home:
			name.Deleted = true
		case name.MissingSince == 0:
			name.MissingSince = now.Unix()
		}
	})
}

// Accept returns why a genuine token is refused, or else records that it was used.
func (l *Ledger) Accept(cluster types.NamespacedName, token ID) (refusal error) {
	l.edit(cluster, func(name *Name) {
		if name.isUnrecorded(token.Incarnation) {
			name.reincarnate(token.Incarnation)
			name.Earlier = Incarnation{}
		}
		switch {
		case token.Incarnation != name.Current.Incarnation:
			refusal = ErrDead
		case token.Generation < name.Current.Oldest():
			refusal = ErrRevoked
		default:
			name.Current.Used = token.Generation
		}
	})
	return refusal
}

func keyOf(cluster *fleetv1.Cluster) types.NamespacedName {
	return types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name}
}
