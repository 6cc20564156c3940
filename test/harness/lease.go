package harness

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// leaseRetryPeriod makes leader election faster.
const leaseRetryPeriod = time.Second

// With the default Lease, a leader exits if the machine stalls for ten seconds. In a test it has a minute.
const (
	patientRenewDeadline = time.Minute
	patientLeaseDuration = 90 * time.Second
)

// Kill sends SIGKILL, and spares a test's next leader the wait for the Lease.
func (m *Manager) Kill() {
	m.Process.Kill()
	if m.Config.LeaderElection.LeaseDuration.Duration == patientLeaseDuration {
		m.ExpireLease(m.owner)
	}
}

// ExpireLease cuts the Lease down to a second, if this manager holds it. Its process must have ended.
func (m *Manager) ExpireLease(t T) {
	t.Helper()
	lease := m.Lease()
	Must(t, client.IgnoreNotFound(m.Hub.Get(context.Background(), client.ObjectKeyFromObject(lease), lease)))
	if strings.HasPrefix(ptr.Deref(lease.Spec.HolderIdentity, ""), m.Name+"_") {
		m.Hub.MergePatch(t, lease, `{"spec":{"leaseDurationSeconds":1}}`)
	}
}

// AgeLease makes the Lease look as if it was last renewed that long ago.
func (m *Manager) AgeLease(t T, age time.Duration) {
	t.Helper()
	m.Hub.MergePatch(t, m.Lease(), fmt.Sprintf(`{"spec":{"renewTime":%q}}`, time.Now().Add(-age).UTC().Format(metav1.RFC3339Micro)))
}

// Lease returns an object that names the manager's Lease.
func (m *Manager) Lease() *coordinationv1.Lease {
	election := m.Config.LeaderElection
	meta := metav1.ObjectMeta{Namespace: cmp.Or(election.ResourceNamespace, m.Namespace), Name: election.ResourceName}
	return &coordinationv1.Lease{ObjectMeta: meta}
}

// AwaitingASlowSuccessor is an edit for a leader that a test stops. It waits three retry periods for a standby to be elected.
func AwaitingASlowSuccessor(c *Config) { c.LeaderElection.RetryPeriod.Duration = 15 * time.Second }
