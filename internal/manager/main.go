package manager

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/tenderfleet/tender/internal/delivery/source"
	"github.com/tenderfleet/tender/internal/logging"
	"github.com/tenderfleet/tender/internal/plugins"
	"github.com/tenderfleet/tender/internal/version"
	"github.com/tenderfleet/tender/manifests"
)

const usage = `Usage: tender [--config FILE] [--kubeconfig FILE] [--version]

Every other setting is a field of the configuration file, which is reloaded as it
changes: "tenderctl config defaults" prints them all. The manager's own namespace
is $POD_NAMESPACE, or else ` + manifests.Namespace + ".\n\n"

// gcPercent is the default of GOGC. The heap is mostly caches, and Go's own default would let it double between collections.
const gcPercent = 20

// Main runs the manager with the given arguments and plugins until it gets SIGTERM or SIGINT, and returns its exit code.
func Main(args []string, registry plugins.Registry) int {
	if slices.Equal(args, []string{source.BuildArgument}) {
		return source.Build()
	}
	env := &environment{namespace: cmp.Or(os.Getenv("POD_NAMESPACE"), manifests.Namespace), podName: os.Getenv("POD_NAME")}
	env.plugins, env.loader = registry, registry.Loader()
	flags := flag.NewFlagSet("tender", flag.ContinueOnError)
	flags.Usage = func() {
		fmt.Fprint(flags.Output(), usage)
		flags.PrintDefaults()
	}
	flags.StringVar(&env.file, "config", "/etc/tender/"+manifests.ConfigKey, "the configuration `file`")
	flags.StringVar(&env.kubeconfig, "kubeconfig", "", "the hub's kubeconfig `file` (default: as kubectl finds it, or else the pod's service account)")
	printVersion := flags.Bool("version", false, "print the release and exit")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 0:
		fmt.Fprintf(os.Stderr, "unexpected argument %q: name the configuration with --config\n", flags.Arg(0))
		return 2
	case *printVersion:
		fmt.Println("tender", version.String())
		return 0
	}

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	log := logging.New(os.Stderr)
	log.Install()
	if err := run(ctrl.SetupSignalHandler(), env, log); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		env.writeTerminationLog(err)
		return 1
	}
	return 0
}
