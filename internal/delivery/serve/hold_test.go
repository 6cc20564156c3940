package serve

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestClustersAreWokenOnlyAsFastAsTheServerAnswersThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var woken, room atomic.Int32
		e := NewEndpoint(nil, nil, nil)
		e.Busy = func() bool { return woken.Load() >= room.Load() }
		wakeBy := func(deadline time.Duration) {
			e.awaitTurn(time.Now().Add(deadline))
			woken.Add(1)
		}
		wantAfter := func(pause time.Duration, want int32) {
			t.Helper()
			time.Sleep(pause)
			if synctest.Wait(); woken.Load() != want {
				t.Fatalf("%d clusters are woken, want %d", woken.Load(), want)
			}
		}
		room.Store(30)
		for range 100 {
			go wakeBy(time.Hour)
		}
		wantAfter(time.Second, 30)

		t.Log("No hold outlasts its time, nor the manager.")
		go wakeBy(time.Minute)
		wantAfter(time.Minute, 31)
		e.stop()
		wantAfter(0, 101)
	})
}
