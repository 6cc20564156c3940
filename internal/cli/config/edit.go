package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/manifests"
)

// editHelp ends the help of set, apply and rollback.
const editHelp = `
It prints the warnings of "config plan". On a terminal it then asks before it
writes; in a script it goes ahead. If Flux, Argo CD or Helm owns the ConfigMap,
it prints the diff to commit instead.

The exit code is 1 if nothing was written, or if the manager rejects or undoes the
edit while the command waits. An edit that is in force and on probation gives 0.`

var errChangedMeanwhile = errors.New("nothing was changed, because someone else has just edited the configuration: see `tenderctl config diff`")

// editOptions are the flags of the commands that write the configuration.
type editOptions struct {
	waitOptions
	dryRun, yes, accept bool
	// base is the digest of the text that the edit was made for. If it is empty, that is the text which is read first.
	base string
	// rebases is true if the edit is made again on a text that has changed meanwhile. Any other edit fails then.
	rebases bool
}

func (o *editOptions) addFlags(cmd *cobra.Command) {
	o.waitOptions.addFlags(cmd)
	cmd.Flags().BoolVar(&o.probation, "wait-probation", false, "Also wait until the edit has passed its probation, or is undone")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Print the diff, and change nothing")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Go ahead despite warnings, without asking")
	cmd.Flags().BoolVar(&o.accept, "accept", false, "Skip probation: keep the edit in force whatever it does to the fleet")
}

// textEdit returns the text that the ConfigMap should have.
type textEdit func(live *liveConfig) (string, error)

// configEditor is one run of set, apply or rollback.
type configEditor struct {
	*app
	editOptions
	hub client.Client
	// warnings are printed once each, although the webhook repeats them, and so does a retry.
	warnings *uniqueWarnings
	// confirmed is the text that the user has agreed to.
	confirmed string
}

// editConfig previews an edit, writes it, and waits for the replicas.
func (a *app) editConfig(ctx context.Context, options editOptions, edit textEdit) error {
	if options.probation && !options.wait {
		return errors.New("--wait-probation cannot be combined with --wait=false")
	}
	e := &configEditor{app: a, editOptions: options, warnings: &uniqueWarnings{app: a}}
	var err error
	if e.hub, err = a.ClientWithWarnings(e.warnings); err != nil {
		return err
	}
	var live *liveConfig
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if live, err = a.readLiveConfig(ctx, e.hub); err != nil {
			return err
		}
		e.base = cmp.Or(e.base, live.digest)
		if live.digest != e.base && !e.rebases {
			return errChangedMeanwhile
		}
		text, err := edit(live)
		if err != nil {
			return fmt.Errorf("nothing was changed:\n%w", err)
		}
		return e.write(ctx, live, text)
	}); err != nil || options.dryRun {
		return err
	}
	return a.awaitReplicas(ctx, e.hub, live.configMap, e.waitOptions)
}

// write stores a text in live's ConfigMap, unless it is there already, the user declines, or another tool owns the ConfigMap.
func (e *configEditor) write(ctx context.Context, live *liveConfig, text string) error {
	if text == live.text {
		fmt.Fprintln(e.ErrOut, "The ConfigMap has those values already.")
		if e.accept && !e.dryRun {
			return e.acceptConfig(ctx, e.hub, live)
		}
		return nil
	}
	plan, err := e.planConfig(ctx, live, text)
	if err != nil {
		return fmt.Errorf("nothing was changed:\n%w", err)
	}
	e.warnings.print(plan.Warnings...)
	e.warnings.print(plan.Preview.Warnings()...)
	if plan.Incomplete != "" {
		e.warnings.print(plan.incompleteWarning())
	}

	if owner := ops.GitOpsOwner(live.configMap); owner != "" || e.dryRun {
		if err := e.hubRefusal(ctx, live, text); err != nil {
			return fmt.Errorf("the edit would be refused:\n%w", err)
		}
		fmt.Fprint(e.Out, diff.Config(live.text, text))
		if e.dryRun {
			return nil
		}
		advice := "commit the diff above instead"
		if e.accept {
			advice += ", and run `tenderctl config accept` once it has arrived"
		}
		return fmt.Errorf("nothing was changed: %s owns ConfigMap %s and would undo it; %s", owner, manifests.ConfigMap, advice)
	}
	if len(plan.Preview.Warnings()) > 0 && !e.yes && e.confirmed != text && e.IsInteractive() {
		if !e.accept {
			fmt.Fprintln(e.ErrOut, plan.probationOutlook())
		}
		if !e.Confirm(ctx, "Go ahead?") {
			return errors.New("nothing was changed: answer yes, or pass --yes")
		}
		e.confirmed = text
	}

	e.harmExpected = plan.predictsHarm()
	configstatus.SetText(live.configMap, manifests.ConfigKey, text)
	// An earlier acceptance of the same text must not exempt this edit.
	delete(live.configMap.Annotations, configstatus.AcceptedAnnotation)
	if e.accept {
		configstatus.Accept(live.configMap)
	}
	if err := e.hub.Update(ctx, live.configMap); err != nil {
		return fmt.Errorf("writing the configuration: %w", err)
	}
	fmt.Fprintf(e.Out, "ConfigMap %s is changed.\n", client.ObjectKeyFromObject(live.configMap))
	return nil
}

// uniqueWarnings prints tenderctl's own warnings and the API server's, each text once.
type uniqueWarnings struct {
	app     *app
	printed []string
}

func (w *uniqueWarnings) print(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(w.printed, warning) {
			w.printed = append(w.printed, warning)
			w.app.Warnf("%s", warning)
		}
	}
}

// HandleWarningHeader implements rest.WarningHandler.
func (w *uniqueWarnings) HandleWarningHeader(_ int, _, text string) { w.print(text) }
