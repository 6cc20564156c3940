// Command tender is Tender's controller manager.
package main

import (
	"os"

	"github.com/tenderfleet/tender/internal/manager"
)

func main() {
	os.Exit(manager.Main(os.Args[1:]))
}
