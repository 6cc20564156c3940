package flux_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/harness"
)

// The report is of a repair, which Flux sends only once.
func TestAReportThatIsSentDuringAHandoverArrives(t *testing.T) {
	const fluxsDefaultTimeout = 15 * time.Second
	f, front := fleetBehindFront(t, harness.AwaitingASlowSuccessor)
	provider := object(flux.NotificationAPI, "Provider", flux.Namespace, flux.RootName)
	harness.Must(t, client.IgnoreNotFound(f.north.Delete(t.Context(), provider))) // It has the timeout from an earlier test.
	f.north.join(t)
	f.sync(t, "handover", note("handover", "as written"), "--all", "--wait")
	f.north.waitSettled(t, "handover")
	f.north.Kubectl(t, "", "wait", "provider/"+flux.RootName, "-n", flux.Namespace, "--for=jsonpath={.spec.timeout}",
		"--timeout", harness.Patience.String()).OK(t)

	loaded := make(chan struct{})
	f.Intercept(t, func(forward http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.HasSuffix(request.URL.Path, "/syncedobjects") {
				select {
				case <-loaded:
				case <-request.Context().Done():
				}
			}
			forward.ServeHTTP(w, request)
		})
	})
	standby := f.Replica(t)
	harness.Eventually(t, func() error {
		status := f.Hub.Kubectl(t, "", "get", "configmap", "tender-config-status", "-n", f.Namespace, "-o", "yaml").Stdout
		if !strings.Contains(status, standby.Name) {
			return fmt.Errorf("the standby has not announced itself:\n%s", status)
		}
		return nil
	})
	go f.Stop()
	harness.Eventually(t, func() error {
		if leads, _ := standby.Metric("leader_election_master_status"); leads != 1 {
			return errors.New("the standby does not lead")
		}
		return nil
	})

	since := len(front.recorded())
	f.north.MergePatch(t, noteObject("handover"), `{"data": {"text": "by hand"}}`)
	f.north.requestReconcile(t, kustomization(flux.ReleasePrefix+"handover"))
	harness.Eventually(t, func() error {
		for _, c := range front.recorded()[since:] {
			for _, e := range c.exchanges {
				refused := e.status == http.StatusServiceUnavailable && bytes.Contains(e.body, []byte("ConfigMap/default/handover"))
				if refused && time.Since(e.at) > fluxsDefaultTimeout {
					return nil
				}
			}
		}
		return errors.New("the old leader has not been refusing the report for long")
	})
	close(loaded)
	<-f.Done()
	front.routeTo(standby)

	harness.Eventually(t, func() error {
		cluster := f.north.cluster()
		harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
		for _, release := range cluster.Status.Delivery.Releases {
			if release.Name == "handover" && release.LastDrift != nil {
				return nil
			}
		}
		return fmt.Errorf("the repair is not in %+v", cluster.Status.Delivery.Releases)
	})
}
