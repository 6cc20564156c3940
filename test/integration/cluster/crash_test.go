package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/api/meta"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// fuse simulates a crash after a write. It lets one write through, withholds the response, and refuses later writes until it is replaced.
type fuse struct {
	mu    sync.Mutex
	blown bool
}

// pass runs a write unless the fuse has blown. A write that returns true blows the fuse.
func (f *fuse) pass(write func() bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blown = f.blown || write()
}

func (f *fuse) replace() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blown = false
}

func (f *fuse) isBlown() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.blown
}

func (f *fuse) guard(namespace string) func(http.Handler) http.Handler {
	return func(forward http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// A status or an Event is derived from the other objects, so writing one does not blow the fuse.
			if r.Method == http.MethodGet || !strings.Contains(r.URL.Path, "/"+namespace+"/") || strings.Contains(r.URL.Path, "/events") ||
				strings.HasSuffix(r.URL.Path, "/status") && !f.isBlown() {
				forward.ServeHTTP(w, r)
				return
			}
			f.pass(func() bool {
				response := httptest.NewRecorder()
				forward.ServeHTTP(response, r)
				return response.Code < http.StatusBadRequest
			})
			http.Error(w, "the manager is about to be killed", http.StatusServiceUnavailable)
		})
	}
}

func TestTheManagerMayBeKilledAfterEveryWrite(t *testing.T) {
	t.Parallel()
	installConfigConnectorCRDs(t)
	f := stoppedFleet(t, withPlugins, withoutDelivery, func(c *harness.Config) { c.LeaderElection.LeaderElect = false })
	var fuse fuse
	f.manager.Intercept(t, fuse.guard(f.namespace))
	cluster := f.register("crashing", onGKE, deleting, selectedBy(agentMonitoring))
	a, stored := f.accountOf(cluster), f.storedAt(cluster, "acme-cloud")
	google().edit(stored, func(secret *googleSecret) {
		secret.write = func(change func()) error {
			fuse.pass(func() bool { change(); return true })
			return status.Error(codes.Unavailable, "the manager is about to be killed")
		}
	})

	starts := 1
	f.manager.Launch(t)
	crashUntil := func(done func() bool) {
		t.Helper()
		for finished := false; !finished; {
			harness.Eventually(t, func() error {
				if finished = done(); finished || fuse.isBlown() {
					return nil
				}
				return errors.New("the manager neither writes nor finishes")
			})
			if !finished {
				f.manager.Kill()
				fuse.replace()
				if starts++; starts > 30 {
					t.Fatalf("the manager keeps writing: %v", countWrites(f.writes()))
				}
				f.manager.Launch(t)
			}
		}
	}
	crashUntil(func() bool { return f.get(a.key) == nil })
	f.provisionGKE(cluster)
	f.provisionAccount(a)
	file, _ := f.issueKey(a)
	crashUntil(func() bool {
		return f.get(cluster) == nil && meta.IsStatusConditionTrue(cluster.Status.Conditions, fleetv1.ReadyCondition)
	})

	equal(t, "the versions", fmt.Sprint(google().edit(stored).versions), "["+file+"]")
	writes := countWrites(f.writes())
	for _, resource := range []string{"containerclusters", "containernodepools", "iamserviceaccounts", "iamserviceaccountkeys", "syncedobjects"} {
		equal(t, "the number of "+resource+" created", writes["create "+resource], 1)
	}
	equal(t, "the number of Secrets created, for the kubeconfig and the key", writes["create secrets"], 2)
	equal(t, "the finalizers", fmt.Sprint(cluster.Finalizers), fmt.Sprint([]string{fleetv1.PluginFinalizer(agentMonitoring), fleetv1.InfrastructureFinalizer}))
	t.Logf("the manager was killed %d times", starts-1)
}
