package config_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func verbosity(level int) string { return fmt.Sprintf("%slogging: {verbosity: %d}\n", header, level) }

// record gives a hub with no manager a history of these texts, and puts the last in its ConfigMap.
func (m manager) record(t *testing.T, texts ...string) {
	t.Helper()
	recorded := history.History{}
	for _, text := range texts {
		recorded.Put(history.Revision{Release: "v0.0.1", Text: text, File: configstatus.Digest([]byte(text))})
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: history.ConfigMap}, Data: recorded}
	harness.Must(t, client.IgnoreNotFound(m.Hub.Delete(t.Context(), configMap)))
	m.Hub.MustCreate(t, configMap)
	m.writeConfigMap(t, texts[len(texts)-1])
}

func TestEachRollbackGoesFurtherBack(t *testing.T) {
	t.Parallel()
	m := start(t)
	mount(t, m)
	m.RegisterWebhooks(t)
	texts := []string{m.text(t)}
	for _, level := range []string{"1", "2", "3"} {
		m.tenderctl(t, "config", "set", "logging.verbosity="+level).OK(t)
		texts = append(texts, m.text(t))
	}
	for i := 2; i >= 0; i-- {
		harness.Eventually(t, func() error { return contains(fmt.Sprint(m.tryConfigMap(t, badText, client.DryRunAll)), "denied") })
		harness.Must(t, contains(fmt.Sprint(m.tryConfigMap(t, badText)), "denied"))
		wantExit(t, m.tenderctl(t, "config", "rollback"), 0, fmt.Sprintf("Going back to revision %d,", i+1))
		if m.text(t) != texts[i] {
			t.Fatalf("the text is not that of revision %d:\n%s", i+1, m.text(t))
		}
	}
	wantExit(t, m.tenderctl(t, "config", "rollback"), 1, "no earlier configuration")
}

func TestRollbackWithATenderctlThatLacksAPlugin(t *testing.T) {
	t.Parallel()
	m := prepare(t)
	const section = "plugins:\n  inventory: {enabled: true, config: {department: logistics}} # Ours.\n"
	m.record(t, verbosity(0), verbosity(1)+section, verbosity(2)+section)
	wantExit(t, m.tenderctl(t, "config", "rollback"), 0, "revision 2,")
	for _, args := range [][]string{{"config", "rollback"}, {"config", "rollback", "1"}} {
		wantExit(t, m.tenderctl(t, args...), 1, "would drop the section of the plugin inventory")
	}
	if got := m.text(t); got != verbosity(1)+section {
		t.Errorf("the text is:\n%s", got)
	}

	t.Log("A mistyped plugin that never came into force is taken back like any other mistake.")
	m.record(t, verbosity(0))
	m.writeConfigMap(t, verbosity(0)+"plugins: {cluster-inof: {}}\n")
	wantExit(t, m.tenderctl(t, "config", "rollback"), 0, "revision 1,")
}

// overtaken runs tenderctl through a proxy, which stores another text just before the command's first write.
func (m manager) overtaken(t *testing.T, text string, args ...string) harness.Output {
	t.Helper()
	transport, err := rest.TransportFor(m.Hub.Config)
	harness.Must(t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: m.Hub.Address})
	forward.Transport = transport
	var once sync.Once
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodGet {
			once.Do(func() {
				if err := m.tryConfigMap(t, text); err != nil {
					t.Error(err)
				}
			})
		}
		forward.ServeHTTP(w, request)
	}))
	defer proxy.Close()
	return m.tenderctl(t, append(args, "--server", proxy.URL)...)
}

func TestNoCommandOverwritesAnEditThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	m := prepare(t)
	theirs := verbosity(7)
	file := harness.WriteFile(t, t.TempDir(), "config.yaml", []byte(verbosity(3)))
	for _, args := range [][]string{{"apply", "-f", file}, {"rollback"}, {"rollback", "1"}, {"accept"}, {"set", "clientConnection.qps=9", "--accept"}} {
		m.record(t, verbosity(0), verbosity(1))
		wantExit(t, m.overtaken(t, theirs, append([]string{"config"}, args...)...), 1, "someone else has just edited")
		if got := m.configMap(t, manifests.ConfigMap); got.Data[manifests.ConfigKey] != theirs || got.Annotations[configstatus.AcceptedAnnotation] != "" {
			t.Errorf("%v left %v and %v", args, got.Data, got.Annotations)
		}
	}
	for _, args := range [][]string{{"config", "set", "clientConnection.qps=9"}, {"log-level", "2"}} {
		m.writeConfigMap(t, verbosity(1))
		m.overtaken(t, theirs, args...).OK(t)
		if !strings.Contains(m.text(t), "verbosity: 7") {
			t.Errorf("%v left:\n%s", args, m.text(t))
		}
	}
}

func TestARepeatedFlagDropsNoValue(t *testing.T) {
	t.Parallel()
	m := prepare(t)
	wantExit(t, m.tenderctl(t, "log-level", "2", "--cluster", "stores/a", "--cluster", "stores/b"), 0, "Cluster stores/a until", "Cluster stores/b until")
	wantExit(t, m.tenderctl(t, "log-level", "3", "--controller", "delivery", "--controller", "cluster"), 0, "the delivery controller", "the cluster controller")
	wantExit(t, m.tenderctl(t, "log-level", "0", "--controller", "delivery", "--controller", "cluster"), 0)
	wantExit(t, m.tenderctl(t, "log-level", "0", "--cluster", "stores/a", "--cluster", "stores/b"), 0, "No level is raised")
	for _, args := range [][]string{
		{"config", "apply", "-f", "a.yaml", "-f", "b.yaml"}, {"sync", "pos", "--cluster", "a", "--cluster", "b"}, {"status", "-l", "a=1", "-l", "b=2"},
	} {
		wantExit(t, m.tenderctl(t, args...), 1, "takes one value")
	}
}
