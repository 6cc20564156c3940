package config

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/preview"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
)

// configReport is what `config status` prints.
type configReport struct {
	// Report says whether the replicas' reports are stale.
	freshness.Report
	// ConfigMap is the digest of the ConfigMap's text. Each replica's file should have the same one.
	ConfigMap string                 `json:"configMap"`
	Replicas  []configstatus.Replica `json:"replicas"`
	LogLevels []configstatus.Raise   `json:"logLevels,omitempty"`
	// Probation is that of the ConfigMap's text, if it has had one.
	Probation configstatus.Probation `json:"probation,omitzero"`
}

func (a *app) configStatusCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show whether each replica has applied the configuration",
		Long: "Show, for each replica, the configuration in force, a rejection, and the fields that wait for a restart.\n" +
			"Also show until when an edit is on probation, or why it was undone.\n\n" +
			"The exit code is 1 if no leader runs, if the edit was rejected or undone, or if a replica does not\n" +
			"follow the ConfigMap. It is 0 while an edit is on probation.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, live, err := a.fetchLiveConfig(cmd.Context())
			if err != nil {
				return err
			}
			report := configReport{ConfigMap: live.digest, Replicas: live.status.Replicas(), Probation: live.probation()}
			a.WarnAll(preview.StrayKeys(live.configMap))
			if report.LogLevels, err = configstatus.Raises(live.configMap, time.Now()); err != nil {
				a.Warnf("%v", err)
			}
			if report.Report, err = a.checkLeader(cmd.Context(), live.status); err != nil {
				return err
			}
			if output == "" {
				report.printTable(a.Out)
			} else if err := display.WriteData(a.Out, output, report); err != nil {
				return err
			}
			if len(report.Stale) == 0 {
				a.WarnAll(report.Warnings())
			}
			return report.checkReplicas(a.ManagerNamespace())
		},
	}
	command.AddReportFormat(cmd, &output)
	return cmd
}

// checkLeader says whether the manager has a leader that is alive. A replica that is killed leaves its report behind.
func (a *app) checkLeader(ctx context.Context, status configstatus.Status) (freshness.Report, error) {
	manager, hasRun := freshness.ManagerOf(a.ManagerNamespace(), status)
	if !hasRun {
		return freshness.Report{}, nil
	}
	hub, err := a.RestConfig()
	if err != nil {
		return freshness.Report{}, err
	}
	checker, err := freshness.NewChecker(hub, manager.Namespace)
	if err != nil {
		return freshness.Report{}, err
	}
	report := checker.Running(ctx, manager)
	// A leader that is starting says so in its own report.
	report.Stale = slices.DeleteFunc(report.Stale, func(stale freshness.Staleness) bool { return stale.Reason != freshness.ManagerDown })
	return report, nil
}

// checkReplicas returns an error unless a leader runs, and all replicas use the ConfigMap's text.
func (r configReport) checkReplicas(namespace string) error {
	if len(r.Stale) > 0 && len(r.Replicas) == 0 {
		return fmt.Errorf("no replica is running, and %s", r.Stale[0])
	}
	if len(r.Stale) > 0 {
		return errors.New(r.Stale[0].String())
	}
	if len(r.Replicas) == 0 {
		return fmt.Errorf("no replica is running; `kubectl describe pods -n %s` shows why one ended", namespace)
	}
	if r.Probation.Verdict == configstatus.Undone {
		return errors.New("the edit in the ConfigMap was undone")
	}
	if slices.ContainsFunc(r.Replicas, func(replica configstatus.Replica) bool { return replica.Rejection != "" || replica.Behind != "" }) {
		return errors.New("not every replica uses the ConfigMap's configuration")
	}
	return nil
}

func (r configReport) printTable(out io.Writer) {
	rows := [][]string{{"REPLICA", "ROLE", "RELEASE", "IN FORCE", "STATE"}}
	for _, replica := range r.Replicas {
		role, state := "standby", string(replica.State)
		if replica.Leader {
			role = "leader"
		}
		switch probationOf(replica, replica.File).Verdict {
		case configstatus.Pending:
			state += ", on probation"
		case configstatus.Undone:
			state += ", undone"
		}
		if len(replica.Pending) > 0 {
			state += ", restart pending"
		}
		if replica.File != r.ConfigMap {
			state += ", behind the ConfigMap"
		}
		if len(r.Stale) > 0 {
			state = "Unknown"
		}
		rows = append(rows, []string{replica.Name, role, replica.Release, replica.Hash, state})
	}
	display.WriteTable(out, rows)

	paragraph := func(heading, body string) {
		if body != "" {
			fmt.Fprintf(out, "\n%s:\n  %s\n", heading, strings.ReplaceAll(display.Printable(body), "\n", "\n  "))
		}
	}
	if sentence := describeProbation(r.Probation); sentence != "" {
		fmt.Fprintf(out, "\n%s\n", sentence)
	}
	undoneShown := false
	for _, replica := range r.Replicas {
		if probationOf(replica, replica.File).Verdict != configstatus.Undone {
			paragraph(replica.Name+" rejected its file, and runs on the last good configuration", replica.Rejection)
		} else if !undoneShown { // Every replica gives the same reason.
			paragraph("The configuration from before the edit is in force", replica.Rejection)
			undoneShown = true
		}
		paragraph(replica.Name+" must restart for", strings.Join(replica.Pending, "\n"))
		paragraph(replica.Name+" does not follow the ConfigMap", replica.Behind)
		paragraph(replica.Name+" warns", strings.Join(replica.Warnings, "\n"))
	}
	for _, raise := range r.LogLevels {
		fmt.Fprintf(out, "\nTemporary %s\n", raise)
	}
}
