// Command localhub is `make run`: a hub on this machine, with the samples, to try Tender on.
//
// Everything listens on loopback and is gone after Ctrl-C.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/demo"
	"github.com/tenderfleet/tender/test/harness"
)

// sampleNamespace is the namespace of config/samples.
const sampleNamespace = "stores"

// edge is a cluster with real Flux. context is its name in the kubeconfig, and cluster is the sample that it joins as.
type edge struct {
	*harness.Edge
	context, cluster string
}

func main() {
	withEdge := flag.Bool("edge", false, "also start two clusters with real Flux, and join them as store-0042 and store-0107")
	shops := flag.Int("fleet", 0, "also run this many simulated shops, and the dashboard")
	flag.Parse()
	session := harness.NewSession()
	session.Cleanup(func() { fmt.Println("\nStopped.") })
	dir := claimRunDir(session)

	step("Linking tender and tenderctl", func() {
		harness.Binary(session, "tender")
		dir.link("bin/tenderctl", harness.Binary(session, "tenderctl"))
		dir.link("bin/kubectl", harness.Tool(session, "kubernetes", "kubectl"))
	})
	var (
		hub     *harness.APIServer
		edges   []edge
		manager *harness.Manager
	)
	step("Starting the hub, and installing the release", func() { hub = harness.StartHub(session) })
	step("Starting the manager", func() {
		manager = hub.NewManager(session, manifests.Namespace, "")
		manager.File = dir.path(manifests.ConfigKey)
		manager.SetText(session, localConfig(session, manager, *shops))
		manager.Start(session)
		// An invalid edit of the file has to reach the ConfigMap too, as the two are kept alike.
		manager.RegisterWebhooks(session, "config.tenderfleet.io")
		dir.link("tender.log", manager.LogFile)
	})
	step("Applying config/samples", func() {
		hub.Kubectl(session, "", "apply", "-f", filepath.Join(harness.Root(), "config", "samples")).OK(session)
		waitForSamples(session, hub)
	})
	if *withEdge {
		// A rollout needs two clusters to show its stages.
		edges = []edge{{context: "edge", cluster: "store-0042"}, {context: "edge2", cluster: "store-0107"}}
		step("Starting two clusters with Flux", func() {
			for i := range edges {
				edges[i].Edge = harness.StartEdge(session)
			}
			dir.link("bin/flux", harness.Tool(session, "flux-cli", "flux"))
		})
		step("Joining them as store-0042 and store-0107", func() { join(session, hub, edges) })
	}
	dir.writeEnv(hub, edges)

	status := []string{"status"}
	if *shops > 0 {
		step(fmt.Sprintf("Starting %d simulated shops, and a rollout to them", *shops), func() { demo.Start(session, hub, sampleNamespace, *shops) })
		status = append(status, "--summary")
	}
	fmt.Printf("\n$ tenderctl %s\n%s\n", strings.Join(status, " "), hub.Tenderctl(session, "", append(status, "--namespace", sampleNamespace)...).OK(session))
	fmt.Print(suggestions(*withEdge, *shops > 0))
	if *shops > 0 {
		fmt.Printf("The dashboard is at %s\nThat address works once. For another browser, run `tenderctl dashboard`.\n\n",
			hub.StartDashboard(session, hub.Kubeconfig, sampleNamespace).NextAddress(session))
	}
	fmt.Print("The manager's log follows. Ctrl-C stops everything, and the next run starts afresh.\n\n")
	attend(session, manager)
}

func step(title string, do func()) {
	began := time.Now()
	fmt.Print(title)
	do()
	fmt.Printf(" (%.0fs)\n", time.Since(began).Seconds())
}

// join joins the edges to the hub, and waits until they have applied the samples.
func join(t harness.T, hub *harness.APIServer, edges []edge) {
	for _, e := range edges {
		e.Join(t, hub, "--namespace", sampleNamespace, e.cluster)
	}
	for _, e := range edges {
		cluster := &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: sampleNamespace, Name: e.cluster}}
		hub.WaitCondition(t, cluster, fleetv1.AppliedCondition, metav1.ConditionTrue, "")
	}
	waitForSamples(t, hub)
}

// waitForSamples waits until the hub has acted on every sample, and the SyncedObjects' counts agree with the Clusters.
func waitForSamples(t harness.T, hub *harness.APIServer) {
	harness.Eventually(t, func() error {
		var (
			clusters fleetv1.ClusterList
			objects  fleetv1.SyncedObjectList
		)
		ctx, in := context.Background(), client.InNamespace(sampleNamespace)
		if err := errors.Join(hub.List(ctx, &clusters, in), hub.List(ctx, &objects, in)); err != nil {
			return err
		}
		offered, applied := map[string]int32{}, map[string]int32{}
		for _, cluster := range clusters.Items {
			if meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ReadyCondition) == nil || cluster.Status.Delivery.Digest == "" {
				return fmt.Errorf("the hub has not acted on Cluster %s", cluster.Name)
			}
			for _, release := range cluster.Status.Delivery.Releases {
				if offered[release.SyncedObject]++; release.State == fleetv1.ReleaseApplied {
					applied[release.SyncedObject]++
				}
			}
		}
		for _, obj := range objects.Items {
			c := obj.Status.Clusters
			if obj.Status.ObservedGeneration == 0 || c.Held > 0 || c.Targeted == 0 || c.Targeted != offered[obj.Name] || c.Applied != applied[obj.Name] {
				return fmt.Errorf("SyncedObject %s has not settled: %+v", obj.Name, obj.Status)
			}
		}
		return nil
	})
}

// attend prints the manager's log, and keeps its file and its ConfigMap the same, until it exits.
func attend(session *harness.Session, manager *harness.Manager) {
	log, err := os.Open(manager.LogFile)
	harness.Must(session, err)
	_, err = log.Seek(0, io.SeekEnd)
	harness.Must(session, err)
	mount := &mount{manager: manager}
	stopping, stop := context.WithCancel(context.Background())
	session.Cleanup(stop)

	for ticker := time.NewTicker(250 * time.Millisecond); stopping.Err() == nil; <-ticker.C {
		ended := manager.Exited()
		_, _ = io.Copy(os.Stdout, log)
		if ended && stopping.Err() == nil {
			session.Logf("The manager has ended, with exit code %d.", manager.ExitCode())
			session.Exit(1)
		}
		mount.refresh(stopping, session)
	}
	select {} // The session is ending the process.
}
