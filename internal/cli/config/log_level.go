package config

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/config/configstatus"
)

const maxVerbosity = 10

func (a *app) logLevelCommand() *cobra.Command {
	var controllers, plugins, clusters command.RepeatedString
	var duration time.Duration
	cmd := &cobra.Command{
		Use:   "log-level N",
		Short: "Raise the manager's verbosity for a while",
		Long: `Raise the manager's verbosity for everything, or for the controllers, plugins or Clusters that you name.
The level expires by itself, and GitOps tools do not revert it.

Level 2 explains what happens to a Cluster, 3 to 5 add why nothing was done, and 6 to 10 add requests to the API server.
Level 0 ends the raise for what you name, or every raise if you name none.`,
		Example: "  tenderctl log-level 2 --cluster stores/store-0042\n" +
			"  tenderctl log-level 6 --controller kubeconfig --for 5m\n" +
			"  tenderctl log-level 2 --plugin cluster-info\n" +
			"  tenderctl log-level 0",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			level, err := strconv.ParseInt(args[0], 10, 32)
			switch {
			case err != nil || level < 0 || level > maxVerbosity:
				return fmt.Errorf("the level is a number from 0 to %d, not %q", maxVerbosity, args[0])
			case duration < time.Second:
				return errors.New("--for must be 1s or more; for a lasting level, use `tenderctl config set logging.verbosity=N`")
			}
			until := time.Now().Add(duration).UTC().Round(time.Second)
			var wanted []configstatus.Raise
			for _, controller := range controllers.OrNone() {
				for _, plugin := range plugins.OrNone() {
					for _, cluster := range clusters.OrNone() {
						wanted = append(wanted, configstatus.Raise{
							Verbosity: int32(level), Controller: controller, Plugin: plugin, Cluster: cluster, Until: until,
						})
					}
				}
			}
			return a.raiseVerbosity(cmd.Context(), wanted)
		},
	}
	cmd.Flags().Var(&controllers, "controller", "Only this controller: "+strings.Join(configv1.ControllerNames(), ", ")+"; repeatable")
	cmd.Flags().Var(&plugins, "plugin", "Only this plugin, by its name in the configuration; repeatable")
	cmd.MarkFlagsMutuallyExclusive("controller", "plugin")
	cmd.Flags().Var(&clusters, "cluster", "Only this Cluster, as `NAMESPACE/NAME`; repeatable")
	cmd.Flags().DurationVar(&duration, "for", time.Hour, "How long the level lasts")
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("controller", cobra.FixedCompletions(configv1.ControllerNames(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func checkScope(raise configstatus.Raise) error {
	if raise.Controller != "" && !slices.Contains(configv1.ControllerNames(), raise.Controller) {
		return fmt.Errorf("there is no controller %q; there are %s", raise.Controller, strings.Join(configv1.ControllerNames(), ", "))
	}
	if parts := strings.Split(raise.Cluster, "/"); raise.Cluster != "" && (len(parts) != 2 || slices.Contains(parts, "")) {
		return fmt.Errorf("--cluster is one NAMESPACE/NAME, not %q", raise.Cluster)
	}
	return nil
}

func (a *app) raiseVerbosity(ctx context.Context, wanted []configstatus.Raise) error {
	raised := sets.New[string]()
	for _, raise := range wanted {
		if err := checkScope(raise); err != nil {
			return err
		}
		if raise.Cluster != "" && raise.Verbosity > 0 {
			raised.Insert(raise.Cluster)
		}
	}
	c, err := a.Client()
	if err != nil {
		return err
	}
	for _, cluster := range sets.List(raised) {
		namespace, name, _ := strings.Cut(cluster, "/")
		if apierrors.IsNotFound(c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &fleetv1.Cluster{})) {
			a.Warnf("there is no Cluster %s; the level applies if one is created", cluster)
		}
	}

	var raises []configstatus.Raise
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := a.readLiveConfig(ctx, c)
		if err != nil {
			return err
		}
		raises, _ = configstatus.Raises(live.configMap, time.Now()) // An annotation that cannot be read is replaced.
		for _, raise := range wanted {
			if raise.Plugin != "" && raise.Verbosity > 0 {
				if err := a.checkPluginExists(raise.Plugin, live); err != nil {
					return err
				}
			}
			raises = withRaise(raises, raise)
		}
		configstatus.SetRaises(live.configMap, raises)
		return c.Update(ctx, live.configMap)
	}); err != nil {
		return err
	}
	if len(raises) == 0 {
		fmt.Fprintln(a.Out, "No level is raised.")
	}
	for _, raise := range raises {
		fmt.Fprintln(a.Out, "Temporary", raise)
	}
	return nil
}

// checkPluginExists also accepts a plugin that only the hub's configuration has, because the manager may have more plugins than tenderctl.
func (a *app) checkPluginExists(name string, live *liveConfig) error {
	known := sets.KeySet(a.Loader.Default().Plugins).Insert(a.Loader.ForeignPlugins(live.text)...)
	if !known.Has(name) {
		return fmt.Errorf("there is no plugin %q; there are %s", name, strings.Join(sets.List(known), ", "))
	}
	return nil
}

// withRaise replaces the raise of the same scope. Level 0 only removes: that one, or all if it has no scope.
func withRaise(raises []configstatus.Raise, raise configstatus.Raise) []configstatus.Raise {
	if raise.Verbosity == 0 && raise.Controller == "" && raise.Plugin == "" && raise.Cluster == "" {
		return nil
	}
	raises = slices.DeleteFunc(raises, func(old configstatus.Raise) bool { return old.Scope() == raise.Scope() })
	if raise.Verbosity == 0 {
		return raises
	}
	return append(raises, raise)
}
