package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/internal/version"
)

// installFlags are the flags that init and upgrade share. Those that name no file are set in the Options.
type installFlags struct {
	install.Options
	config             string
	providers, patches []string
	replicas           int32
	wait               bool
	timeout            time.Duration
}

func (f *installFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.Image, "image", "", "The manager's image, in place of the release's own")
	flags.StringVar(&f.config, "config", "", "A configuration file of any version, or - for standard input")
	flags.StringArrayVar(&f.providers, "provider", nil, "A provider's bundle, as FILE or NAME=FILE, with ${VARIABLES} from the environment; repeatable")
	flags.Int32Var(&f.replicas, "replicas", 0, "How many replicas of the manager to run; stored for later upgrades")
	flags.StringArrayVar(&f.ImagePullSecrets, "image-pull-secret", nil, "A Secret in the manager's namespace to pull its image with; repeatable, and stored")
	flags.StringArrayVar(&f.patches, "patch", nil, "A file of kustomize patches for the manager's objects; repeatable, and stored by the file's name")
	flags.StringArrayVar(&f.Unset, "unset", nil, "A stored flag to drop: replicas, image-pull-secret, patch=NAME, or patch for every patch; repeatable")
}

func (f *installFlags) addWait(flags *pflag.FlagSet) {
	flags.BoolVar(&f.wait, "wait", true, "Wait until every Deployment is ready")
	addInstallTimeout(flags, &f.timeout)
}

func addInstallTimeout(flags *pflag.FlagSet, timeout *time.Duration) {
	flags.DurationVar(timeout, "timeout", 5*time.Minute, "How long each wait may last")
}

// installOptions reads the files that the flags name.
func (a *app) installOptions(cmd *cobra.Command, f *installFlags) (install.Options, error) {
	options := f.Options
	if cmd.Flags().Changed("replicas") {
		options.Replicas = &f.replicas
	}
	var errs []error
	for _, path := range f.patches {
		data, readErr := a.Read(path)
		file, err := install.NewPatchFile(path, data)
		options.Patches, errs = append(options.Patches, file), append(errs, cmp.Or(readErr, err))
	}
	if f.config != "" {
		_, data, err := a.ReadConfigFile(f.config)
		// Config must not be nil here, so that an empty file is refused and not ignored.
		options.Config, errs = append([]byte{}, data...), append(errs, err)
	}
	var files []install.ProviderFile
	for _, arg := range f.providers {
		file := install.ProviderFile{Path: arg}
		if name, path, ok := strings.Cut(arg, "="); ok && !strings.ContainsAny(name, `/\.`) {
			file.Name, file.Path = name, path
		}
		var err error
		if file.Data, err = a.Read(file.Path); err == nil {
			files = append(files, file)
		}
		errs = append(errs, err)
	}
	var err error
	options.Providers, err = install.ReadProviders(files, os.LookupEnv)
	return options, errors.Join(append(errs, err)...)
}

func (a *app) installer(timeout time.Duration) (*install.Installer, error) {
	cl, err := a.Client()
	if err != nil {
		return nil, err
	}
	restConfig, err := a.Kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	// kubectl's cached discovery client will not do, because the installer waits for discovery to change.
	uncached, err := discovery.NewDiscoveryClientForConfig(restConfig)
	return &install.Installer{
		Client: cl, Discovery: uncached, Namespace: a.ManagerNamespace(),
		Distribution: install.Embedded(a.Loader), Timeout: timeout, Progress: a.ErrOut,
	}, err
}

// applyPlan carries out a plan, unless a GitOps tool would undo it.
func (a *app) applyPlan(cmd *cobra.Command, installer *install.Installer, plan *install.Plan, wait bool) error {
	tool := ""
	if plan.Deployment != nil {
		tool = ops.GitOpsOwner(plan.Deployment)
	}
	if change := plan.Config; change.Live != nil && (change.Restored || change.Before != change.After) {
		tool = cmp.Or(tool, ops.GitOpsOwner(change.Live))
	}
	if tool != "" {
		return fmt.Errorf("%s manages this installation, and would undo the change: "+
			"commit the release's files, with the diff that `tenderctl upgrade plan` prints", tool)
	}
	a.WarnAll(plan.Warnings)
	printCustomization(a.ErrOut, "Stored flags:", plan.Customization)
	for _, change := range plan.Changes {
		for _, edit := range change.KeptEdits {
			fmt.Fprintf(a.ErrOut, "%s: %s\n", change.Object, describeKeptEdit(edit))
		}
	}
	if err := installer.Apply(cmd.Context(), plan, wait); err != nil {
		return err
	}
	if plan.RestoreOnly {
		fmt.Fprintf(a.Out, "The configuration of Tender %s in %s is restored.\n", plan.To, installer.Namespace)
		return nil
	}
	state := "installed"
	if wait {
		state = "running"
	}
	fmt.Fprintf(a.Out, "Tender %s is %s in %s.\n", plan.To, state, installer.Namespace)
	return nil
}

func (a *app) initCommand() *cobra.Command {
	var flags installFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Install Tender, and providers, on the hub",
		Long: `Install Tender, and providers, on the hub.

Everything is checked before anything is written. Running it again completes an
install that was interrupted, or adds a provider. It keeps the configuration and
your edits of the installed objects, and restores a deleted configuration from
the manager's last good copy.
The hub stores --replicas, --image-pull-secret and --patch, and every later init
and upgrade applies them again.
With --namespace it installs one more manager, which shares only the CRDs.`,
		Example: `  tenderctl init --image registry.example.com/tender:v1.2.3 --url https://hub.example.com --service-type LoadBalancer
  tenderctl init --replicas 2 --image-pull-secret registry --patch tolerations.yaml
  tenderctl init --provider infrastructure-components.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := a.installOptions(cmd, &flags)
			if err != nil {
				return err
			}
			if dryRun {
				return a.printInstall(options)
			}
			installer, err := a.installer(flags.timeout)
			if err != nil {
				return err
			}
			fmt.Fprintln(a.ErrOut, "Checking the hub")
			plan, err := installer.PlanInit(cmd.Context(), options)
			if err != nil {
				return err
			}
			return a.applyPlan(cmd, installer, plan, flags.wait)
		},
	}
	flags.add(cmd.Flags())
	flags.addWait(cmd.Flags())
	cmd.Flags().StringVar(&flags.URL, "url", "", "How clusters reach the hub; sets delivery.url")
	cmd.Flags().StringVar((*string)(&flags.ServiceType), "service-type", "", "The delivery Service's type: ClusterIP, NodePort or LoadBalancer")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "Print the YAML, and leave the hub alone")
	return cmd
}

func (a *app) printInstall(options install.Options) error {
	objects, warnings, err := install.Embedded(a.Loader).Render(a.ManagerNamespace(), options)
	if err != nil {
		return err
	}
	a.WarnAll(warnings)
	for _, obj := range objects {
		text, err := yaml.Marshal(obj.Object)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.Out, "---\n%s", text)
	}
	return nil
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print tenderctl's version, which is the release that it installs",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Fprintln(a.Out, "tenderctl", version.String()) },
	}
}
