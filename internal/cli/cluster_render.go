package cli

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
)

func (a *app) renderCommand() *cobra.Command {
	var (
		choice clusterChoice
		only   []string
	)
	cmd := &cobra.Command{
		Use:   "render (NAME... | --selector S | --all)",
		Short: "Print the objects that clusters get",
		Long: `Print the objects that a cluster gets, release by release, with its values filled in and Secrets masked.

A held release has no objects here, because the cluster keeps what it had. A warning says why it is held.`,
		Example: `  tenderctl cluster render -n stores store-0042
  tenderctl cluster render -n stores store-0042 --release pos | kubectl --context store-0042 diff -f -`,
		RunE: func(cmd *cobra.Command, names []string) error {
			f, clusters, err := a.chosenClusters(cmd.Context(), choice, names)
			if err != nil {
				return err
			}
			planner, err := newPlanner(cmd.Context(), f)
			if err != nil {
				return err
			}
			missing := slices.Clone(only)
			for i := range clusters {
				releases, err := planner.plan(cmd.Context(), &clusters[i], nil)
				if err != nil {
					return err
				}
				for _, release := range releases {
					if len(only) > 0 && !slices.Contains(only, release.Name) {
						continue
					}
					missing = slices.DeleteFunc(missing, func(name string) bool { return name == release.Name })
					if err := a.renderRelease(&clusters[i], release); err != nil {
						return err
					}
				}
			}
			if len(missing) > 0 {
				return fmt.Errorf("there is no release %s here: `tenderctl status cluster/%s` lists them", missing[0], clusters[0].Name)
			}
			return nil
		},
	}
	a.addClusterChoice(cmd, &choice)
	cmd.Flags().StringSliceVar(&only, "release", nil, "Only these releases")
	return cmd
}

func (a *app) renderRelease(cluster *fleetv1.Cluster, release plan.Release) error {
	if release.Held != "" {
		a.warnf("%s: release %s is held: %s", cluster.Name, release.Name, oneLine(release.Held))
		return nil
	}
	// The hub also holds releases for reasons in its own configuration.
	for _, status := range cluster.Status.Delivery.Releases {
		if status.Name == release.Name && status.State == fleetv1.ReleaseHeld {
			a.warnf("%s: release %s was last reported as held: %s", cluster.Name, release.Name, oneLine(status.Message))
		}
	}
	for _, object := range release.Objects {
		content := object.JSON
		if object.IsSecret() {
			var err error
			if content, err = maskSecret(content); err != nil {
				return fmt.Errorf("masking %s: %w", object.ID, err)
			}
		}
		text, err := yaml.JSONToYAML(content)
		if err != nil {
			return fmt.Errorf("printing %s: %w", object.ID, err)
		}
		fmt.Fprintf(a.Out, "---\n# Cluster %s, release %s, from SyncedObject %s\n%s", cluster.Name, release.Name, release.SyncedObject, text)
	}
	return nil
}

// maskSecret keeps a Secret's keys and hides their values, also where kubectl has left a copy of them.
func maskSecret(content []byte) ([]byte, error) {
	const mask = "***"
	secret := &unstructured.Unstructured{}
	if err := secret.UnmarshalJSON(content); err != nil {
		return nil, err
	}
	for _, field := range []string{"data", "stringData"} {
		if entries, ok := secret.Object[field].(map[string]any); ok {
			for key := range entries {
				entries[key] = mask
			}
		} else if secret.Object[field] != nil {
			secret.Object[field] = mask
		}
	}
	copied := []string{"metadata", "annotations", corev1.LastAppliedConfigAnnotation}
	if _, found, _ := unstructured.NestedString(secret.Object, copied...); found {
		if err := unstructured.SetNestedField(secret.Object, mask, copied...); err != nil {
			return nil, err
		}
	}
	return json.Marshal(secret)
}
