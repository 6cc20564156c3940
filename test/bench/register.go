package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/test/harness"
)

// provider is an infrastructure provider's CRD, and the role that gives Tender access to it.
const provider = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: racks.infrastructure.example.com, labels: {cluster.x-k8s.io/v1beta2: v1}}
spec:
  group: infrastructure.example.com
  names: {kind: Rack, plural: racks}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: racks}
rules: [{apiGroups: [infrastructure.example.com], resources: [racks], verbs: [get, list, watch, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: racks}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: racks}
subjects: [{kind: ServiceAccount, name: tender, namespace: tender-system}]
`

// cost is what it took a manager to bring every Cluster up, from its own start.
type cost struct {
	seconds, cpu, writes, memory float64
	// kubeconfigs is the seconds until the last kubeconfig exists. The statuses settle later.
	kubeconfigs float64
	// hubCPU is the CPU time of the API server, which runs on the same cores.
	hubCPU float64
}

func (b *bench) register() {
	// Tender's run is so short that noise matters, so it is run before and after the peer's, and the median counts.
	var runs []cost
	var peer cost
	for round := range b.rounds {
		if round == b.rounds/2 {
			peer = b.registerWithClusterAPI()
			b.Close()
		}
		runs = append(runs, b.registerWithTender(func(c *harness.Config) {
			c.Controllers.Cluster.FluentBit.Enabled, c.Controllers.Delivery.Enabled = false, false
		}))
		b.Close()
	}
	b.say("Tender took %+v", runs)
	slices.SortFunc(runs, func(x, y cost) int { return cmp.Compare(x.seconds, y.seconds) })
	tender := runs[len(runs)/2]
	work := fmt.Sprintf("Register %d Clusters, beside Cluster API: ", b.clusters)
	b.compare(work+"time", "s", tender.seconds, peer.seconds)
	b.compare(work+"time until the last kubeconfig", "s", tender.kubeconfigs, peer.kubeconfigs)
	b.cheaper(work+"CPU", "s", tender.cpu, peer.cpu, 10)
	b.compare(work+"the API server's CPU", "s", tender.hubCPU, peer.hubCPU)
	b.cheaper(work+"API writes", "", tender.writes, peer.writes, 2)
	b.cheaper(work+"peak memory", "MiB", tender.memory, peer.memory, 1)
}

// registerWithEverything leaves out the one plugin that needs Google.
func (b *bench) registerWithEverything() {
	tender := b.registerWithTender(func(c *harness.Config) { c.Plugins = map[string]configv1.Plugin{"cluster-info": {Enabled: true}} })
	work := fmt.Sprintf("Register %d Clusters with Fluent Bit, cluster-info and delivery: ", b.clusters)
	b.add(row{Work: work + "time", Unit: "s", Tender: tender.seconds})
	b.add(row{Work: work + "CPU", Unit: "s", Tender: tender.cpu})
	b.add(row{Work: work + "API writes for each", Tender: tender.writes / float64(b.clusters)})
	b.add(row{Work: work + "peak memory", Unit: "MiB", Tender: tender.memory})
}

// registerWithTender counts until Tender's last write of any kind.
func (b *bench) registerWithTender(edit func(*harness.Config)) cost {
	m := b.newHub(edit)
	b.createClusters(m.Hub, fleetv1.GroupVersion.String(), "type: edge, ")
	kubeconfigs := b.watchKubeconfigs(m.Hub)
	b.say("starting Tender")
	start, hubCPU := time.Now(), b.cpuSeconds(m.Hub.Process)
	m.Start(b)
	go b.profileHub(m.Hub, "register-hub-cpu", 10)
	go b.profile(m, "register-cpu", "profile?seconds=10")
	result := cost{kubeconfigs: kubeconfigs().Sub(start).Seconds()}
	b.idle(m)
	result.cpu, result.memory, result.hubCPU = b.cpuSeconds(m.Process), b.peakMiB(m.Process), b.cpuSeconds(m.Hub.Process)-hubCPU

	var clusters fleetv1.ClusterList
	harness.Must(b, m.Hub.List(context.Background(), &clusters))
	for _, cluster := range clusters.Items {
		if !meta.IsStatusConditionTrue(cluster.Status.Conditions, fleetv1.ReadyCondition) ||
			!meta.IsStatusConditionTrue(cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition) {
			b.Fatalf("%s is not ready: %+v", cluster.Name, cluster.Status)
		}
	}
	writes := m.Hub.Writes(b, m.Namespace)
	b.say("Tender wrote %v", byResource(writes))
	result.seconds, result.writes = writes[len(writes)-1].At.Sub(start).Seconds(), float64(len(writes))
	return result
}

// registerWithClusterAPI measures until Cluster API first stops writing after the last kubeconfig, so that its timers do not count
// against it.
func (b *bench) registerWithClusterAPI() cost {
	const home = "capi-system"
	program := harness.Tool(b, "capi", "core")
	hub := harness.StartAPIServer(b, harness.APIServerOptions{})
	hub.InstallCRDs(b, filepath.Join(filepath.Dir(program), "..", "crds"))
	for _, command := range []string{
		"namespace " + namespace, "namespace " + home, "serviceaccount capi -n " + home,
		"clusterrolebinding capi --clusterrole=cluster-admin --serviceaccount=" + home + ":capi",
	} {
		hub.Kubectl(b, "", strings.Fields("create "+command)...).OK(b)
	}
	b.createClusters(hub, "cluster.x-k8s.io/v1beta2", "")
	certificates := b.TempDir()
	harness.WriteFile(b, certificates, "tls.crt", hub.CA.CertPEM)
	harness.WriteFile(b, certificates, "tls.key", hub.CA.KeyPEM)
	_, webhookPort, _ := net.SplitHostPort(harness.Address(b))
	kubeconfig, kubeconfigs := hub.ServiceAccountKubeconfig(b, home, "capi"), b.watchKubeconfigs(hub)

	b.say("starting Cluster API")
	start, hubCPU := time.Now(), b.cpuSeconds(hub.Process)
	process := harness.Start(b, nil, program, "--kubeconfig="+kubeconfig,
		"--kube-api-qps=100000", "--kube-api-burst=100000", "--feature-gates=ReconcilerRateLimiting=false",
		"--webhook-cert-dir="+certificates, "--webhook-port="+webhookPort, "--health-addr="+harness.Address(b), "--diagnostics-address=0",
		"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields")
	lastKubeconfig := kubeconfigs()
	writes := b.writesUntilAPause(hub, home, lastKubeconfig)
	b.say("Cluster API wrote %v", byResource(writes))
	return cost{
		seconds: writes[len(writes)-1].At.Sub(start).Seconds(), kubeconfigs: lastKubeconfig.Sub(start).Seconds(), writes: float64(len(writes)),
		cpu: b.cpuSeconds(process), memory: b.peakMiB(process), hubCPU: b.cpuSeconds(hub.Process) - hubCPU,
	}
}

// writesUntilAPause returns a manager's writes, up to the first write after since that is followed for a while by nothing but
// Events.
func (b *bench) writesUntilAPause(hub *harness.APIServer, namespace string, since time.Time) (settled []harness.Write) {
	harness.EventuallyWithin(b, fleetTimeout, func() error {
		time.Sleep(quiet)
		now, writes, last := time.Now(), hub.Writes(b, namespace), since
		for i, write := range writes {
			if write.At.Sub(last) >= quiet {
				break
			}
			if write.ObjectRef.Resource != "events" {
				settled = writes[:i+1]
				last = slices.MaxFunc([]time.Time{last, write.At}, time.Time.Compare)
			}
		}
		if now.Sub(last) < quiet {
			return errors.New("the manager is still writing")
		}
		return nil
	})
	return settled
}

func byResource(writes []harness.Write) map[string]int {
	counts := map[string]int{}
	for _, write := range writes {
		counts[strings.TrimSuffix(write.ObjectRef.Resource+"/"+write.ObjectRef.Subresource, "/")]++
	}
	return counts
}

// createClusters gives each a ready infrastructure object and a CA. Their endpoint is a loopback port that nothing listens on.
func (b *bench) createClusters(hub *harness.APIServer, apiVersion, spec string) {
	b.say("creating %d Clusters of %s", b.clusters, apiVersion)
	hub.InstallCRDs(b, harness.WriteFile(b, b.TempDir(), "provider.yaml", []byte(provider)))
	host, port, _ := net.SplitHostPort(harness.Address(b))
	harness.Parallel(b, b.clusters, writers, func(i int) error {
		name := clusterName(i)
		ca, err := pki.NewCA(name, time.Now(), 10*365*24*time.Hour)
		if err != nil {
			return err
		}
		return errors.Join(
			hub.Create(context.Background(), &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fleetv1.CASecretName(name),
					Labels: map[string]string{"cluster.x-k8s.io/cluster-name": name}},
				Type: "cluster.x-k8s.io/secret", Data: map[string][]byte{"tls.crt": ca.CertPEM, "tls.key": ca.KeyPEM},
			}),
			create(hub, name, fmt.Sprintf(`{apiVersion: infrastructure.example.com/v1, kind: Rack,
				spec: {controlPlaneEndpoint: {host: %s, port: %s}}, status: {initialization: {provisioned: true}}}`, host, port)),
			create(hub, name, fmt.Sprintf(`{apiVersion: %s, kind: Cluster,
				spec: {%sinfrastructureRef: {apiGroup: infrastructure.example.com, kind: Rack, name: %s}}}`, apiVersion, spec, name)),
		)
	})
}

func create(hub *harness.APIServer, name, text string) error {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), obj); err != nil {
		return err
	}
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return hub.Create(context.Background(), obj)
}

// watchKubeconfigs returns a function that waits until every Cluster has its kubeconfig, and says when that was.
func (b *bench) watchKubeconfigs(hub *harness.APIServer) (wait func() time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), fleetTimeout)
	b.Cleanup(cancel)
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	harness.Must(b, hub.List(ctx, list, client.InNamespace(namespace)))
	watcher, err := hub.Watch(ctx, list, client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
	harness.Must(b, err)
	return func() time.Time {
		defer watcher.Stop()
		seen := map[string]bool{}
		for event := range watcher.ResultChan() {
			if secret, ok := event.Object.(client.Object); ok && strings.HasSuffix(secret.GetName(), fleetv1.KubeconfigSecretName("")) {
				if seen[secret.GetName()] = true; len(seen) == b.clusters {
					return time.Now()
				}
			}
		}
		b.Fatalf("only %d of %d Clusters got a kubeconfig", len(seen), b.clusters)
		return time.Time{}
	}
}
