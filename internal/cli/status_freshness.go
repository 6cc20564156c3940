package cli

import (
	"context"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
)

// checkFreshness says whether a manager keeps the statuses of these objects, and of the fleet's namespace, up to date.
func (f fleet) checkFreshness(ctx context.Context, clusters []fleetv1.Cluster, objects []fleetv1.SyncedObject) freshness.Report {
	namespaces := []string{f.namespace}
	for i := range objects {
		if namespace := objects[i].Namespace; namespace != namespaces[len(namespaces)-1] {
			namespaces = append(namespaces, namespace)
		}
	}
	return f.freshness.Fleet(ctx, clusters, namespaces...)
}

// withWarnings puts a report's warnings above a table that is redrawn, which would wipe them off standard error.
// JSON and YAML have the report as fields.
func withWarnings(text, output string, fresh freshness.Report) string {
	if output == "json" || output == "yaml" {
		return text
	}
	var warnings strings.Builder
	for _, warning := range fresh.Warnings() {
		warnings.WriteString("warning: " + oneLine(warning) + "\n")
	}
	return warnings.String() + text
}
