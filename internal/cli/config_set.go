package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

func (a *app) configSetCommand() *cobra.Command {
	var dryRun, waits bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "set PATH=VALUE...",
		Short: "Change fields of the configuration, and wait until every replica has them",
		Long: "Change fields in the ConfigMap, keeping its comments. An invalid result is refused.\n" +
			"If Flux, Argo CD or Helm owns the ConfigMap, print the diff to commit instead.",
		Example: "  tenderctl config set logging.verbosity=2\n" +
			"  tenderctl config set plugins.cluster-info.enabled=true 'cache.namespaces=[stores, factories]'",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, assignments []string) error {
			c, err := a.client()
			if err != nil {
				return err
			}
			var digest string
			if err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
				digest, err = a.setConfig(cmd.Context(), c, assignments, dryRun)
				return err
			}); err != nil || dryRun || !waits {
				return err
			}
			return a.awaitReplicas(cmd.Context(), c, digest, timeout)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "Print the diff, and change nothing")
	cmd.Flags().BoolVar(&waits, "wait", true, "Wait until every replica has the change")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "How long to wait")
	return cmd
}

// setConfig edits the ConfigMap and returns the digest of its new text.
func (a *app) setConfig(ctx context.Context, c client.Client, assignments []string, dryRun bool) (string, error) {
	live, err := a.readLiveConfig(ctx, c)
	if err != nil {
		return "", err
	}
	text, err := a.loader.Set([]byte(live.text), assignments...)
	if err != nil {
		return "", fmt.Errorf("nothing was changed:\n%w", err)
	}
	if string(text) == live.text {
		fmt.Fprintln(a.ErrOut, "The ConfigMap has those values already.")
		return live.digest, nil
	}
	if before, err := a.loader.Load([]byte(live.text)); err == nil && before.From != before.Config.APIVersion {
		a.warnf("this also migrates the text from %s to %s", before.From, before.Config.APIVersion)
		a.warnAll(before.Warnings)
	}
	if owner := gitOpsOwner(live.configMap); owner != "" || dryRun {
		fmt.Fprint(a.Out, unifiedDiff(manifests.ConfigKey, live.text, string(text)))
		if dryRun {
			return configstatus.Digest(text), nil
		}
		return "", fmt.Errorf("nothing was changed: %s owns ConfigMap %s and would undo it; commit the diff above instead", owner, manifests.ConfigMap)
	}

	configstatus.SetText(live.configMap, manifests.ConfigKey, string(text))
	if err := c.Update(ctx, live.configMap); err != nil {
		return "", fmt.Errorf("writing the configuration: %w", err)
	}
	fmt.Fprintf(a.Out, "ConfigMap %s is changed.\n", client.ObjectKeyFromObject(live.configMap))
	return configstatus.Digest(text), nil
}

// awaitReplicas waits until every replica has applied or rejected the text with that digest, or has reported that it cannot get it.
func (a *app) awaitReplicas(ctx context.Context, c client.Reader, digest string, timeout time.Duration) error {
	var replicas []configstatus.Replica
	var undecided []string
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		live, err := a.readLiveConfig(ctx, c)
		if err != nil {
			return false, err
		}
		if live.digest != digest {
			return false, errors.New("someone else has changed the ConfigMap meanwhile; see `tenderctl config status`")
		}
		replicas, undecided = live.status.Replicas(), nil
		for _, replica := range replicas {
			read := replica.File == digest && replica.State != configstatus.Starting
			cannotRead := replica.ConfigMap == digest && replica.Behind != ""
			if !read && !cannotRead {
				undecided = append(undecided, replica.Name)
			}
		}
		return len(undecided) == 0, nil
	})
	if err != nil && len(undecided) > 0 && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("after %s, still waiting for %s; see `tenderctl config status`", timeout, strings.Join(undecided, ", "))
	} else if err != nil {
		return err
	}
	return a.printReplicaResults(replicas)
}

func (a *app) printReplicaResults(replicas []configstatus.Replica) error {
	if len(replicas) == 0 {
		a.warnf("no replica is running; the change takes effect when one starts")
	}
	var faults []error
	for _, replica := range replicas {
		switch {
		case replica.Behind != "":
			faults = append(faults, fmt.Errorf("%s does not have it: %s", replica.Name, replica.Behind))
		case replica.State == configstatus.Rejected:
			faults = append(faults, fmt.Errorf("%s rejected it, and runs on the last good configuration:\n%s", replica.Name, replica.Rejection))
		case len(replica.Pending) > 0:
			fmt.Fprintf(a.Out, "%s has it, but must restart for %s.\n", replica.Name, strings.Join(replica.Pending, ", "))
		default:
			fmt.Fprintf(a.Out, "%s has it in force.\n", replica.Name)
		}
	}
	return errors.Join(faults...)
}
