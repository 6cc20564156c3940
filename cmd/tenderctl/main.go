// Command tenderctl installs Tender and works with its fleet.
package main

import (
	"os"

	"github.com/tenderfleet/tender/cmd/tenderctl/app"
)

func main() {
	os.Exit(app.Run(app.NewCommand()))
}
