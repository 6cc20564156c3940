package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// configReport is what `config status` prints.
type configReport struct {
	// ConfigMap is the digest of the ConfigMap's text. Each replica's file should have the same one.
	ConfigMap string                 `json:"configMap"`
	Replicas  []configstatus.Replica `json:"replicas"`
	LogLevels []configstatus.Raise   `json:"logLevels,omitempty"`
}

func (a *app) configStatusCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what each replica made of the configuration",
		Long: "Show, for each replica, the configuration in force, a rejection, and the fields that wait for a restart.\n" +
			"The exit code is 1 if no replica runs, or one has rejected its file or does not follow the ConfigMap.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			live, err := a.fetchLiveConfig(cmd.Context())
			if err != nil {
				return err
			}
			report := configReport{ConfigMap: live.digest, Replicas: live.status.Replicas()}
			if report.LogLevels, err = configstatus.Raises(live.configMap, time.Now()); err != nil {
				a.warnf("%v", err)
			}
			if err := report.print(a.Out, output); err != nil {
				return err
			}
			return report.checkReplicas(a.managerNamespace())
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "json or yaml")
	return cmd
}

// checkReplicas returns an error unless at least one replica runs, and all of them use the ConfigMap's text.
func (r configReport) checkReplicas(namespace string) error {
	if len(r.Replicas) == 0 {
		return fmt.Errorf("no replica is running; `kubectl describe pods -n %s` shows why one ended", namespace)
	}
	if slices.ContainsFunc(r.Replicas, func(replica configstatus.Replica) bool { return replica.Rejection != "" || replica.Behind != "" }) {
		return errors.New("not every replica uses the ConfigMap's configuration")
	}
	return nil
}

func (r configReport) print(out io.Writer, format string) error {
	switch format {
	case "":
		r.printTable(out)
		return nil
	case "json", "yaml":
		return writeData(out, format, r)
	}
	return fmt.Errorf("--output is json or yaml, not %q", format)
}

func (r configReport) printTable(out io.Writer) {
	rows := [][]string{{"REPLICA", "ROLE", "RELEASE", "IN FORCE", "STATE"}}
	for _, replica := range r.Replicas {
		role, state := "standby", string(replica.State)
		if replica.Leader {
			role = "leader"
		}
		if len(replica.Pending) > 0 {
			state += ", restart pending"
		}
		if replica.File != r.ConfigMap {
			state += ", behind the ConfigMap"
		}
		rows = append(rows, []string{replica.Name, role, replica.Release, replica.Hash, state})
	}
	writeTable(out, rows)

	paragraph := func(heading, body string) {
		if body != "" {
			fmt.Fprintf(out, "\n%s:\n  %s\n", heading, strings.ReplaceAll(printable(body), "\n", "\n  "))
		}
	}
	for _, replica := range r.Replicas {
		paragraph(replica.Name+" rejected its file, and runs on the last good configuration", replica.Rejection)
		paragraph(replica.Name+" must restart for", strings.Join(replica.Pending, "\n"))
		paragraph(replica.Name+" does not follow the ConfigMap", replica.Behind)
		paragraph(replica.Name+" warns", strings.Join(replica.Warnings, "\n"))
	}
	for _, raise := range r.LogLevels {
		fmt.Fprintf(out, "\nTemporary %s\n", raise)
	}
}
