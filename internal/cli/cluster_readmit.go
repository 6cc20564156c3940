package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

var errNoEarlierToken = errors.New("the hub knows of no earlier Cluster of this name whose token it refuses")

func (a *app) readmitCommand() *cobra.Command {
	var choice clusterChoice
	cmd := &cobra.Command{
		Use:   "readmit (NAME... | --selector S | --all)",
		Short: "Accept the token of a Cluster that was deleted by mistake",
		Long: `A Cluster that is created under a name that was used before accepts no earlier token. If the earlier Cluster was deleted
by mistake, create it again and run this command. The cluster then connects with the token that it has.

A token that was revoked is never accepted again. With --selector and --all, Clusters that have no earlier token are left out.`,
		Example: "  tenderctl cluster readmit -n stores store-0042",
	}
	timeout := cmd.Flags().Duration("timeout", 30*time.Second, "How long to wait for the hub, for each Cluster")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		f, clusters, err := a.chosenClusters(cmd.Context(), choice, names)
		if err != nil {
			return err
		}
		return a.readmit(cmd.Context(), f, clusters, len(names) > 0, *timeout)
	}
	a.addClusterChoice(cmd, &choice)
	return cmd
}

// readmit makes every request before it waits for any, because the hub takes a second or so to answer.
func (a *app) readmit(ctx context.Context, f fleet, clusters []fleetv1.Cluster, named bool, timeout time.Duration) error {
	var requested []*fleetv1.Cluster
	var errs []error
	for i := range clusters {
		cluster := &clusters[i]
		if err := f.awaitCluster(ctx, cluster, timeout, func() bool { return cluster.Status.Delivery.Digest != "" }); err != nil {
			return errors.Join(append(errs, err)...)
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
			return errors.Join(append(errs, err)...)
		}
		fmt.Fprintf(a.Out, "%s is readmitted, and connects at its next poll. Its releases are Pending until Flux next repairs them.\n", cluster.Name)
	}
	if len(requested)+len(errs) == 0 {
		fmt.Fprintln(a.Out, "No Cluster has an earlier token.")
	}
	return errors.Join(errs...)
}

// requestReadmission sets the annotation. It also raises the Cluster's token generation to that of the earlier token.
func (f fleet) requestReadmission(ctx context.Context, cluster *fleetv1.Cluster) error {
	edited := cluster.DeepCopy()
	earlier, token := edited.Status.Delivery.EarlierToken, &edited.Spec.Token
	switch owner := gitOpsOwner(edited); {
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
func (f fleet) awaitCluster(ctx context.Context, cluster *fleetv1.Cluster, timeout time.Duration, done func() bool) error {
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
