// Package localhub_test does what a newcomer does first: `make run`, the tutorial, and what `make run` suggests.
package localhub_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenderfleet/tender/test/browser"
	"github.com/tenderfleet/tender/test/harness"
)

func TestMakeRunAndItsSuggestions(t *testing.T) {
	harness.Tool(t, "flux", "source-controller")
	marker := "LOCALHUB_TEST=" + strconv.Itoa(os.Getpid())
	run := harness.Start(t, []string{marker}, filepath.Join(harness.Root(), "test", "localhub", "run"), "--edge", "--fleet=12")
	shows := func(text string) {
		t.Helper()
		harness.EventuallyWithin(t, 20*time.Minute, func() error { // It may have to compile first.
			if run.Exited() {
				t.Fatalf("it ended:\n%s", run.Tail(30))
			}
			if !strings.Contains(run.Log(), text) {
				return fmt.Errorf("it has not printed %q:\n%s", text, run.Tail(30))
			}
			return nil
		})
	}
	shell := func(command string) harness.Output {
		t.Helper()
		// The editor is someone who raises the verbosity.
		env := []string{"EDITOR=sed -i s/verbosity:.0/verbosity:\\x202/", "ROOT=" + harness.Root(), "KUBECACHEDIR=" + t.TempDir()}
		return harness.Run(t, env, "", "bash", "-eo", "pipefail", "-c", `cd "$ROOT"; source .run/env; `+command)
	}
	shows("Ctrl-C stops everything")
	shows("1 cluster offline: shop-0005")
	address := regexp.MustCompile(`The dashboard is at (\S+)`).FindStringSubmatch(run.Log())
	if address == nil {
		t.Fatalf("it has not printed the dashboard's address:\n%s", run.Log())
	}
	browser.Open(t, address[1]).WaitText("main", "12 simulated")

	tutorial, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "tutorial.md"))
	harness.Must(t, err)
	var prices []string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(tutorial), -1) {
		if strings.HasPrefix(block[1], "make run") {
			continue
		}
		// The suggestions have a release of the same name.
		out := shell(strings.ReplaceAll(block[1], "prices", "tutorial")).OK(t)
		prices = append(prices, regexp.MustCompile(`(?m)^\d+\.\d+$`).FindAllString(out, -1)...)
	}
	if !slices.Equal(prices, []string{"1.20", "1.20", "1.20"}) {
		t.Errorf("the tutorial has 1.20 after the delivery, before the approval and after the undo, and printed %q", prices)
	}

	suggestions := regexp.MustCompile(`(?m)^    (\S.*(?:\n      \S.*)*)$`).FindAllStringSubmatch(run.Log(), -1)
	if len(suggestions) < 4 {
		t.Fatalf("it suggests too little:\n%s", run.Log())
	}
	for _, suggestion := range suggestions {
		command := suggestion[1]
		if strings.HasPrefix(command, "kubectl") {
			command = strings.TrimSuffix(command, " --watch") // kubectl would watch for ever.
		}
		if strings.HasPrefix(command, "tenderctl rollout approve") {
			shell("kubectl --context edge get configmap prices && ! kubectl --context edge2 get configmap prices").OK(t)
		}
		out := shell(command)
		if command != "tenderctl config set cache.namespaces=storse" {
			t.Logf("$ %s\n%s", command, out.OK(t))
		} else if out.Code != 1 || !strings.Contains(out.Stderr, "was undone") {
			t.Errorf("the mistake gave %+v", out)
		}
	}
	shows("logging.verbosity")
	shell("tenderctl config status && ! grep storse .run/config.yaml").OK(t)
	harness.Eventually(t, func() error {
		if got := shell("kubectl --context edge get configmap welcome -o jsonpath={.data.tills}").Stdout; got != "8" {
			return fmt.Errorf("the edge has %q tills", got)
		}
		return nil
	})
	shell("! kubectl --context edge get configmap hello").OK(t)
	if got := shell("kubectl get tso/prices -o jsonpath={.status.rollout.phase}").OK(t); got != "Complete" {
		t.Errorf("the suggested rollout is %q", got)
	}
	shell("tenderctl config set plugins.cluster-info.enabled=true").OK(t)
	shows("plugins.cluster-info.enabled")

	harness.Must(t, syscall.Kill(run.PID(), syscall.SIGINT))
	<-run.Done()
	environments, err := filepath.Glob("/proc/[0-9]*/environ")
	harness.Must(t, err)
	for _, path := range environments {
		if environment, _ := os.ReadFile(path); strings.Contains(string(environment), marker+"\x00") {
			t.Errorf("the process %s is left", filepath.Dir(path))
		}
	}
}
