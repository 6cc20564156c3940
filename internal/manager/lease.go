package manager

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// +kubebuilder:rbac:namespace=tender-system,groups=coordination.k8s.io,resources=leases,verbs=get;create;update

const (
	// restoredAtAnnotation on the Lease is the last time that a manager took it after an absence.
	restoredAtAnnotation = fleetv1.Group + "/restored-at"
	// maxAbsence is how long the Lease may go without a renewal. After that, the hub may have been restored from a backup.
	maxAbsence = 5 * time.Minute
	// heartbeatInterval is how often a manager without leader election renews the Lease.
	heartbeatInterval = 10 * time.Second
)

var errTurnedBack = errors.New("the Lease has gone back in time, as after a restore of etcd, so the manager has to start again")

// lease is the client of the manager's Lease. The write that ends an absence also records it, so no crash can lose that.
// Only restoredAt is safe for concurrent use.
type lease struct {
	coordination.LeaseInterface
	meta metav1.ObjectMeta
	log  logr.Logger
	// seen is the renewal that the Lease was last known to have, or zero if it is missing. written is this process's last.
	seen, written time.Time
	restored      atomic.Pointer[time.Time]
	// renewed is closed after this process's first write.
	renewed chan struct{}
}

// newLease returns a client that has no rate limit.
func newLease(env *environment, election configv1.LeaderElection, log logr.Logger) (*lease, error) {
	// If one renewal hangs, there must be time for another before the deadline.
	clientset, err := env.clientset(max(election.RenewDeadline.Duration/2, time.Second))
	if err != nil {
		return nil, err
	}
	meta := metav1.ObjectMeta{Namespace: env.namespace, Name: election.ResourceName}
	if election.LeaderElect {
		meta.Namespace = cmp.Or(election.ResourceNamespace, env.namespace)
	}
	leases := clientset.CoordinationV1().Leases(meta.Namespace)
	return &lease{LeaseInterface: leases, meta: meta, log: log, renewed: make(chan struct{})}, nil
}

// lock returns the lock for leader election. It names the replica that holds it, and records no Events.
func (l *lease) lock(replica string) resourcelock.Interface {
	config := resourcelock.ResourceLockConfig{Identity: replica + "_" + string(uuid.NewUUID())}
	return &resourcelock.LeaseLock{LeaseMeta: l.meta, Client: l, LockConfig: config}
}

// restoredAt returns the last time that the hub started after an absence. It is zero if it never has, or until renewed is closed.
func (l *lease) restoredAt() time.Time { return ptr.Deref(l.restored.Load(), time.Time{}) }

func (l *lease) Leases(string) coordination.LeaseInterface { return l }

func (l *lease) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	stored, err := l.LeaseInterface.Get(ctx, name, options)
	if err == nil {
		l.seen = renewalOf(stored)
	} else if apierrors.IsNotFound(err) {
		l.seen = time.Time{}
	}
	return stored, err
}

func (l *lease) Create(ctx context.Context, next *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return l.write(next, func(next *coordinationv1.Lease) (*coordinationv1.Lease, error) {
		return l.LeaseInterface.Create(ctx, next, options)
	})
}

func (l *lease) Update(ctx context.Context, next *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return l.write(next, func(next *coordinationv1.Lease) (*coordinationv1.Lease, error) {
		return l.LeaseInterface.Update(ctx, next, options)
	})
}

// write sends a renewal with the time of the last absence. The API server refuses it unless it replaces the one that was seen.
func (l *lease) write(
	next *coordinationv1.Lease, send func(*coordinationv1.Lease) (*coordinationv1.Lease, error),
) (*coordinationv1.Lease, error) {
	first, absent := l.written.IsZero(), time.Since(l.seen) > maxAbsence
	restoredAt, _ := time.Parse(time.RFC3339, next.Annotations[restoredAtAnnotation]) // It is zero if there is none.
	switch {
	case absent && first:
		restoredAt = time.Now().Truncate(time.Second)
	case absent && !l.seen.IsZero() && l.seen.Before(l.written):
		// This process would take the restore for edits. It leaves the evidence to the next.
		return next, errTurnedBack
	case l.restoredAt().After(restoredAt):
		restoredAt = l.restoredAt() // Someone has deleted the Lease, or its annotation.
	}
	if next = next.DeepCopy(); !restoredAt.IsZero() {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, restoredAtAnnotation, restoredAt.UTC().Format(time.RFC3339))
	}
	stored, err := send(next)
	if err != nil {
		return stored, err
	}
	if absent && first && !l.seen.IsZero() {
		l.log.Info("The hub may have been restored, so clusters keep what they have until they report", "lastRenewal", l.seen)
	}
	l.seen, l.written = renewalOf(stored), renewalOf(stored)
	l.restored.Store(&restoredAt)
	if first {
		close(l.renewed)
	}
	return stored, nil
}

func renewalOf(stored *coordinationv1.Lease) time.Time {
	return ptr.Deref(stored.Spec.RenewTime, metav1.MicroTime{}).Time
}

// heartbeat renews the Lease without holding it, until ctx ends. It is for a manager without leader election.
func (l *lease) heartbeat(ctx context.Context) error {
	for {
		wait := heartbeatInterval
		switch err := l.renew(ctx); {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, errTurnedBack):
			return err
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err): // Another replica has just renewed it.
			wait = time.Second
		default:
			l.log.Error(err, "Cannot renew the Lease, by which the hub notices a restore", "lease", l.meta.Name)
			wait = time.Second
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

func (l *lease) renew(ctx context.Context) error {
	spec := coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}
	stored, err := l.Get(ctx, l.meta.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = l.Create(ctx, &coordinationv1.Lease{ObjectMeta: l.meta, Spec: spec}, metav1.CreateOptions{})
	} else if err == nil {
		stored.Spec.RenewTime = spec.RenewTime
		_, err = l.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err
}
