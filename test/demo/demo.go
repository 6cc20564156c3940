// Package demo fills a hub with simulated shops, for `make run FLEET=300`, the README's picture and the dashboard's tests.
// Some are offline and some fail, and a rollout is under way.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

//go:embed releases.yaml
var releases string

//go:embed pos.yaml
var pos string

// PollInterval is the delivery.pollInterval for a number of shops. It is short, so that the hub soon notices those that are offline.
func PollInterval(shops int) time.Duration { return time.Duration(max(2, shops/60)) * time.Second }

// Start registers the shops through tenderctl, and runs them until t ends. It returns once the rollout of pos has begun.
func Start(t harness.T, hub *harness.APIServer, namespace string, size int) {
	t.Helper()
	tenderctl := func(stdin string, args ...string) {
		hub.Tenderctl(t, stdin, append(args, "--namespace", namespace)...).OK(t)
	}
	shops := make([]*shop, size)
	for i := range shops {
		shops[i] = newShop(i)
	}
	hub.Kubectl(t, releases, "apply", "--namespace", namespace, "-f", "-").OK(t)
	tenderctl(pos, "sync", "pos", "-f", "-", "--selector", fleetv1.SimulatedLabel, "--substitute", "-m", "Open the shops")
	tenderctl(spreadsheet(shops), "cluster", "import", "-")

	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	harness.Parallel(t, size, 8, func(i int) error {
		if shops[i].fault == neverJoins {
			return nil
		}
		shops[i].Cluster = hub.JoinSimulated(t, namespace, shops[i].name)
		if err := shops[i].open(); err != nil {
			return err
		}
		go shops[i].run(ctx, PollInterval(size), time.Duration(i)*PollInterval(size)/time.Duration(size))
		return nil
	})
	waitUntilOffline(t, hub, namespace, shops)

	next := strings.NewReplacer("pos:4.1.0", "pos:4.2.0", `loyaltyCard: "off"`, `loyaltyCard: "on"`).Replace(pos)
	tenderctl(next, "sync", "pos", "-f", "-", "--rollout-strategy", "shops", "-m", "Accept the loyalty card")
	so := &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pos"}}
	hub.WaitCondition(t, so, fleetv1.RolledOutCondition, metav1.ConditionFalse, "")
}

// waitUntilOffline waits for the hub to notice the shops that have gone silent. During a rollout, it would blame the new revision for that.
func waitUntilOffline(t harness.T, hub *harness.APIServer, namespace string, shops []*shop) {
	for _, s := range shops {
		if s.fault != goesOffline {
			continue
		}
		harness.EventuallyWithin(t, harness.Patience+4*PollInterval(len(shops)), func() error {
			var cluster fleetv1.Cluster
			if err := hub.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: s.name}, &cluster); err != nil {
				return err
			}
			if cluster.Status.Delivery.LastSeen.IsZero() {
				return fmt.Errorf("%s is not offline yet", s.name)
			}
			return nil
		})
	}
}

func spreadsheet(shops []*shop) string {
	text := "name,type,timeZone,label:" + fleetv1.SimulatedLabel + ",label:region,label:format,label:ring,value:tills,value:terminalID\n"
	for _, s := range shops {
		text += s.row() + "\n"
	}
	return text
}
