package impact_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/test/build"
)

type pluginSettings struct {
	Name string `json:"name" default:"a"`
}

// configured returns the defaults with a public URL, after some assignments.
func configured(t testing.TB, assignments ...string) *configv1.ControllerManagerConfiguration {
	t.Helper()
	loader := config.Loader{Plugins: []config.Plugin{{Name: "info", Settings: reflect.TypeFor[pluginSettings]()}}}
	text, err := loader.Set(loader.DefaultFile(), append([]string{"delivery.url=https://hub.example.com"}, assignments...)...)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := loader.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Config
}

// sampleHub has the joined Clusters a, b and plant, and three that have not joined: new, paused and gke.
func sampleHub() impact.Hub {
	a, b, plant := build.Cluster("stores", "a", "ring=lab", "site=1"), build.Cluster("stores", "b"), build.Cluster("factories", "plant")
	for _, cluster := range []*fleetv1.Cluster{a, b, plant} {
		cluster.Status.Conditions = []metav1.Condition{{Type: fleetv1.ConnectedCondition, Status: metav1.ConditionTrue, Reason: fleetv1.ConnectedReason}}
		cluster.Status.Delivery.Releases = []fleetv1.ReleaseStatus{{Name: "pos", SyncedObject: "pos"}}
	}
	a.Labels[fleetv1.WatchFilterLabel] = "blue"
	a.Status.Delivery.Releases = append(a.Status.Delivery.Releases, fleetv1.ReleaseStatus{Name: "keys", SyncedObject: "keys"})
	b.Status.Kubeconfig = fleetv1.KubeconfigStatus{RenewAt: metav1.Unix(1, 0), ExpiresAt: metav1.Unix(2, 0)}
	paused, gke, deleted := build.Cluster("stores", "paused"), build.Cluster("stores", "gke"), build.Cluster("stores", "deleted")
	paused.Spec.Paused, gke.Spec.GKE, deleted.DeletionTimestamp = true, &fleetv1.GKESpec{Location: "europe-west1"}, &metav1.Time{Time: time.Now()}
	return impact.Hub{
		Clusters: []fleetv1.Cluster{*a, *b, *plant, *build.Cluster("stores", "new"), *paused, *gke, *deleted}, ClustersKnown: true,
		SyncedObjects: []fleetv1.SyncedObject{
			*build.SyncedObject("stores", "pos", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {kind: Secret}}"),
			*build.SyncedObject("stores", "keys", "{apiVersion: v1, kind: Secret, metadata: {name: a}}"),
		},
		MissingSecrets: []string{"absent"},
	}
}

func TestTheEffectsOfAnEdit(t *testing.T) {
	const (
		fluentBit = "controllers.cluster.fluentBit"
		gke       = "controllers.cluster.gke"
		needsSite = fluentBit + `.outputs=[{name: forward, properties: {host: "logs-${cluster.values.site}"}}]`
		registry  = "delivery.registry.repository=registry.example.com/fleet"
		all       = "plant a b gke new paused"
		joined    = "plant a b"
	)
	// Assignments are separated by "; ". Each wanted effect is its kind, its field and its clusters.
	for _, c := range []struct {
		before, edit string
		want         []string
	}{
		{"", "logging.verbosity=4; controllers.cluster.concurrency=3; debugging.enableProfiling=true; clientConnection.qps=50", nil},
		{"", "cache.namespaces=[storse]", []string{"CutOff cache.namespaces " + all, "Risk cache.namespaces"}},
		{"cache.namespaces=[stores]", "cache.namespaces=[]", []string{"Changed cache.namespaces plant"}},
		{"", "cache.namespaces=[stores]; cache.watchFilter=blue", []string{"CutOff cache.namespaces plant", "CutOff cache.watchFilter b gke new paused"}},
		{"cache.watchFilter=blue", "delivery.pollInterval=2m", []string{"Changed delivery.pollInterval a"}},
		{"", "delivery.pollInterval=24h", []string{"Risk delivery.pollInterval " + all}},
		{"", "delivery.longPoll.enabled=false; delivery.longPoll.duration=1m", []string{"Changed delivery.longPoll.enabled " + all}},
		{"", "delivery.longPoll.duration=1m", []string{"Changed delivery.longPoll.duration " + all}},
		{"", "delivery.url=https://new.example.com", []string{"Risk delivery.url " + joined}},
		{"", "delivery.url=https://hub.example.com/", nil},
		{"delivery.extraHostnames=[vpn,old]", "delivery.extraHostnames=[VPN]", []string{"Risk delivery.extraHostnames " + joined}},
		{"", "delivery.bindAddress=:6443", []string{"CutOff delivery.bindAddress " + joined}},
		{"", "delivery.bindAddress=127.0.0.1:5443", []string{"CutOff delivery.bindAddress " + joined}},
		{"", "delivery.bindAddress=0.0.0.0:5443", nil},
		{"", "delivery.plainHTTP=true", []string{"CutOff delivery.plainHTTP " + joined}},
		{"", "delivery.tlsSecretName=own", []string{"CutOff delivery.tlsSecretName " + joined}},
		{"", "delivery.tlsSecretName=absent", []string{"Held delivery.tlsSecretName " + all}},
		{"delivery.plainHTTP=true", "delivery.tlsSecretName=own", nil},
		{"", "tls.minVersion=VersionTLS13", []string{"Risk tls.minVersion " + joined}},
		{"", registry, []string{"CutOff delivery.registry.repository " + joined, "Held delivery.registry.allowSecrets a"}},
		{registry, "delivery.registry.allowSecrets=true", []string{"Risk delivery.registry.allowSecrets a"}},
		{registry, "delivery.registry.secretName=absent", []string{"Held delivery.registry.secretName " + all}},
		{"", "controllers.delivery.enabled=false; delivery.plainHTTP=true", []string{"CutOff controllers.delivery.enabled " + all}},
		{"", "controllers.cluster.enabled=false; " + needsSite, []string{"LeftBehind controllers.cluster.enabled " + all}},
		{"", "controllers.kubeconfig.enabled=false", []string{"LeftBehind controllers.kubeconfig.enabled b"}},
		{"", "controllers.kubeconfig.validity=1h", []string{"Risk controllers.kubeconfig.validity b"}},
		{"", "controllers.syncedObject.enabled=false", []string{"Risk controllers.syncedObject.enabled"}},
		{"", needsSite, []string{"Held " + fluentBit + " plant b new", "Changed " + fluentBit + " a"}},
		{needsSite, fluentBit + ".bufferMB=1", []string{"Changed " + fluentBit + " a", "Note " + fluentBit + " plant b new"}},
		{"", fluentBit + ".recordLabels=[ring]", []string{"Changed " + fluentBit + " a"}},
		{"", fluentBit + ".clusterSelector={matchLabels: {ring: lab}}", []string{"LeftBehind " + fluentBit + " plant b new"}},
		{fluentBit + ".enabled=false", fluentBit + ".enabled=true", []string{"Changed " + fluentBit + " plant a b new"}},
		{gke + ".projectID=acme", gke + ".projectID=", []string{"Held " + gke + " gke", "Note " + gke}},
		{gke + ".projectID=acme", gke + ".releaseChannel=RAPID", []string{"Risk " + gke + ".releaseChannel gke"}},
		{"", "plugins.info.enabled=true", []string{"Changed plugins.info plant a b gke new"}},
		{"plugins.info.enabled=true", "plugins.info.enabled=false", []string{"LeftBehind plugins.info plant a b gke new"}},
		{"plugins.info.enabled=true", "plugins.info.clusterSelector={matchLabels: {ring: lab}}; plugins.info.config.name=b",
			[]string{"LeftBehind plugins.info plant b gke new", "Changed plugins.info.config a"}},
		{"", "plugins.info.enabled=true; plugins.info.clusterSelector={matchLabels: {ring: lba}}", []string{"Risk plugins.info.clusterSelector"}},
		{"", "plugins.info.config.name=b", []string{"Note plugins.info"}},
		{"", "metrics.bindAddress=0; webhook.enabled=false; health.bindAddress=:81",
			[]string{"Risk health.bindAddress", "Risk metrics.bindAddress", "Risk webhook.enabled"}},
		{"", "leaderElection.resourceName=other; cache.syncTimeout=1s", []string{"Risk leaderElection.resourceName", "Risk cache.syncTimeout"}},
	} {
		split := func(text string) []string {
			return slices.DeleteFunc(strings.Split(text, "; "), func(s string) bool { return s == "" })
		}
		edit := impact.NewEdit(configured(t, split(c.before)...), configured(t, split(c.before+"; "+c.edit)...))
		hub := sampleHub()
		for i := range hub.Clusters {
			edit.TrimCluster(&hub.Clusters[i])
		}
		var got []string
		for _, effect := range edit.Effects(hub) {
			names := strings.NewReplacer("stores/", "", "factories/", "").Replace(strings.Join(effect.Clusters, " "))
			got = append(got, strings.TrimSpace(fmt.Sprint(effect.Kind, " ", effect.Field, " ", names)))
			if strings.Contains(effect.Message, "%!") || len(effect.Clusters) > 0 && !edit.NeedsClusters() {
				t.Errorf("%s: the message is malformed, or the Clusters would not be read for it: %s", c.edit, effect)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got)\n%s", c.edit, diff)
		}
	}
}

func TestANewPollIntervalArrivesAtTheIntervalThatAClusterHas(t *testing.T) {
	for longPoll, want := range map[fleetv1.LongPollState]string{
		"": "within 15m", fleetv1.LongPollOffered: "within 15m", fleetv1.LongPollWorking: "within 1m",
	} {
		edit, hub := impact.NewEdit(configured(t), configured(t, "delivery.pollInterval=2m")), sampleHub()
		slow := &hub.Clusters[0]
		slow.Status.Delivery.PollInterval.Duration, slow.Status.Delivery.LongPoll = 15*time.Minute, longPoll
		edit.TrimCluster(slow)
		if effects := edit.Effects(hub); len(effects) != 1 || !strings.HasSuffix(effects[0].Message, want) {
			t.Errorf("with the long poll %q: got %v, want %q", longPoll, effects, want)
		}
	}
}

func TestWithoutTheClustersNothingIsClaimedAboutThem(t *testing.T) {
	edit := impact.NewEdit(configured(t), configured(t, "cache.namespaces=[stores]", "plugins.info.enabled=true", "webhook.enabled=false"))
	if effects := edit.Effects(impact.Hub{}); len(effects) != 1 || effects[0].Field != "webhook.enabled" {
		t.Errorf("got %v", effects)
	}
}

func TestACauseThatDiffersForEachClusterIsNotRepeatedForEach(t *testing.T) {
	hub := impact.Hub{ClustersKnown: true}
	for i := range 100 {
		hub.Clusters = append(hub.Clusters, *build.Cluster("stores", fmt.Sprint("store-", i), fmt.Sprint("port=none-", i)))
	}
	after := configured(t, `controllers.cluster.fluentBit.outputs=[{name: forward, properties: {port: "${cluster.values.port}"}}]`)
	effects, held := impact.NewEdit(configured(t), after).Effects(hub), 0
	for _, effect := range effects {
		if effect.Kind == impact.Held {
			held += len(effect.Clusters)
		}
	}
	if len(effects) > 6 || held != 100 {
		t.Errorf("%d clusters are held in %d effects: %v", held, len(effects), effects)
	}
}

func BenchmarkANewFluentBitOutputFor5000Clusters(b *testing.B) {
	hub := impact.Hub{ClustersKnown: true}
	for i := range 5000 {
		hub.Clusters = append(hub.Clusters, *build.Cluster("stores", fmt.Sprint("store-", i), "site=1"))
	}
	after := configured(b, `controllers.cluster.fluentBit.outputs=[{name: loki, properties: {host: logs, labels: "site=${cluster.values.site}"}}]`)
	edit := impact.NewEdit(configured(b), after)
	for b.Loop() {
		edit.Effects(hub)
	}
}
