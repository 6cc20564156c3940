// Command tender is Tender's controller manager.
package main

import (
	"os"

	"github.com/tenderfleet/tender/cmd/tender/app"
)

func main() {
	os.Exit(app.Run(app.NewCommand()))
}
