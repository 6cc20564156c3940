package delivery

import (
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestAFleetThatFailsTogetherComesBackApart(t *testing.T) {
	const clusters, failures = 5000, 10
	limiter, bySecond := newRetryLimiter(), map[time.Duration]int{}
	for i := range clusters {
		var request reconcile.Request
		request.Name = fmt.Sprint("store-", i)
		for range failures {
			limiter.When(request)
		}
		bySecond[limiter.When(request).Truncate(time.Second)]++
	}
	for second, count := range bySecond {
		if second < 5*time.Second || second >= 20*time.Second || count > clusters/10 {
			t.Errorf("%d clusters come back after %s", count, second)
		}
	}
}
