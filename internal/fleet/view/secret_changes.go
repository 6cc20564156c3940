package view

import (
	"fmt"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// SecretChanges are the shared Secrets that the newest revision has changed, from the one that a rollback returns to.
// Neither an abort nor an undo changes the Secrets on the hub, so each later revision has these changes too.
type SecretChanges struct {
	Names []string
	// Before are the hashes of that earlier revision, and Only says that the spec has its content.
	Before fleetv1.SecretHashes
	Only   bool
}

// MayChangeSecrets reports whether it is worth reading a SyncedObject's revisions for its SecretChanges.
func MayChangeSecrets(so *fleetv1.SyncedObject) bool {
	status := so.Status.Rollout
	return status != nil && len(status.Secrets) > 0 && status.Stable != status.Revision && rollout.RollbackTarget(status) > 0
}

// SecretChanges is zero if there are none.
func (r Revisions) SecretChanges() SecretChanges {
	if !MayChangeSecrets(r.SyncedObject) {
		return SecretChanges{}
	}
	status := r.SyncedObject.Status.Rollout
	target := r.Get(rollout.RollbackTarget(status))
	if target == nil {
		return SecretChanges{}
	}
	names := revision.ChangedSecrets(target.Secrets, status.Secrets)
	return SecretChanges{names, target.Secrets, len(names) > 0 && target.ContentHash() == revision.Hash(r.SyncedObject.Resolved())}
}

// stepsBack returns the commands that take the hub back to what it had in an earlier revision.
func (c SecretChanges) stepsBack(so *fleetv1.SyncedObject, number int32) (steps []Step) {
	for _, name := range c.Names {
		effect := fmt.Sprint("put back the data that it had in revision ", number)
		if hash := c.Before[name]; hash != "" {
			effect += ", which is kept in the Secret " + fleetv1.SecretVersionName(hash)
		}
		steps = append(steps, Step{fmt.Sprintf("kubectl edit secret -n %s %s", so.Namespace, name), effect})
	}
	if !c.Only {
		undo := fmt.Sprintf("tenderctl rollout undo -n %s %s", so.Namespace, so.Name)
		steps = append(steps, Step{undo, fmt.Sprintf("the spec gets the content of revision %d again", number)})
	}
	return steps
}
