// Command tenderctl is Tender's command line, built with the inventory plugin.
package main

import (
	"os"

	"example.com/tender-inventory/inventory"

	"github.com/tenderfleet/tender/cmd/tenderctl/app"
)

func main() {
	os.Exit(app.Run(app.NewCommand(app.WithPlugin(inventory.New, inventory.Summary))))
}
