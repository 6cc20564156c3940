package tokens

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Book has every name that a Cluster of one namespace has had. Backups hold it, so every later version must be able to read it.
type Book map[string]Name

// Name is what the hub remembers about the Clusters of one name.
type Name struct {
	// Version counts the changes.
	Version int64 `json:"version"`
	// UID is the start of the UID of the last Cluster that had the name, and Home is where that was stored.
	UID  string `json:"uid"`
	Home Home   `json:"home,omitempty"`
	// Deleted says that this Cluster was deleted by itself, and not with its Home.
	Deleted bool `json:"deleted,omitempty"`
	// MissingSince is the Unix time at which a new Home was first seen to lack the Cluster.
	MissingSince int64 `json:"missingSince,omitempty"`

	// Current has that Cluster's tokens, and Earlier those that a readmission would return to.
	Current Incarnation `json:"current,omitzero"`
	Earlier Incarnation `json:"earlier,omitzero"`
	// Dead is the highest incarnation that is known not to be alive.
	Dead int64 `json:"dead,omitempty"`
}

// Incarnation has the tokens of one Cluster.
type Incarnation struct {
	Incarnation int64 `json:"incarnation,omitempty"`
	// Used is the newest generation that was accepted, and RevokedBelow the oldest that has not been revoked.
	Used         int64 `json:"used,omitempty"`
	RevokedBelow int64 `json:"revokedBelow,omitempty"`
}

// Oldest is the oldest generation that is still accepted.
func (i Incarnation) Oldest() int64 { return max(i.Used, i.RevokedBelow, 1) }

func (i Incarnation) lastTokenIsRevoked() bool { return i.RevokedBelow > max(i.Used, 1) }

// HeldBy reports whether the Cluster has been admitted under this name.
func (n Name) HeldBy(cluster *fleetv1.Cluster) bool { return n.UID == shortUID(cluster) }

// EarlierToken describes the token that a readmission would accept again. It is zero if there is none.
func (n Name) EarlierToken() fleetv1.EarlierToken {
	return fleetv1.EarlierToken{Generation: n.Earlier.Used, Revoked: n.Earlier.lastTokenIsRevoked()}
}

// restoreTime is how long after a new Home appears its Clusters count as restored.
const restoreTime = 7 * 24 * time.Hour

// passTo follows the creation of another Cluster of the name.
func (n *Name) passTo(cluster *fleetv1.Cluster, home Home) {
	created, sameHome := cluster.CreationTimestamp.Time, n.Home == "" || n.Home == home
	missedTheRestore := n.MissingSince != 0 && created.Sub(time.Unix(n.MissingSince, 0)) > restoreTime
	if n.Deleted || sameHome || missedTheRestore {
		n.reincarnate(max(created.Unix(), n.newest()+1))
	}
	// This hub has seen the name pass on, so no machine can rightly have an incarnation that it has missed.
	if sameHome || missedTheRestore {
		n.Dead = n.Current.Incarnation - 1
	}
	n.Home = home
}

// reincarnate makes the current tokens die. A Cluster that no machine has joined leaves the way back to the one before it open.
func (n *Name) reincarnate(incarnation int64) {
	if n.Current.Used > 0 || n.Earlier.Used == 0 {
		n.Earlier = n.Current
		n.Earlier.Used = max(n.Earlier.Used, 1)
	}
	n.Current, n.Dead = Incarnation{Incarnation: incarnation}, n.newest()
}

// newest is the highest incarnation that the name has had.
func (n Name) newest() int64 { return max(n.Dead, n.Current.Incarnation) }

// isUnrecorded reports whether an incarnation is one that the record has missed, and is to replace the current one.
func (n Name) isUnrecorded(incarnation int64) bool {
	return incarnation > n.newest() || incarnation > n.Dead && incarnation != n.Current.Incarnation && n.Current.Used == 0
}

func (n *Name) readmit() {
	if n.Earlier.Used > 0 && !n.Earlier.lastTokenIsRevoked() {
		n.Current, n.Earlier, n.Dead = n.Earlier, Incarnation{}, n.newest()
	}
}

func (n *Name) noteRevocation(cluster *fleetv1.Cluster) {
	if token := cluster.Spec.Token; token.RevokeOlder {
		n.Current.RevokedBelow = max(n.Current.RevokedBelow, token.Generation)
	}
}

// merge takes over what another record of the name knows, if that is more.
func (n *Name) merge(other Name) {
	// A record with neither a second incarnation nor a deletion may have been made only because the other had not been restored yet.
	isFirst := n.UID != other.UID && n.newest() == 0 && !n.Deleted
	switch {
	case other.UID == "":
	case n.UID == "", other.newest() > n.newest(), isFirst && other.Deleted:
		*n = other
	case other.newest() == n.newest() && other.UID == n.UID && other.Version > n.Version:
		*n = other
	case other.Current.Incarnation == n.Current.Incarnation:
		n.Current.Used = max(n.Current.Used, other.Current.Used)
		n.Current.RevokedBelow = max(n.Current.RevokedBelow, other.Current.RevokedBelow)
	}
}

// shortUID tells the Clusters of one name apart. UIDs do not compress, so their length decides how many names a Book can hold.
func shortUID(cluster *fleetv1.Cluster) string {
	return string(cluster.UID[:min(len(cluster.UID), 8)])
}

// maxBookSize bounds a Book's JSON. It is far more than what compresses to the size of a Secret.
const maxBookSize = 64 << 20

// Encode returns the Book as gzipped JSON.
func (b Book) Encode() []byte {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_ = json.NewEncoder(zipper).Encode(b) // Strings and numbers always encode, and writes to memory do not fail.
	_ = zipper.Close()
	return zipped.Bytes()
}

// Decode is the reverse of Encode.
func Decode(data []byte) (book Book, err error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(unzipped, maxBookSize))
	if err != nil {
		return nil, err
	}
	return book, json.Unmarshal(text, &book)
}
