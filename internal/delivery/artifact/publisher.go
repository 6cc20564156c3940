package artifact

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// Publication is what one cluster may pull.
type Publication struct {
	Index *Artifact
	// Link is what the index says of the link. OnlySettles says that the cluster need not be woken for it.
	Link        flux.Link
	OnlySettles bool
	// Releases are those that the index names.
	Releases []*Artifact
	// Applied are the digests that the cluster last applied, where the index names
	// another or none. Flux fetches them again when its pod is replaced.
	Applied []string
	// Held is the content of held releases, where it is known. One of the Applied digests may be among them.
	Held []*Artifact
	// Unpullable are the artifacts that the cluster has reported it cannot pull.
	Unpullable []*Artifact
}

// Publisher puts artifacts where Flux pulls them from: the hub's own endpoint, or a registry.
type Publisher interface {
	// Publish makes an index the cluster's current one, once its releases can be pulled.
	Publish(ctx context.Context, cluster types.NamespacedName, publication Publication) error
	// Withdraw stops publishing for a cluster. The cluster keeps what it has.
	Withdraw(cluster types.NamespacedName)
}
