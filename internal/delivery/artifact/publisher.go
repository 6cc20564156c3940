package artifact

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
)

// Publication is what one cluster may pull.
type Publication struct {
	Index *Artifact
	// Releases are those that the index names.
	Releases []*Artifact
	// Applied are the digests that the cluster last applied, where the index names
	// another or none. Flux fetches them again when its pod is replaced.
	Applied []string
	// Held is the content of held releases, where it is known. It may be one of those.
	Held []*Artifact
	// Unpullable are those of the above that the cluster reports it cannot pull.
	Unpullable []*Artifact
}

// Publisher is the seam between the hub and whatever Flux pulls from.
type Publisher interface {
	// Publish makes an index the cluster's current one, once its releases can be pulled.
	Publish(ctx context.Context, cluster types.NamespacedName, publication Publication) error
	// Withdraw stops looking after a cluster. The cluster keeps what it has.
	Withdraw(cluster types.NamespacedName)
}
