package docs_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// TestThePageOnChangingASettingWorksFromTopToBottom runs its `tenderctl config` commands in order, and compares what they print.
func TestThePageOnChangingASettingWorksFromTopToBottom(t *testing.T) {
	hub := suite.Hub()
	manager := hub.StartManager(t)
	for _, name := range []string{"store-0042", "store-0107"} {
		cluster := build.Cluster(manager.Fleet, name)
		hub.MustCreate(t, cluster)
		hub.WaitCondition(t, cluster, fleetv1.ReadyCondition, metav1.ConditionTrue, "")
	}
	manager.Mount(t)
	text := func() string {
		var configMap corev1.ConfigMap
		harness.Must(t, hub.Get(t.Context(), client.ObjectKey{Namespace: manager.Namespace, Name: manifests.ConfigMap}, &configMap))
		return configMap.Data[manifests.ConfigKey]
	}
	original, folder := text(), t.TempDir()
	shell := func(command string) harness.Output {
		env := []string{"KUBECONFIG=" + hub.Kubeconfig, "KUBECACHEDIR=" + filepath.Join(folder, "cache")}
		prelude := fmt.Sprintf(`cd %q; tenderctl() { %q --namespace %s "$@"; }; `, folder, harness.Binary(t, "tenderctl"), manager.Namespace)
		return harness.Run(t, env, "", "bash", "-c", prelude+command)
	}
	asOnThePage := strings.NewReplacer(manager.Fleet, "stores", manager.Namespace, manifests.Namespace, manager.Name, "tender-6d5f7c9b4-x2k8q")

	page := readPage(t, "docs/tasks/change-a-setting.md")
	var printed string
	for _, b := range page.blocks {
		for line := range strings.Lines(b.text) {
			switch {
			case b.language == "text" && !strings.Contains(printed, stablePart(line, b)):
				t.Errorf("%s: %q is not in the output:\n%s", page.at(b.line), line, printed)
			case b.language == "sh" && strings.HasPrefix(line, "tenderctl config ") && !strings.Contains(b.text, "kubectl rollout restart"):
				out := shell(line)
				if failing := strings.Contains(line, "# Exits with 1."); failing != (out.Code == 1) || out.Code > 1 {
					t.Fatalf("%s: %s gave %+v", page.at(b.line), line, out)
				}
				printed = asOnThePage.Replace(out.Stdout + out.Stderr)
			}
		}
	}
	if got := text(); got != original {
		t.Errorf("the page ends on snapshot 1, and the ConfigMap has:\n%s", got)
	}
}

// stablePart returns the part of a line of output that is the same in each run. The history's rows start with a time and an author.
func stablePart(line string, b block) string {
	if strings.HasPrefix(b.text, "REVISION") {
		return line[strings.Index(b.text, "STATE"):]
	}
	return line
}
