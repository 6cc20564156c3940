package delivery

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// newRetryLimiter returns a backoff that is short enough to recover soon after an outage, and spreads the retries during one.
func newRetryLimiter() workqueue.TypedRateLimiter[reconcile.Request] {
	return jitteredLimiter{workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 5*time.Second)}
}

// jitteredLimiter makes each wait up to four times as long, at random. All clusters fail together, and without jitter they would
// retry together, so that a registry's rate limit would admit only one burst in each round.
type jitteredLimiter struct {
	workqueue.TypedRateLimiter[reconcile.Request]
}

func (s jitteredLimiter) When(request reconcile.Request) time.Duration {
	return wait.Jitter(s.TypedRateLimiter.When(request), 3)
}
