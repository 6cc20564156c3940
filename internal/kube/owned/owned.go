// Package owned manages the objects that a controller derives from a Cluster.
package owned

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/apis/plugin"
)

// Owner.Deliver needs these permissions. The API server requires delete to change an owner reference, which happens after a restore.
// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects,verbs=get;create;update;delete

// Controllers create and recognize their objects in the same way as plugins do. The Component of an Owner is then the controller's name.
type (
	// Owner creates and updates one controller's objects for one Cluster.
	Owner = plugin.Owner
	// Delivery is a release for one cluster.
	Delivery = plugin.Delivery
	// NameTakenError reports that an object exists but belongs to someone else.
	NameTakenError = plugin.NameTakenError
)

// Delete deletes an object only if it has not changed since it was read. It does nothing if the deletion has already begun.
func Delete(ctx context.Context, c client.Client, obj client.Object) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	err := c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s %s: %w", obj.GetObjectKind().GroupVersionKind().Kind, obj.GetName(), err)
	}
	return nil
}
