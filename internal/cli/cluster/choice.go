package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// clustersAction is the body of a cluster command. It gets at least one Cluster, in order of name. names are the arguments.
type clustersAction func(ctx context.Context, f ops.Fleet, clusters []fleetv1.Cluster, names []string) error

// onClusters makes cmd take the names of Clusters, --selector or --all, and run an action on those.
func (a *app) onClusters(cmd *cobra.Command, action clustersAction) *cobra.Command {
	selector := cmd.Flags().StringP("selector", "l", "", "The Clusters that have these labels, such as ring=canary")
	all := cmd.Flags().Bool("all", false, "Every Cluster of the namespace")
	cmd.ValidArgsFunction = a.CompleteNames(fleetv1.ClusterKind, "")
	cmd.Args = func(_ *cobra.Command, names []string) error {
		if command.CountTrue(len(names) > 0, *selector != "", *all) != 1 {
			return errors.New("say which Clusters, in one way: by name, with --selector, or with --all")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		parsed, err := labels.Parse(*selector)
		if err != nil {
			return fmt.Errorf("reading --selector: %w", err)
		}
		f, err := a.Fleet()
		if err != nil {
			return err
		}
		clusters, err := chosenClusters(cmd.Context(), f, names, parsed)
		if err != nil {
			return err
		}
		return action(cmd.Context(), f, clusters, names)
	}
	return cmd
}

func chosenClusters(ctx context.Context, f ops.Fleet, names []string, selector labels.Selector) ([]fleetv1.Cluster, error) {
	if len(names) > 0 {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		clusters := make([]fleetv1.Cluster, len(names))
		for i, name := range names {
			if err := f.Find(ctx, name, &clusters[i]); err != nil {
				return nil, err
			}
		}
		return clusters, nil
	}
	switch clusters, err := f.ListClusters(ctx, selector); {
	case err != nil || len(clusters) > 0:
		return clusters, err
	case selector.Empty():
		return nil, fmt.Errorf("there is no Cluster in namespace %s: name another with --namespace", f.Namespace)
	default:
		return nil, fmt.Errorf("no Cluster in namespace %s has the labels %s", f.Namespace, selector)
	}
}
