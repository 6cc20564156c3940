package install_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/test/harness"
)

func only(namespace string) string { return header + "cache: {namespaces: [" + namespace + "]}\n" }

func TestTwoManagersWorkSideBySide(t *testing.T) {
	east, west := newSite(t, "tender-system"), newSite(t, "tender-west")
	eastFleet, westFleet, nobodys := east.NewNamespace(t, "east"), west.NewNamespace(t, "west"), east.NewNamespace(t, "nobodys")
	east.init("--config", east.file("config.yaml", only(eastFleet))).OK(t)
	east.wantNoWrites(func() {
		wantRefusal(t, west.init(), "the manager in tender-system looks after "+eastFleet+" too", "cache.namespaces")
	})
	eastAlone := east.state()
	west.init("--config", west.file("config.yaml", only(westFleet))).OK(t)
	both := west.state()
	for line := range strings.Lines(eastAlone) {
		if !strings.Contains(both, line) {
			t.Errorf("the second install wrote the first one's %s", line)
		}
	}

	eastManager, westManager := east.startManager(eastFleet), west.startManager(westFleet)
	register := func(namespace, name string) *fleetv1.Cluster {
		cluster := &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: fleetv1.ClusterSpec{Type: "edge"}}
		east.createWhenServed(cluster)
		return cluster
	}
	// wantServedBy checks whose endpoint and identity a cluster would join.
	wantServedBy := func(m *harness.Manager, cluster *fleetv1.Cluster) {
		t.Helper()
		east.WaitCondition(t, cluster, "Published", metav1.ConditionTrue, "")
		wantParts(t, east.Tenderctl(t, "", "cluster", "join", cluster.Name, "-n", cluster.Namespace).OK(t), m.Config.Delivery.BindAddress)
	}
	stray := register(nobodys, "store")
	wantServedBy(eastManager, register(eastFleet, "store"))
	wantServedBy(westManager, register(westFleet, "store"))

	eastManager.Stop()
	wantParts(t, east.ctl("", "delete", "--include-crds", "--yes").OK(t), fleetv1.ClusterCRD+", which the manager in tender-west uses")
	wantServedBy(westManager, register(westFleet, "later"))
	if east.has(stray, nobodys, "store"); len(stray.Status.Conditions) > 0 {
		t.Errorf("a manager looked after a namespace that is not its own: %v", stray.Status.Conditions)
	}
}

func TestAnOlderManagerLeavesTheNewerCRDs(t *testing.T) {
	newer, older := newSite(t, "tender-newer"), newSite(t, "tender-older")
	harness.Must(t, initWith(newer.installer(withClusterVersion(second(), "v1beta1")), install.Options{Config: []byte(only("one"))}))
	installer := older.installer(first())
	plan, err := installer.PlanInit(context.Background(), install.Options{Config: []byte(only("two"))})
	harness.Must(t, err)
	wantParts(t, fmt.Sprint(plan.Changes), "keep the manager in tender-newer runs v1.1.0")
	harness.Must(t, installer.Apply(context.Background(), plan, false))
	if got := get[apiextensionsv1.CustomResourceDefinition](newer, fleetv1.ClusterCRD).Spec.Versions[0].Name; got != "v1beta1" {
		t.Errorf("the CRD went back to %s", got)
	}
}
