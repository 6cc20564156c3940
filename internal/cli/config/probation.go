package config

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/display"
)

func (a *app) configAcceptCommand() *cobra.Command {
	var options waitOptions
	cmd := &cobra.Command{
		Use:   "accept",
		Short: "Keep the ConfigMap's configuration in force, whatever it does to the fleet",
		Long: "End the probation of the edit in the ConfigMap, or put it back in force if it was undone.\n" +
			"This covers the text that the ConfigMap has now, and no later edit. It only sets an\n" +
			"annotation, so it also works on a ConfigMap that Flux, Argo CD or Helm owns.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			hub, live, err := a.fetchLiveConfig(cmd.Context())
			if err != nil {
				return err
			}
			if _, err := a.Loader.Load([]byte(live.text)); err != nil {
				return fmt.Errorf("nothing was accepted, because %w", command.InvalidConfigFile("the ConfigMap's configuration", err))
			}
			if err := a.acceptConfig(cmd.Context(), hub, live); apierrors.IsConflict(err) {
				return errChangedMeanwhile
			} else if err != nil {
				return err
			}
			return a.awaitReplicas(cmd.Context(), hub, live.configMap, options)
		},
	}
	options.addFlags(cmd)
	return cmd
}

// acceptConfig exempts live's text from probation. It fails if the ConfigMap has changed since it was read.
func (a *app) acceptConfig(ctx context.Context, hub client.Client, live *liveConfig) error {
	patch := client.MergeFromWithOptions(live.configMap.DeepCopy(), client.MergeFromWithOptimisticLock{})
	configstatus.Accept(live.configMap)
	if err := hub.Patch(ctx, live.configMap.DeepCopy(), patch); err != nil {
		return fmt.Errorf("accepting the configuration: %w", err)
	}
	switch live.probation().Verdict {
	case configstatus.Pending:
		fmt.Fprintln(a.Out, "The edit is accepted, which ends its probation.")
	case configstatus.Undone:
		fmt.Fprintln(a.Out, "The edit that was undone is accepted.")
	default:
		fmt.Fprintln(a.Out, "The configuration is accepted. It was not on probation.")
	}
	return nil
}

// probationOf returns what a replica reports about the probation of one text. Its Verdict is empty if that is nothing.
func probationOf(replica configstatus.Replica, digest string) configstatus.Probation {
	if replica.Probation == nil || replica.Probation.File != digest {
		return configstatus.Probation{}
	}
	return *replica.Probation
}

// probation returns the probation of the ConfigMap's text, as the leader or else another replica reports it.
func (l *liveConfig) probation() (found configstatus.Probation) {
	for _, replica := range l.status.Replicas() {
		if probation := probationOf(replica, l.digest); probation.Verdict != "" && (replica.Leader || found.Verdict == "") {
			found = probation
		}
	}
	return found
}

// describeProbation returns a sentence about an edit that is in force, or nothing if it has had no probation.
func describeProbation(probation configstatus.Probation) string {
	switch probation.Verdict {
	case configstatus.Pending:
		return fmt.Sprintf("The edit is on probation until %s, and is undone if it harms the fleet.\n"+
			"`tenderctl config status` shows the verdict, and `tenderctl config accept` ends the probation now.", formatDeadline(probation.Deadline))
	case configstatus.Passed:
		return "The edit has passed its probation."
	}
	return ""
}

func formatDeadline(deadline time.Time) string {
	if left := time.Until(deadline); left > 0 {
		return fmt.Sprintf("%s (in %s)", display.FormatTime(deadline), duration.HumanDuration(left))
	}
	return display.FormatTime(deadline) + " (now, once the leader has watched it for long enough and any ramp has a first result)"
}
