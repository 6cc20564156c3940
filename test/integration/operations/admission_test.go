package operations_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// emptySelector is a fault that only the webhook sees.
const emptySelector = "stages: [{name: lab, clusterSelector: {}}]"

func tryStrategy(t *testing.T, namespace, spec string) error {
	t.Helper()
	obj := &unstructured.Unstructured{}
	harness.Must(t, yaml.Unmarshal([]byte(strategyText("tried", spec)), obj))
	obj.SetNamespace(namespace)
	return suite.Hub().Create(t.Context(), obj, client.DryRunAll)
}

func TestTheSchemaRefusesABadStrategyWithoutTheWebhook(t *testing.T) {
	t.Parallel()
	namespace := suite.Hub().NewNamespace(t, "schema")
	for spec, want := range map[string]string{
		`stages: [{name: a, upTo: 5}, {name: b, upTo: 4}]`:                           "cannot shrink",
		`stages: [{name: a, upTo: 10%}, {name: b, upTo: 500}, {name: c, upTo: 9%}]`:  "its percentage cannot shrink",
		`stages: [{name: a, upTo: 9%}, {name: b, upTo: 10%}, {name: c, upTo: 100%}]`: "",
		`stages: [{name: a, upTo: 1}, {name: a, upTo: 2}]`:                           "the same name",
		`stages: [{name: rest, upTo: 1}]`:                                            "implied last stage",
		`stages: [{name: a}]`:                                                        "needs clusterSelector, upTo or both",
		`stages: [{name: a, upTo: "5"}]`:                                             "without quotes",
		`stages: [{name: a, upTo: 0}]`:                                               "from 1 to",
		`stages: [{name: a, upTo: 2.5%}]`:                                            "should match",
		`stages: [{name: a, upTo: 5, soak: 1d}]`:                                     "24h for a day",
		`stages: [{name: a, upTo: 5, soak: 30}]`:                                     "must be of type string",
		// The manager could not decode these, and would then fail to list any strategy.
		`stages: [{name: a, upTo: 3000000000}]`:                  "from 1 to 1000000",
		`maxFailed: 3000000000`:                                  "from 0 to 1000000",
		`minApplied: 3000000000`:                                 "from 0 to 1000000",
		`maxFailed: "2"`:                                         "without quotes",
		`minApplied: 101%`:                                       "up to 100%",
		`rollbackAfter: -1m`:                                     "a number and a unit",
		`windows: [{start: "24:00", duration: 1h}]`:              "from 00:00 to 23:59",
		`windows: [{start: "01:00", duration: 1d}]`:              "24h for a day",
		`windows: [{start: "01:00", duration: 169h}]`:            "at most 168h",
		`windows: [{days: [mon], start: "01:00", duration: 1h}]`: `supported values: "Mon"`,
		`freezes: [{from: "2027-02-29", until: "2027-03-01"}]`:   "from names a day that its month does not have",
		`freezes: [{from: "2027-11-01", until: "2027-11-31"}]`:   "until names a day that its month does not have",
		`freezes: [{from: "2028-02-29", until: "2028-12-31"}]`:   "",
		`freezes: [{from: "2027-12-01", until: "2027-11-25"}]`:   "cannot end before it begins",
		// This is what kustomize makes of a date without quotes.
		`freezes: [{from: "2027-11-25T00:00:00Z", until: "2027-12-01"}]`: "put it in quotes",
	} {
		if err := tryStrategy(t, namespace, spec); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func TestAStrategyIsReadAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.RegisterWebhooks(t)
	example, err := os.ReadFile(filepath.Join("testdata", "shops.yaml"))
	harness.Must(t, err)
	stored := func(text string) string {
		out := f.kubectl(text, "apply", "-f", "-", "-o", "jsonpath={.spec}")
		harness.Must(t, equal(out.Stderr, ""))
		return out.OK(t)
	}
	want := stored(string(example))
	harness.Must(t, equal(stored(strings.NewReplacer(`"`, "", "\n", "\r\n").Replace(string(example))), want))
	harness.Must(t, contains(words(f.kubectl("", "get", "trs").OK(t)), "NAME FIRST STAGE MAX FAILED MIN APPLIED ROLLBACK AFTER AGE shops lab 0 50% 10m "))

	samples, err := os.ReadFile(filepath.Join(harness.Root(), "config", "samples", "rollout-strategies.yaml"))
	harness.Must(t, err)
	stored(strings.ReplaceAll(string(samples), ", namespace: stores", ""))

	for spec, want := range map[string]string{
		emptySelector: "spec.stages[0].clusterSelector: Invalid value: \"{}\": it is empty",
		`windows: [{start: "01:00", duration: 1h, clusterSelector: {matchExpressions: [{key: a, operator: Is}]}}]`: `"Is" is not a valid`,
		`freezes: [{from: "2096-11-25T18:00", until: "2096-11-25T18:00"}]`:                                         "must end after it begins",
	} {
		harness.Must(t, contains(fmt.Sprint(tryStrategy(t, f.Fleet, spec)), want))
	}
	for spec, want := range map[string]string{
		`maxFailed: 1`:                                                            "no stages, windows or freezes",
		`stages: [{name: a, upTo: 100%}]`:                                         "the first stage takes every cluster",
		`stages: [{name: a, upTo: 5}, {name: b, upTo: 5}]`:                        "spec.stages[1]: it takes no cluster, because upTo counts",
		`stages: [{name: a, upTo: 10%}, {name: b, upTo: 5}]`:                      "if the 10% of the stage a are 5 or more",
		`stages: [{name: a, upTo: 1}, {name: b, upTo: 100%}, {name: c, upTo: 9}]`: "the stage b has taken all",
		`stages: [{name: a, upTo: 1}], maxFailed: 100%`:                           "no rollout ever halts",
		`windows: [{start: "01:00", duration: 4m}]`:                               "may not poll within 4m0s",
		`freezes: [{from: "2020-11-25", until: "2020-12-01"}]`:                    "it ended on 2020-12-01",
	} {
		out := f.kubectl(strategyText("odd", spec), "create", "--dry-run=server", "-f", "-")
		out.OK(t)
		harness.Must(t, contains(out.Stderr, "Warning: ", want))
	}
}

// words returns a table on one line, with single spaces.
func words(table string) string { return strings.Join(strings.Fields(table), " ") }

func TestAnInvalidStrategyThatSlipsInHoldsItsReleases(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.join("lab", "ring=lab")
	so := f.sync("1")
	f.waitValues("1")
	f.applyStrategy("shops", emptySelector)
	f.edit(so, "2", "shops")
	f.waitRollout(so, fleetv1.StrategyInvalidReason)
	f.waitHeld("lab", "it is empty")
	f.waitMetric(1, "tender_rollout_phase", `reason="StrategyInvalid"`)
	harness.Must(t, equal(f.values(), "1"))

	f.RegisterWebhooks(t)
	f.kubectl("", "label", "trs/shops", "team=pos").OK(t)
	harness.Must(t, contains(f.kubectl(strategyText("shops", emptySelector+", maxFailed: 1"), "apply", "-f", "-").Stderr, "it is empty"))
	f.applyStrategy("shops", labFirst)
	f.waitValues("2")
}

func TestAnUnknownTimeZoneIsRefusedOrElseHoldsTheCluster(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.join("shop")
	so := f.sync("1")
	f.waitValues("1")
	setZone := func(zone string) harness.Output {
		return f.kubectl("", "patch", "tcl/shop", "--type=merge", "-p", fmt.Sprintf(`{"spec": {"timeZone": %q}}`, zone))
	}
	setZone("Europe/Berln").OK(t)
	f.Hub.WaitCondition(t, build.Cluster(f.Fleet, "shop"), fleetv1.PublishedCondition, metav1.ConditionTrue, "")
	f.applyStrategy("always", `windows: [{start: "00:00", duration: 168h}]`)
	f.edit(so, "2", "always")
	f.waitHeld("shop", `"Europe/Berln", is unknown`)
	harness.Must(t, equal(f.values(), "1"))

	f.RegisterWebhooks(t)
	calls := func() float64 {
		count, err := f.Metric("controller_runtime_webhook_requests_total", `webhook="/validate-cluster"`)
		harness.Must(t, err)
		return count
	}
	before := calls()
	f.kubectl("", "label", "tcl/shop", "ring=lab").OK(t)
	f.Hub.MustCreate(t, build.Cluster(f.Fleet, "no-zone"))
	if after := calls(); after != before {
		t.Errorf("the webhook was called %v times for writes that set no time zone", after-before)
	}
	harness.Must(t, contains(setZone("Europe/Pariss").Stderr, `"Europe/Pariss", is unknown`, "such as Europe/Berlin"))
	harness.Must(t, contains(f.kubectl("", "patch", "tcl/no-zone", "--type=merge", "-p", `{"spec": {"timeZone": "CEST"}}`).Stderr, "is unknown"))
	setZone("Europe/Berlin").OK(t)
	f.waitValues("2")
}

// waitHeld waits until a cluster's only release is held for that cause, and has the cluster poll the index that says so.
func (f *fleet) waitHeld(name, cause string) {
	f.t.Helper()
	f.Hub.WaitCondition(f.t, build.Cluster(f.Fleet, name), fleetv1.AppliedCondition, metav1.ConditionFalse, fleetv1.HeldReason, cause)
	f.eventually(func() error { return nil })
}

func TestRevisionsAreImmutableAndHiddenFromViewers(t *testing.T) {
	t.Parallel()
	hub := suite.HubWithControllerManager(t)
	f := start(t)
	f.kubectl(syncedObjectText("1", "kubernetes.io/change-cause: opening"), "apply", "--server-side", "--field-manager=ci", "-f", "-").OK(t)
	name := f.waitRevisions("1:ci:")[0].Name
	harness.Must(t, contains(words(f.kubectl("", "get", "tsr").OK(t)), "NAME SYNCEDOBJECT NUMBER OUTCOME AUTHOR CAUSE AGE "+name+" pos 1 ci opening "))
	for _, spec := range []string{`{"author": "bob"}`, `{"author": null}`, `{"number": 2}`, `{"content": "eA=="}`, `{"clusterName": "a"}`} {
		harness.Must(t, contains(f.kubectl("", "patch", "tsr", name, "--type=merge", "-p", `{"spec": `+spec+`}`).Stderr, "a revision is immutable"))
	}
	f.kubectl("", "label", "tsr", name, "team=pos").OK(t)

	f.kubectl("", "create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer").OK(t)
	harness.Eventually(t, func() error {
		return equal(hub.Kubectl(t, "", "auth", "can-i", "list", "controllerrevisions", "--as=viewer", "-n", f.Fleet).Stdout, "yes\n")
	})
	harness.Must(t, contains(f.kubectl("", "get", "tsr", "--as=viewer").Stderr, "Forbidden"))
	harness.Must(t, contains(f.kubectl("", "get", "tsr", name, "--as=viewer").Stderr, "Forbidden"))
}
