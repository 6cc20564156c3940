package config

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/config/preview"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
)

// configPlan is what `config plan` prints.
type configPlan struct {
	preview.Preview `json:",inline"`
	// Warnings are those about the file and the ConfigMap. The ones about the fleet are among the Effects.
	Warnings []string `json:"warnings,omitempty"`
	// Reload has the settings that would judge the edit.
	Reload configv1.Reload `json:"reload"`
	// harmless is true for an edit that cannot affect a cluster, and so has no probation.
	harmless bool
}

func (a *app) configPlanCommand() *cobra.Command {
	var file, output string
	cmd := &cobra.Command{
		Use:   "plan (-f FILE | PATH=VALUE...)",
		Short: "Show what an edit of the configuration would do to the fleet",
		Long: `Show what "config apply" or "config set" would do, and change nothing.

It lists each field that would differ from the configuration in force, with its class.
It then names the clusters that would be cut off, held, left behind or changed, and says how a change would spread.
The text names a few clusters for each effect, and --output names them all.

The exit code is 1 if the edit would be refused, or if the Clusters cannot be listed.`,
		Example: "  tenderctl config plan 'cache.namespaces=[stores]'\n" +
			"  tenderctl config plan -f config.yaml -o json",
		Args: func(_ *cobra.Command, assignments []string) error {
			if (file == "") == (len(assignments) == 0) {
				return errors.New("give the edit in one way: as -f FILE, or as PATH=VALUE arguments")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, assignments []string) error {
			plan, err := a.planEdit(cmd.Context(), file, assignments)
			if err != nil {
				return err
			}
			a.WarnAll(plan.Warnings)
			if output == "" {
				plan.print(a.Out)
			} else if err := display.WriteData(a.Out, output, plan); err != nil {
				return err
			}
			if plan.Incomplete != "" {
				return errors.New(plan.incompleteWarning())
			}
			return nil
		},
	}
	addConfigFileFlag(cmd, &file)
	command.AddReportFormat(cmd, &output)
	return cmd
}

// planEdit plans the edit that a file, or else the assignments, would make.
func (a *app) planEdit(ctx context.Context, file string, assignments []string) (plan *configPlan, err error) {
	edit := a.assignFields(assignments)
	if file != "" {
		if edit, err = a.replaceWithFile(file); err != nil {
			return nil, err
		}
	}
	_, live, err := a.fetchLiveConfig(ctx)
	if err != nil {
		return nil, err
	}
	text, err := edit(live)
	if err == nil {
		err = a.hubRefusal(ctx, live, text)
	}
	if err != nil {
		return nil, fmt.Errorf("the edit would be refused:\n%w", err)
	}
	return a.planConfig(ctx, live, text)
}

// planConfig compares a new text with the configuration in force.
func (a *app) planConfig(ctx context.Context, live *liveConfig, text string) (*configPlan, error) {
	after, err := a.Loader.Load([]byte(text))
	if err != nil {
		return nil, err
	}
	plan := &configPlan{Warnings: append(after.Warnings, preview.StrayKeys(live.configMap)...)}
	before := a.configBeforeEdit(live)
	if before == nil {
		before = a.Loader.Default()
		plan.Warnings = append(plan.Warnings, "the ConfigMap is invalid and no leader reports a configuration, so the edit is compared with the defaults")
	}
	restConfig, err := a.Kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	previewer, err := preview.New(restConfig, live.configMap.Namespace)
	if err != nil {
		return nil, err
	}
	plan.Preview, plan.Reload = previewer.Preview(ctx, before, after.Config), impact.ProbationSettings(before, after.Config)
	plan.harmless = !impact.CanAffectClusters(before, after.Config)
	if earlier := live.probation(); earlier.Verdict == configstatus.Pending && text != live.text {
		plan.Warnings = append(plan.Warnings, "the previous edit is still on probation, so the two pass or are undone together; "+
			"to keep that edit regardless, run `tenderctl config accept` first")
	}
	plan.Warnings = append(plan.Warnings, preview.PendingRestart(plan.Changes)...)
	return plan, nil
}

// configBeforeEdit returns the configuration that an edit would replace, or nil if that is unknown. It is the ConfigMap's, even
// if the manager is still loading it, unless the manager has rejected it.
func (a *app) configBeforeEdit(live *liveConfig) *configv1.ControllerManagerConfiguration {
	texts := []string{live.text}
	if leader, ok := live.leader(); ok && (leader.Rejection != "" || leader.Behind != "") {
		texts = []string{live.leaderText(), live.text}
	}
	for _, text := range texts {
		if loaded, err := a.Loader.Load([]byte(text)); err == nil {
			return loaded.Config
		}
	}
	return nil
}

// predictsHarm reports whether the edit would cut off or hold a cluster, which is what probation watches for.
func (p *configPlan) predictsHarm() bool {
	return slices.ContainsFunc(p.Effects, func(effect impact.Effect) bool { return effect.Kind == impact.CutOff || effect.Kind == impact.Held })
}

func (p *configPlan) incompleteWarning() string {
	return "the edit may have effects that are not shown: " + p.Incomplete
}

// probationOutlook says whether the manager would undo the edit if it did harm.
func (p *configPlan) probationOutlook() string {
	if p.harmless {
		return "This edit has no probation, because it cannot affect a cluster. `tenderctl config rollback` takes it back."
	}
	if p.Reload.Probation.Duration == 0 {
		return "Probation is off (reload.probation), so only `tenderctl config rollback` would undo this edit."
	}
	return fmt.Sprintf("For %s after this edit, the manager undoes it if it stops a ramp or harms more than %s of the Clusters, unless you pass --accept.",
		config.FormatDuration(p.Reload.Probation.Duration), p.Reload.MaxHarmed.String())
}

func (p *configPlan) print(out io.Writer) {
	if len(p.Changes) == 0 {
		fmt.Fprintln(out, "No field would change.")
		return
	}
	fmt.Fprintf(out, "%s would change:\n", display.Counted(len(p.Changes), "field"))
	for _, change := range p.Changes {
		fmt.Fprintf(out, "  %s\n", display.Printable(change.String()))
	}
	for _, effect := range p.Effects {
		label := ""
		if effect.IsWarning() {
			label = "Warning: "
		}
		fmt.Fprintf(out, "\n%s%s:\n  %s\n", label, effect.Headline(), display.Printable(effect.Message))
		if len(effect.Clusters) > 0 {
			fmt.Fprintf(out, "  Clusters: %s\n", display.SomeNames(effect.Clusters, display.MaxNamesShown))
		}
		switch effect.Spread {
		case impact.AtOnce:
			fmt.Fprintln(out, "  It is offered to them all at once.")
		case impact.ByRamp:
			fmt.Fprintf(out, "  It reaches them %s.\n", describe.ByRamp(effect.Rounds))
		}
	}
	if len(p.Effects) == 0 && p.Incomplete == "" {
		fmt.Fprintln(out, "\nNo cluster would be changed, held or cut off.")
	}
	if len(p.Preview.Warnings()) > 0 || p.Reload.Probation.Duration > 0 && !p.harmless {
		fmt.Fprintf(out, "\n%s\n", p.probationOutlook())
	}
}
