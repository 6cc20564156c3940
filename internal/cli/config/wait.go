package config

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// waitOptions say how long a command follows an edit after it has written it.
type waitOptions struct {
	wait, probation bool
	timeout         time.Duration
	// harmExpected is true if the preview says that probation may undo the edit.
	harmExpected bool
}

// expectedHarmWait is how long a command waits for the verdict on an edit that is expected to do harm, so
// that it does not report success a moment before the edit is undone.
const expectedHarmWait = 10 * time.Second

func (o *waitOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.wait, "wait", true, "Wait until every replica has the change")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 5*time.Minute, "How long to wait")
}

// awaitReplicas waits until every replica has applied or rejected the text in a ConfigMap, or has reported that it cannot get it.
func (a *app) awaitReplicas(ctx context.Context, hub client.Reader, written *corev1.ConfigMap, options waitOptions) error {
	if !options.wait {
		return nil
	}
	edit := awaitedEdit{digest: configstatus.FileDigest(written), accepted: configstatus.IsAccepted(written)}
	live, err := a.pollReplicas(ctx, hub, edit, 100*time.Millisecond, options.timeout)
	if err != nil {
		return err
	}
	edit.needsVerdict = true
	switch probation := live.probation(); {
	case probation.Verdict != configstatus.Pending:
	case options.probation:
		fmt.Fprintf(a.ErrOut, "Waiting for the probation, which lasts until %s.\n", formatDeadline(probation.Deadline))
		if live, err = a.pollReplicas(ctx, hub, edit, time.Second, max(time.Until(probation.Deadline), 0)+options.timeout); err != nil {
			return err
		}
	case options.harmExpected:
		// With no verdict in that time, the edit is reported as on probation.
		if judged, err := a.pollReplicas(ctx, hub, edit, 250*time.Millisecond, min(expectedHarmWait, options.timeout)); err == nil {
			live = judged
		}
	}
	return a.printReplicaResults(live)
}

// awaitedEdit is a text that the replicas are expected to report on.
type awaitedEdit struct {
	digest string
	// accepted is true if the text is exempt from probation. needsVerdict is true if its probation has to end.
	accepted, needsVerdict bool
}

// settledBy reports whether there is nothing more to wait for from a replica.
func (e awaitedEdit) settledBy(replica configstatus.Replica) bool {
	if replica.ConfigMap == e.digest && replica.Behind != "" {
		return true
	}
	if replica.File != e.digest || replica.State == configstatus.Starting {
		return false
	}
	switch probationOf(replica, e.digest).Verdict {
	case configstatus.Pending:
		return !e.accepted && !e.needsVerdict || replica.State == configstatus.Rejected
	case configstatus.Undone:
		return !e.accepted
	}
	return true
}

func (a *app) pollReplicas(ctx context.Context, hub client.Reader, edit awaitedEdit, interval, timeout time.Duration) (*liveConfig, error) {
	var live *liveConfig
	var undecided []string
	err := wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(ctx context.Context) (done bool, err error) {
		if live, err = a.readLiveConfig(ctx, hub); err != nil {
			return false, err
		}
		if live.digest != edit.digest {
			return false, errors.New("someone else has changed the ConfigMap meanwhile; see `tenderctl config status`")
		}
		undecided = nil
		for _, replica := range live.status.Replicas() {
			if !edit.settledBy(replica) {
				undecided = append(undecided, replica.Name)
			}
		}
		// While the only replica restarts there are no reports, which is no verdict.
		if edit.needsVerdict && len(live.status.Replicas()) == 0 {
			undecided = []string{"a replica to start"}
		}
		return len(undecided) == 0, nil
	})
	if len(undecided) > 0 && errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("after %s, still waiting for %s; see `tenderctl config status`", timeout.Round(time.Millisecond), strings.Join(undecided, ", "))
	}
	return live, err
}

func (a *app) printReplicaResults(live *liveConfig) error {
	replicas := live.status.Replicas()
	if len(replicas) == 0 {
		a.Warnf("no replica is running; the change takes effect when one starts")
	}
	// A standby may not have seen the verdict yet, so the first report of it counts for all.
	undone := func(replica configstatus.Replica) bool {
		return probationOf(replica, live.digest).Verdict == configstatus.Undone
	}
	if i := slices.IndexFunc(replicas, undone); i >= 0 {
		return errors.New(replicas[i].Rejection)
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
	if sentence := describeProbation(live.probation()); sentence != "" && len(faults) == 0 {
		fmt.Fprintln(a.Out, sentence)
	}
	return errors.Join(faults...)
}
