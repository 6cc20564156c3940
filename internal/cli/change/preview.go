// Package change has --dry-run and --wait for the commands that edit a SyncedObject.
package change

import (
	"context"
	"fmt"
	"maps"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// ShowPreview prints the result of a dry run, or its warnings and error.
func ShowPreview(env *command.Env, preview *ops.Preview, err error) error {
	env.WarnAll(preview.Warnings)
	if err != nil {
		return err
	}
	describe.Preview(env.Out, preview)
	fmt.Fprintf(env.Out, "Dry run: this would affect %s.\n", describe.Affected(preview))
	return nil
}

// PrintEdit is --dry-run -o yaml. It prints the edited SyncedObject, with the cause of the change if there is one.
func PrintEdit(ctx context.Context, env *command.Env, f ops.Fleet, edit ops.Edit, cause string) error {
	_, warnings, err := f.Check(ctx, edit)
	env.WarnAll(warnings)
	if err != nil {
		return err
	}
	annotations := map[string]string{
		// A Flux on the hub that has postBuild would fail on ${cluster.name}, and empty the ${NAME} of a script.
		"kustomize.toolkit.fluxcd.io/substitute": "disabled",
		fleetv1.ChangeCauseAnnotation:            cause,
		fleetv1.ChartAnnotation:                  edit.New.Annotations[fleetv1.ChartAnnotation],
	}
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	_, err = fmt.Fprint(env.Out, readableManifestOf(edit.New, annotations))
	return err
}
