package delivery_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAnEditThatIsRolledBackIsInvisibleToClusters(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	f.Stop()
	// The controllers cannot start for this namespace, but they get as far as listing its Clusters.
	const unreadable = "kube-public"
	f.Intercept(t, func(forward http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.HasSuffix(request.URL.Path, unreadable+"/syncedobjects") {
				http.Error(w, "forbidden", http.StatusForbidden)
				return
			}
			forward.ServeHTTP(w, request)
		})
	})
	f.Start(t)
	f.AwaitControllers(t)
	m := f.join("store")
	pos := f.sync("pos", build.ConfigMaps("1", "a"))
	m.converge("a=1")
	index, good := m.settle(), f.Config.DeepCopy()

	// Each edit also leaves the cluster's own namespace out.
	for name, edit := range map[string]func(*harness.Config){
		"a registry":   func(c *harness.Config) { c.Delivery.Registry.Repository = "http://" + harness.Address(t) + "/fleet" },
		"delivery off": func(c *harness.Config) { c.Controllers.Delivery.Enabled = false },
		"another address": func(c *harness.Config) {
			c.Delivery.URL, c.Delivery.PollInterval.Duration = "https://localhost", time.Hour
		},
	} {
		logged := len(f.Log())
		f.EditAccepted(t, func(c *harness.Config) {
			*c = *good.DeepCopy()
			c.Cache.Namespaces = []string{unreadable}
		}, edit)
		harness.Eventually(t, func() error {
			_, sinceRollback, _ := strings.Cut(f.Log()[logged:], "The configuration is rejected")
			if err := m.Poll(); err != nil || m.Index != index {
				t.Fatalf("%s: the cluster got the index %s in place of %s, and the error %v", name, m.Index, index, err)
			}
			if !strings.Contains(sinceRollback, "The controllers are up") {
				return errors.New("the edit has not been rolled back")
			}
			return nil
		})
	}
	f.edit(pos, build.ConfigMaps("2", "a"))
	m.converge("a=2")
}
