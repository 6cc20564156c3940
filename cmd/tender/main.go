// Command tender is Tender's controller manager.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/tenderfleet/tender/internal/manager"
)

func main() {
	file := flag.String("config", "/etc/tender/config.yaml", "the configuration file")
	flag.Parse()
	if err := manager.Run(ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie(), *file, cmp.Or(os.Getenv("POD_NAMESPACE"), "tender-system")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
