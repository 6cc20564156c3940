package harness

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Patience is the timeout of every wait. It is generous, because no test asserts on speed.
const Patience = 2 * time.Minute

// Eventually waits until check returns nil, and fails with its last error if it never does.
func Eventually(t T, check func() error) {
	t.Helper()
	EventuallyWithin(t, Patience, check)
}

// EventuallyWithin is like Eventually, with another timeout.
func EventuallyWithin(t T, timeout time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 400*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still failing after %s: %v", timeout, err)
		}
		time.Sleep(pause)
	}
}

// Consistently fails if check returns an error at any time during the given duration.
func Consistently(t T, duration time.Duration, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(duration); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		Must(t, check())
	}
}

// AwaitRest waits until look has returned the same for the given duration.
// It counts its looks rather than the time, so that a stall of the machine does not pass for rest.
func AwaitRest[State comparable](t T, duration time.Duration, look func() State) {
	t.Helper()
	const pause = 200 * time.Millisecond
	deadline := time.Now().Add(Patience)
	for last, rested := look(), time.Duration(0); rested < duration; rested += pause {
		time.Sleep(pause)
		if now := look(); now != last {
			if time.Now().After(deadline) {
				t.Fatalf("still changing after %s: from %+v to %+v", Patience, last, now)
			}
			last, rested = now, -pause
		}
	}
}

// WaitCondition reads a Cluster or SyncedObject into obj until its condition is
// about its current generation, has that status and reason, and its message has
// each of the given parts. An empty reason matches any reason.
func (s *APIServer) WaitCondition(t T, obj client.Object, conditionType string, status metav1.ConditionStatus, reason string, parts ...string) {
	t.Helper()
	Eventually(t, func() error {
		key := client.ObjectKeyFromObject(obj)
		var conditions *[]metav1.Condition
		switch typed := obj.(type) {
		case *fleetv1.Cluster:
			*typed = fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
			conditions = &typed.Status.Conditions
		case *fleetv1.SyncedObject:
			*typed = fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
			conditions = &typed.Status.Conditions
		}
		if err := s.Get(context.Background(), key, obj); err != nil {
			return err
		}
		got := meta.FindStatusCondition(*conditions, conditionType)
		ok := got != nil && got.ObservedGeneration == obj.GetGeneration() && got.Status == status && (reason == "" || got.Reason == reason)
		for _, part := range parts {
			ok = ok && strings.Contains(got.Message, part)
		}
		if !ok {
			return fmt.Errorf("%s at generation %d: want %s=%s %s %q, got %+v", key, obj.GetGeneration(), conditionType, status, reason, parts, got)
		}
		return nil
	})
}
