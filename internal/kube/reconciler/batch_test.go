package reconciler_test

import (
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

func TestABatchEnqueuesEachObjectOnceAndThenStartsAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
		defer queue.ShutDown()
		second := func() time.Duration { return time.Second }
		batch := &reconciler.Batch{Queue: queue, Gather: second, Delay: second}
		wantAfter := func(wait time.Duration, want int) {
			t.Helper()
			time.Sleep(wait)
			if synctest.Wait(); queue.Len() != want {
				t.Fatalf("the queue has %d objects, want %d", queue.Len(), want)
			}
		}
		batch.Add(types.NamespacedName{Name: "a"}, types.NamespacedName{Name: "b"})
		wantAfter(time.Second/2, 0)
		batch.Add(types.NamespacedName{Name: "a"}, types.NamespacedName{Name: "c"})
		wantAfter(time.Second, 0)
		batch.Add(types.NamespacedName{Name: "late"})
		wantAfter(time.Second, 3)
		wantAfter(time.Second, 4)
	})
}
