package manager

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

func TestTheLimiterKeepsToItsRateAndBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := configv1.ClientConnection{QPS: 2, Burst: 4}
		l, began := newLimiter(settings), time.Now()
		for range 10 {
			l.Accept()
			l.set(settings) // As any reload does, which must not refill the burst.
		}
		if took := time.Since(began); took != 3*time.Second {
			t.Errorf("10 requests took %s, want 3s", took)
		}
	})
}

func TestARaisedRateFreesThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLimiter(configv1.ClientConnection{QPS: 1, Burst: 1}), time.Now()
		var requests sync.WaitGroup
		for range 50 {
			requests.Go(l.Accept)
		}
		synctest.Wait()
		l.set(configv1.ClientConnection{QPS: 200, Burst: 400})
		requests.Wait()
		if took := time.Since(began); took != 0 {
			t.Errorf("they waited %s", took)
		}
	})
}
