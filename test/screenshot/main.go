// Command screenshot is `make screenshot`: it saves a picture of the dashboard, with 300 simulated shops on a real hub.
package main

import (
	"flag"
	"os"
	"path/filepath"

	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/browser"
	"github.com/tenderfleet/tender/test/demo"
	"github.com/tenderfleet/tender/test/harness"
)

func main() {
	shops := flag.Int("shops", 300, "the number of simulated shops")
	pages := flag.String("pages", "", "a folder in which to save every page too")
	flag.Parse()
	t := harness.NewSession()
	if flag.NArg() != 1 {
		t.Fatalf("name the file to save the picture in")
	}
	const namespace = "stores"
	hub := harness.StartHub(t)
	hub.Kubectl(t, "", "create", "namespace", namespace).OK(t)
	manager := hub.NewManager(t, manifests.Namespace, "")
	manager.Edit(t, func(c *harness.Config) { c.Delivery.PollInterval.Duration = demo.PollInterval(*shops) })
	manager.Start(t)
	manager.RegisterWebhooks(t)
	demo.Start(t, hub, namespace, *shops)

	tab := browser.Open(t, hub.StartDashboard(t, hub.Kubeconfig, namespace).NextAddress(t))
	tab.PreferTheme("light")
	tab.Go("/releases/pos")
	tab.WaitText(".stages .current", "most")
	tab.WaitText(".stages .current", "Soaks until")
	tab.Go("/?group=region")
	tab.WaitText("main", "Not reporting release lab-tools", "Flux repaired")
	tab.WaitFor(`document.querySelectorAll(".map .Pending").length`, "0")
	tab.Screenshot(flag.Arg(0))
	if *pages != "" {
		manager.Edit(t, func(c *harness.Config) { c.Logging.Verbosity, c.Metrics.BindAddress = 1, harness.Address(t) })
		saveEveryPage(t, tab, *pages)
	}
	t.Exit(0)
}

func saveEveryPage(t harness.T, tab *browser.Tab, folder string) {
	harness.Must(t, os.MkdirAll(folder, 0o755))
	for _, page := range []struct{ name, path, text, click string }{
		{"revisions", "/?release=pos&group=format", "Revision 2", ""},
		{"releases", "/releases", "signage", ""},
		{"release", "/releases/pos?diff=2", "loyaltyCard", ""},
		{"confirmation", "/releases/pos", "History", "[data-verb=undo]"},
		{"cluster", "/clusters/shop-0004", "Conditions", ""},
		{"configuration", "/configuration", "Revision 2", "li[data-key='2'] summary"},
		{"empty", "/?namespace=empty", "no clusters", ""},
	} {
		for _, theme := range []string{"light", "dark"} {
			tab.PreferTheme(theme)
			tab.Go(page.path)
			if tab.WaitText("main", page.text); page.click != "" {
				tab.Click(page.click)
				tab.WaitFor(`document.querySelector("dialog[open]:not(:has(#confirm))")`, "null")
			}
			tab.Screenshot(filepath.Join(folder, page.name+"-"+theme+".png"))
		}
		tab.Resize(375, 1400)
		tab.Screenshot(filepath.Join(folder, page.name+"-phone.png"))
		tab.Resize(1360, 900)
	}
}
