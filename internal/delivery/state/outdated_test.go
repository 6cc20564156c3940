package state_test

import (
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestAPollWaitsOnlyForAnIndexThatIsAboutToChange(t *testing.T) {
	const planning = 20 * time.Millisecond
	for name, c := range map[string]struct {
		namespace string
		age       time.Duration
		planned   bool
		wantIndex string
		wantWait  time.Duration
	}{
		"an edit of its namespace":     {namespace: store.Namespace, planned: true, wantIndex: "new", wantWait: planning},
		"an edit that is not planned":  {namespace: store.Namespace, wantIndex: "old", wantWait: 250 * time.Millisecond},
		"an edit of another namespace": {namespace: "other", planned: true, wantIndex: "old"},
		"an edit of an hour ago":       {namespace: store.Namespace, age: time.Hour, planned: true, wantIndex: "old"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHub(t)
				h.offer("old", "a=1")
				h.now = h.now.Add(time.Second)
				h.Outdate(c.namespace)
				h.now = h.now.Add(c.age)
				h.Awaited.Subscribe(t.Context(), func(cluster types.NamespacedName) {
					if c.planned && cluster == store {
						time.AfterFunc(planning, func() { h.offer("new", "a=2") })
					}
				})

				start := time.Now()
				h.AwaitCurrentIndex(store)
				if index, waited := h.record().Index, time.Since(start); index != c.wantIndex || (waited-c.wantWait).Abs() > time.Millisecond {
					t.Errorf("the poll got the %s index after %s, want the %s one after %s", index, waited, c.wantIndex, c.wantWait)
				}
			})
		})
	}
}
