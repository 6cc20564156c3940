package manager

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// A new leader needs some seconds to take the lease, load a large fleet and build its indexes. A refused poll makes Flux back off, so a
// leader that is asked to stop releases the lease, and then goes on answering polls from what it has until its successor is serving.
const (
	// maxHandover bounds that time. After it, the pod fails its readiness probe and gets no more traffic anyway.
	maxHandover = 15 * time.Second
	// serviceDelay is how long the Service gets to follow the leader's label.
	serviceDelay = time.Second
)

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
