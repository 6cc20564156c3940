package manager

import (
	"context"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// A new leader needs some seconds to take the lease, load a large fleet and build its indexes. A refused poll makes Flux back off, so a
// leader that is asked to stop releases the lease, and then goes on answering polls from what it has until its successor is serving.
const (
	// maxFlush bounds the time before that, in which the leader writes the reports that it has accepted.
	maxFlush = 20 * time.Second
	// maxHandover bounds the wait for the successor. Together they fit in the pod's termination grace period.
	maxHandover = 50 * time.Second
	// serviceDelay is how long the Service gets to follow the leader's label.
	serviceDelay = time.Second
)

// stopReports refuses further reports, and returns once the accepted ones are in the statuses, where the next leader
// finds them. The controllers must still be running.
func (h *deliveryHost) stopReports(ctx context.Context) {
	h.receiver.Close()
	ctx, cancel := context.WithTimeout(ctx, maxFlush)
	defer cancel()
	if err := h.flusher.Flush(ctx); err != nil {
		h.log.Error(err, "Stopping before every report is written")
	}
}

// answerProbes keeps the pod ready after the outer manager has closed its health listener, so that the Service goes on sending it polls.
func answerProbes(address string) (stop func() error) {
	server := &http.Server{Addr: address, Handler: healthz.CheckHandler{Checker: healthz.Ping}, ReadHeaderTimeout: time.Second}
	if address != configv1.ListenerOff {
		go func() { _ = server.ListenAndServe() }() // If it fails, the handover is cut short by the readiness probe.
	}
	return server.Close
}

// awaitSuccessor returns once another replica is serving, or none is going to. leaseRetry is how often a standby tries to take the lease.
func (e *environment) awaitSuccessor(ctx context.Context, leaseRetry time.Duration) {
	// client-go makes each wait between two tries up to 2.2 times as long.
	electedBy := time.Now().Add(3 * leaseRetry)
	served := false
	_ = wait.PollUntilContextTimeout(context.WithoutCancel(ctx), 100*time.Millisecond, maxHandover, true, func(ctx context.Context) (bool, error) {
		status, err := e.direct.CoreV1().ConfigMaps(e.namespace).Get(ctx, configstatus.ConfigMap, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		others := slices.DeleteFunc(configstatus.Of(status).Replicas(), func(r configstatus.Replica) bool { return r.Name == e.replicaName() })
		served = slices.ContainsFunc(others, func(r configstatus.Replica) bool { return r.Serving })
		elected := slices.ContainsFunc(others, func(r configstatus.Replica) bool { return r.Leader })
		return served || len(others) == 0 || !elected && time.Now().After(electedBy), nil
	})
	if served && e.pod != nil {
		time.Sleep(serviceDelay)
	}
}
