package delivery

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// retries are soon enough after an outage, and spread enough during one.
func retries() workqueue.TypedRateLimiter[reconcile.Request] {
	return scattered{workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 5*time.Second)}
}

// scattered makes each wait up to four times as long, at random. A fleet fails all at once,
// and would come back all at once: a registry's rate limit would let in one burst a round.
type scattered struct {
	workqueue.TypedRateLimiter[reconcile.Request]
}

func (s scattered) When(request reconcile.Request) time.Duration {
	return wait.Jitter(s.TypedRateLimiter.When(request), 3)
}
