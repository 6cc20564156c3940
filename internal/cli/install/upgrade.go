package install

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/install"
)

func (a *app) upgradeCommand() *cobra.Command {
	var flags installFlags
	withPlan := func(then func(*cobra.Command, *install.Installer, *install.Plan) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, _ []string) error {
			options, err := a.installOptions(cmd, &flags)
			if err != nil {
				return err
			}
			installer, err := a.installer(flags.timeout)
			if err != nil {
				return err
			}
			plan, err := installer.PlanUpgrade(cmd.Context(), options)
			if err != nil {
				return err
			}
			return then(cmd, installer, plan)
		}
	}
	plan := &cobra.Command{
		Use:   "plan",
		Short: "Show what an upgrade would change, and write nothing",
		Args:  cobra.NoArgs,
		RunE: withPlan(func(_ *cobra.Command, _ *install.Installer, plan *install.Plan) error {
			return a.printUpgradePlan(plan)
		}),
	}
	apply := &cobra.Command{
		Use:   "apply",
		Short: "Move the hub to this tenderctl's release",
		Long: `Move the hub to this tenderctl's release.

Your values and comments stay, a value that is still at the old default follows
the new one, and new fields appear. The old text is kept as ` + install.PreviousKey + `.
Your edits of the installed objects stay too, and so does a mirror of the image.
The stored --replicas, --image-pull-secret and --patch are applied again.
To go back, run the earlier release's tenderctl, which restores the old text
unless you have edited the configuration since.`,
		Args: cobra.NoArgs,
		RunE: withPlan(func(cmd *cobra.Command, installer *install.Installer, plan *install.Plan) error {
			fmt.Fprintln(a.ErrOut, describeVersions(plan))
			return a.applyPlan(cmd, installer, plan, flags.wait)
		}),
	}
	flags.addWait(apply.Flags())
	flags.add(apply.Flags())
	flags.add(plan.Flags())
	return command.Group("upgrade", "Upgrade or downgrade Tender, and keep its configuration", plan, apply)
}

func describeVersions(plan *install.Plan) string {
	switch {
	case plan.From == plan.To:
		return "Version: " + plan.To + ", as installed"
	case plan.Downgrade():
		return fmt.Sprintf("Downgrade: %s -> %s", plan.From, plan.To)
	}
	return fmt.Sprintf("Upgrade: %s -> %s", plan.From, plan.To)
}

func (a *app) printUpgradePlan(plan *install.Plan) error {
	a.WarnAll(plan.Warnings)
	fmt.Fprintln(a.Out, describeVersions(plan))
	if plan.FromImage != plan.ToImage {
		fmt.Fprintf(a.Out, "Image: %s -> %s\n", cmp.Or(plan.FromImage, "none"), plan.ToImage)
	}
	if diff := diff.Config(plan.Config.Before, plan.Config.After); diff != "" || plan.Config.Restored {
		fmt.Fprintf(a.Out, "\nConfiguration: %s\n%s", plan.Config.Summary, diff)
	} else {
		fmt.Fprintln(a.Out, "\nConfiguration: unchanged")
	}
	printCustomization(a.Out, "\nStored flags:", plan.Customization)
	a.printObjectChanges(plan.Changes)
	a.printKeptEdits(plan.Changes)
	return nil
}

func printCustomization(out io.Writer, heading string, changes []install.CustomizationChange) {
	if len(changes) > 0 {
		fmt.Fprintln(out, heading)
	}
	for _, change := range changes {
		fmt.Fprintln(out, display.Printable(fmt.Sprintf("  %-6s  %s", change.Action, change.Flag)))
	}
}

func (a *app) printObjectChanges(changes []install.Change) {
	unchanged := 0
	fmt.Fprintln(a.Out, "\nObjects:")
	for _, change := range changes {
		if change.Action == install.Unchanged {
			unchanged++
			continue
		}
		fmt.Fprintln(a.Out, strings.TrimRight(fmt.Sprintf("  %-6s  %s  %s", change.Action, change.Object, change.Detail), " "))
		for _, field := range change.Fields {
			fmt.Fprintln(a.Out, display.Printable(fmt.Sprintf("          %s: %s -> %s", field.Path, field.Old, field.New)))
		}
	}
	fmt.Fprintf(a.Out, "  %d unchanged\n", unchanged)
}

func (a *app) printKeptEdits(changes []install.Change) {
	heading := "\nYour edits that stay:\n"
	for _, change := range changes {
		if len(change.KeptEdits) > 0 {
			fmt.Fprintf(a.Out, "%s  %s\n", heading, change.Object)
			heading = ""
		}
		for _, edit := range change.KeptEdits {
			fmt.Fprintf(a.Out, "          %s\n", describeKeptEdit(edit))
		}
	}
}

func describeKeptEdit(edit install.FieldChange) string {
	return display.Printable(fmt.Sprintf("%s stays %s (shipped: %s)", edit.Path, edit.Old, edit.New))
}
