// Command tenderctl installs Tender and works with its fleet.
package main

import (
	"os"

	"github.com/tenderfleet/tender/internal/cli"
	"github.com/tenderfleet/tender/internal/plugins/builtin"
)

func main() {
	os.Exit(cli.Main(builtin.Loader()))
}
