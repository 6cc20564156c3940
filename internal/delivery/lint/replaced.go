package lint

import (
	"slices"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// replacedConfiguration finds the ConfigMaps and Secrets that an edit takes away from running pods, as kustomize's generators do when they
// put a hash in a name. Flux prunes those before it checks the new pods, so an old one that restarts cannot start again.
type replacedConfiguration struct {
	// stays has the objects of the edited SyncedObject.
	stays map[manifest.ID]bool
	uses  []earlierUse
}

// earlierUse is a ConfigMap or a Secret that a workload used before the edit.
type earlierUse struct {
	id      manifest.ID
	warning manifest.Warning
}

// add takes an object of the edited SyncedObject, and the objects before the edit.
func (r *replacedConfiguration) add(before map[manifest.ID]manifest.Object, object manifest.Written) {
	r.stays[object.ID] = true
	was := before[object.ID]
	if was.JSON == nil || was.JSONHash == object.JSONHash {
		return
	}
	workload := manifest.WorkloadOf(was)
	for i := 0; workload != nil && i < len(workload.Uses); i++ {
		if used := before[workload.Uses[i]]; used.JSON != nil && !used.Stays() {
			r.uses = append(r.uses, earlierUse{used.ID, object.Warnf(nil, "its running pods use %s, which is pruned at once, even if the new pods fail: "+
				"keep its name, as kustomize does with disableNameSuffixHash, and add --restart-on-change", used.ID)})
		}
	}
}

func (r *replacedConfiguration) warnings() (warnings []manifest.Warning) {
	for _, use := range slices.DeleteFunc(r.uses, func(use earlierUse) bool { return r.stays[use.id] }) {
		warnings = append(warnings, use.warning)
	}
	return warnings
}
