// Package plugin_test builds the example plugin, which is a module of its own, and runs it against a real API server.
package plugin_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

var exampleDir = filepath.Join(harness.Root(), "docs", "examples", "plugin")

// example is a hub that runs the example's manager.
type example struct {
	*testing.T
	hub     *harness.APIServer
	manager *harness.Manager
	bin     string
}

func startExample(t *testing.T) example {
	e := example{T: t, bin: filepath.Join(harness.Root(), "bin", "test", "example-plugin")}
	goBuild := exec.CommandContext(t.Context(), "go", "build", "-C", exampleDir, "-ldflags=-s -w", "-o", e.bin+"/", "./cmd/...")
	if out, err := goBuild.CombinedOutput(); err != nil {
		t.Fatalf("building the example, whose go.mod `make tidy` updates: %v\n%s", err, out)
	}
	e.hub = harness.StartHub(t)
	e.hub.StartControllerManager(t) // It aggregates ClusterRoles.
	e.manager = e.hub.NewManager(t, manifests.Namespace, e.hub.NewNamespace(t, "fleet"))
	e.manager.Program = filepath.Join(e.bin, "tender")
	e.manager.Edit(t)
	e.manager.Start(t)
	return e
}

// tenderctl runs the example's own tenderctl.
func (e example) tenderctl(stdin string, args ...string) harness.Output {
	e.Helper()
	return harness.Run(e, []string{"KUBECONFIG=" + e.hub.Kubeconfig, "KUBECACHEDIR=" + e.TempDir()}, stdin, filepath.Join(e.bin, "tenderctl"), args...)
}

// set edits the ConfigMap with tenderctl, and then copies it to the manager's file as the kubelet would.
func (e example) set(assignments ...string) {
	e.Helper()
	e.tenderctl("", append([]string{"config", "set", "--wait=false", "--accept"}, assignments...)...).OK(e)
	e.manager.WriteFile(e, e.configText())
}

func (e example) configText() string {
	e.Helper()
	configMap := &corev1.ConfigMap{}
	harness.Must(e, e.hub.Get(e.Context(), client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.ConfigMap}, configMap))
	return configMap.Data[manifests.ConfigKey]
}

func (e example) get(obj client.Object) error {
	return e.hub.Get(e.Context(), client.ObjectKeyFromObject(obj), obj)
}

// waitForLogLine waits until one line of the manager's log has all of the parts.
func (e example) waitForLogLine(parts ...string) {
	e.Helper()
	harness.Eventually(e, func() error {
		for line := range strings.Lines(e.manager.Log()) {
			if containsAll(line, parts...) == nil {
				return nil
			}
		}
		return fmt.Errorf("no line of the log has %q", parts)
	})
}

func containsAll(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	return nil
}

func (e example) wantFailure(out harness.Output, parts ...string) {
	e.Helper()
	if out.Code != 1 {
		e.Fatalf("the exit code is %d, want 1:\n%s%s", out.Code, out.Stdout, out.Stderr)
	}
	harness.Must(e, containsAll(out.Stderr, parts...))
}

// The steps share one hub, and each starts from the state that the one before it left.
func TestAPluginInAnotherModule(t *testing.T) {
	e := startExample(t)
	cluster := build.Cluster(e.manager.Fleet, "store-1", "ring=lab")
	record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "store-1-inventory"}}
	release := &fleetv1.SyncedObject{ObjectMeta: record.ObjectMeta}
	e.hub.MustCreate(t, cluster)

	step := func(name string, run func(e example)) {
		if !t.Run(name, func(t *testing.T) { e := e; e.T = t; run(e) }) {
			t.FailNow()
		}
	}
	waitForPlugins := func(e example, status metav1.ConditionStatus, reason string, parts ...string) {
		e.Helper()
		e.hub.WaitCondition(e, cluster, fleetv1.PluginsReadyCondition, status, reason, parts...)
	}
	waitForRelease := func(e example, parts ...string) {
		e.Helper()
		harness.Eventually(e, func() error {
			if err := e.get(release); err != nil {
				return err
			}
			return containsAll(string(release.Spec.Objects[0].Raw), parts...)
		})
	}

	step("has defaults, a schema and validation", func(e example) {
		harness.Must(e, containsAll(e.tenderctl("", "config", "defaults").OK(e),
			"# Keeps an inventory record of each cluster", "# The department that owns the clusters.", "targetNamespace: kube-public"))
		harness.Must(e, containsAll(e.tenderctl("", "config", "schema").OK(e), `"inventory"`, `"logistics"`, "The department that owns the clusters."))
		const invalid = `apiVersion: config.tenderfleet.io/v1beta1
kind: ControllerManagerConfiguration
plugins:
  inventory:
    config:
      department: sales
      targetNamespace: Public
      departement: retail
`
		e.wantFailure(e.tenderctl(invalid, "config", "validate", "-"), "line 6: plugins.inventory.config.department",
			"line 7: plugins.inventory.config.targetNamespace", `line 8: plugins.inventory.config.departement: unknown field: did you mean "department"?`)
	})

	step("is enabled without a restart, and needs its ClusterRole", func(e example) {
		waitForPlugins(e, metav1.ConditionTrue, fleetv1.NoPluginsReason)
		e.set("plugins.inventory.enabled=true", "plugins.inventory.clusterSelector={matchLabels: {ring: lab}}")
		waitForPlugins(e, metav1.ConditionFalse, fleetv1.PluginFailedReason, "inventory: ", "configmaps is forbidden")
		e.hub.Kubectl(e, "", "apply", "-f", filepath.Join(exampleDir, "rbac.yaml")).OK(e)
		waitForPlugins(e, metav1.ConditionFalse, fleetv1.PluginWaitingReason, "inventory: waiting for an assetTag in ConfigMap store-1-inventory")
	})

	step("follows what it watches, and its settings", func(e example) {
		e.hub.MergePatch(e, record, `{"data":{"assetTag":"A-17"}}`)
		waitForPlugins(e, metav1.ConditionTrue, fleetv1.PluginsReconciledReason, "inventory")
		waitForRelease(e, `"kind":"ConfigMap"`, `"assetTag":"A-17"`, `"namespace":"kube-public"`)
		e.set("plugins.inventory.config.targetNamespace=assets")
		waitForRelease(e, `"namespace":"assets"`)
	})

	step("has a log level of its own", func(e example) {
		if strings.Contains(e.manager.Log(), "Found the asset tag") {
			e.Fatal("verbosity 0 has a line of verbosity 3")
		}
		// The stock tenderctl can do this too, because it finds the plugin's name in the hub's configuration.
		e.wantFailure(e.hub.Tenderctl(e, "", "log-level", "3", "--plugin", "inventroy"), `there is no plugin "inventroy"`, "inventory")
		e.hub.Tenderctl(e, "", "log-level", "3", "--plugin", "inventory").OK(e)
		e.waitForLogLine("Found the asset tag", `"plugin":"inventory"`, "A-17")
		e.hub.Tenderctl(e, "", "log-level", "0").OK(e)

		e.set("logging.plugins.agent-monitoring-sa=2")
		e.waitForLogLine("Skipping a plugin", `"plugin":"agent-monitoring-sa"`, "not enabled")
		if strings.Contains(e.manager.Log(), `"plugin":"cluster-info"`) {
			e.Fatal("the level of one plugin applied to another")
		}
	})

	step("is not lost by a tenderctl that lacks it", func(e example) {
		before := e.configText()
		advice := []string{"plugins.inventory: unknown plugin", "use the tenderctl and the manager's image that were built with it"}
		e.wantFailure(e.hub.Tenderctl(e, "", "config", "set", "logging.verbosity=1"), advice...)
		e.wantFailure(e.hub.Tenderctl(e, "", "upgrade", "apply", "--image", "registry.example.com/tender:v1"), advice...)
		if after := e.configText(); after != before {
			e.Fatalf("the configuration was changed to:\n%s", after)
		}
		harness.Must(e, containsAll(e.hub.Tenderctl(e, "", "config", "view").OK(e), "targetNamespace: assets"))
		e.hub.Tenderctl(e, "", "config", "status").OK(e)
		harness.Must(e, containsAll(e.hub.Tenderctl(e, "", "status", "-n", cluster.Namespace).OK(e), cluster.Name))
	})

	step("leaves its objects, and says so, when it stops running", func(e example) {
		e.hub.MergePatch(e, cluster, `{"metadata":{"labels":{"ring":"shop"}}}`)
		waitForPlugins(e, metav1.ConditionTrue, fleetv1.NoPluginsReason, "inventory no longer selects this Cluster", "no longer kept current")
		e.set("plugins.inventory.enabled=false")
		waitForPlugins(e, metav1.ConditionTrue, fleetv1.NoPluginsReason, "inventory is disabled", "no longer kept current")
		if want := []fleetv1.PluginStatus{{Name: "inventory", State: fleetv1.PluginDisabled}}; !slices.Equal(cluster.Status.Plugins, want) {
			e.Fatalf("status.plugins is %v, want %v", cluster.Status.Plugins, want)
		}
		harness.Must(e, e.get(record))
		harness.Must(e, e.get(release))

		harness.AwaitRest(e, 3*time.Second, func() string { // The delivery controller writes its part of the status later.
			harness.Must(e, e.get(cluster))
			return cluster.ResourceVersion
		})
		// Raising the verbosity reconciles the Cluster again, which must write nothing.
		e.hub.Tenderctl(e, "", "log-level", "2", "--cluster", cluster.Namespace+"/"+cluster.Name).OK(e)
		e.waitForLogLine("Skipping a plugin", `"plugin":"inventory"`, "not enabled")
		version := cluster.ResourceVersion
		harness.Consistently(e, time.Second, func() error {
			if err := e.get(cluster); err != nil || cluster.ResourceVersion == version {
				return err
			}
			return fmt.Errorf("the Cluster was written at rest: %+v", cluster.Status)
		})
	})

	step("cleans up although it is disabled", func(e example) {
		harness.Must(e, e.hub.Delete(e.Context(), cluster))
		harness.Eventually(e, func() error {
			if err := e.get(cluster); !apierrors.IsNotFound(err) {
				return fmt.Errorf("the Cluster still exists: %w", err)
			}
			return nil
		})
		harness.Must(e, e.get(record))
		if record.Data["state"] != "retired" || record.Data["assetTag"] != "A-17" {
			e.Fatalf("the record is %v", record.Data)
		}
	})

	step("is kept by an upgrade, or removed as documented", func(e example) {
		// The installer refuses loopback listeners, which a pod cannot use. The manager's file keeps them.
		e.tenderctl("", "config", "set", "--wait=false",
			"health.bindAddress=null", "metrics.bindAddress=null", "webhook.bindAddress=null", "delivery.bindAddress=null").OK(e)
		plan := []string{"upgrade", "plan", "--image", "registry.example.com/tender:v1"}
		harness.Must(e, containsAll(e.tenderctl("", plan...).OK(e), "# The department that owns the clusters.", "targetNamespace: assets"))

		e.hub.Tenderctl(e, "", "config", "set", "--wait=false", "plugins.inventory=null").OK(e)
		e.hub.Tenderctl(e, "", plan...).OK(e)
	})
}
