package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/diff"
)

// OwnedError refuses to edit a Cluster that a GitOps tool would change back. Diff is the edit to commit instead.
type OwnedError struct{ Owner, Diff string }

func (e *OwnedError) Error() string { return e.Owner + " owns the Cluster" }

// RotateToken gives a cluster a new token, and returns its generation. With revoke, every older one is refused at once.
func (f Fleet) RotateToken(ctx context.Context, cluster *fleetv1.Cluster, revoke bool) (int64, error) {
	old := cluster.Spec.Token
	if old.RevokeOlder && !revoke && cluster.Status.Delivery.TokenGeneration < old.Generation {
		// A rotation would make the revoked tokens valid again.
		return 0, errors.New("it has not joined since its older tokens were revoked: join it first, or add --revoke")
	}
	cluster = cluster.DeepCopy()
	cluster.Spec.Values = nil // A diff shows the lines around the change too, and a value may fill a Secret.
	rotated := cluster.DeepCopy()
	rotated.Spec.Token = fleetv1.Token{Generation: old.Generation + 1, RevokeOlder: revoke}
	if owner := GitOpsOwner(cluster); owner != "" {
		before, after := ManifestOf(fleetv1.ClusterKind, cluster, cluster.Spec, nil), ManifestOf(fleetv1.ClusterKind, rotated, rotated.Spec, nil)
		return 0, &OwnedError{Owner: owner, Diff: diff.Unified(cluster.Name+".yaml", before, after)}
	}
	return old.Generation + 1, patchUnlessEdited(ctx, f, cluster, rotated)
}

var errNoEarlierToken = errors.New("the hub knows of no earlier Cluster of this name whose token it refuses")

// Readmit has the hub accept the tokens of earlier Clusters of the same names, and returns the names for which it now does.
// A Cluster that has no earlier token is an error only if they were named. The timeout is for each.
// It makes every request before it waits for any, because the hub takes a second or so to answer.
func (f Fleet) Readmit(ctx context.Context, clusters []fleetv1.Cluster, named bool, timeout time.Duration) (readmitted []string, err error) {
	var requested []*fleetv1.Cluster
	var errs []error
	for i := range clusters {
		cluster := &clusters[i]
		if err := f.awaitCluster(ctx, cluster, timeout, func() bool { return cluster.Status.Delivery.Digest != "" }); err != nil {
			return readmitted, errors.Join(append(errs, err)...)
		}
		switch err := f.requestReadmission(ctx, cluster); {
		case err == nil:
			requested = append(requested, cluster)
		case named || !errors.Is(err, errNoEarlierToken):
			errs = append(errs, fmt.Errorf("%s is not readmitted: %w", cluster.Name, err))
		}
	}
	for _, cluster := range requested {
		if err := f.awaitCluster(ctx, cluster, timeout, func() bool { return cluster.Status.Delivery.EarlierToken.Generation == 0 }); err != nil {
			return readmitted, errors.Join(append(errs, err)...)
		}
		readmitted = append(readmitted, cluster.Name)
	}
	return readmitted, errors.Join(errs...)
}

// requestReadmission sets the annotation. It also raises the Cluster's token generation to that of the earlier token.
func (f Fleet) requestReadmission(ctx context.Context, cluster *fleetv1.Cluster) error {
	edited := cluster.DeepCopy()
	earlier, token := edited.Status.Delivery.EarlierToken, &edited.Spec.Token
	switch owner := GitOpsOwner(edited); {
	case earlier.Generation == 0 && cluster.Annotations[fleetv1.ReadmitAnnotation] == string(cluster.UID):
		return nil
	case earlier.Generation == 0:
		return errNoEarlierToken
	case edited.Status.Delivery.TokenGeneration > 0:
		return errors.New("a machine has joined the new Cluster, and would be cut off: if that is the wrong one, revoke its token and join the right one")
	case earlier.Revoked || token.RevokeOlder && token.Generation > earlier.Generation:
		return fmt.Errorf("its earlier token was revoked: join it with `tenderctl cluster join -n %s %s`", edited.Namespace, edited.Name)
	case token.Generation < earlier.Generation && owner != "":
		return fmt.Errorf("%s owns the Cluster: first set its spec.token.generation to %d at its source", owner, earlier.Generation)
	}
	token.Generation = max(token.Generation, earlier.Generation)
	metav1.SetMetaDataAnnotation(&edited.ObjectMeta, fleetv1.ReadmitAnnotation, string(edited.UID))
	return patchUnlessEdited(ctx, f, cluster, edited)
}

// awaitCluster reads a Cluster again until the hub has done something to its status.
func (f Fleet) awaitCluster(ctx context.Context, cluster *fleetv1.Cluster, timeout time.Duration, done func() bool) error {
	if done() {
		return nil
	}
	err := wait.PollUntilContextTimeout(ctx, followInterval, timeout, true, func(ctx context.Context) (bool, error) {
		var latest fleetv1.Cluster
		if err := f.Get(ctx, client.ObjectKeyFromObject(cluster), &latest); err != nil {
			return false, err
		}
		*cluster = latest
		return done(), nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("the hub has not acted on %s after %s: check with `tenderctl config status` that the manager runs", cluster.Name, timeout)
	}
	return err
}
