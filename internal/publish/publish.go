// Package publish puts a cluster's artifacts where its Flux can pull them: on the
// hub's own endpoint, or in an OCI registry.
package publish

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/bundle"
)

// Publication is what one cluster may pull.
type Publication struct {
	Index *bundle.Artifact
	// Releases are those that the index names.
	Releases []*bundle.Artifact
	// Applied are the digests that the cluster last applied, where the index names
	// another or none. Flux fetches them again when its pod is replaced.
	Applied []string
	// Held is the content of held releases, where it is known. It may be one of those.
	Held []*bundle.Artifact
	// Unpullable are those of the above that the cluster reports it cannot pull.
	Unpullable []*bundle.Artifact
}

// Publisher is the seam between the hub and whatever Flux pulls from.
type Publisher interface {
	// Publish makes an index the cluster's current one, once its releases can be pulled.
	Publish(ctx context.Context, cluster types.NamespacedName, publication Publication) error
	// Withdraw stops looking after a cluster. The cluster keeps what it has.
	Withdraw(cluster types.NamespacedName)
}
