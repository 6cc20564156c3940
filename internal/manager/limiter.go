package manager

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// limiter is a rate limiter for client-go whose rate can change while it is in use, which client-go's own does not allow.
type limiter struct{ current atomic.Pointer[bucket] }

type bucket struct {
	*rate.Limiter
	settings configv1.ClientConnection
	// replaced is closed to wake the waiting requests, so that a higher rate applies to them too.
	replaced chan struct{}
}

func newLimiter(settings configv1.ClientConnection) *limiter {
	l := &limiter{}
	l.set(settings)
	return l
}

func (l *limiter) set(settings configv1.ClientConnection) {
	if old := l.current.Load(); old != nil && old.settings == settings {
		return
	}
	next := &bucket{rate.NewLimiter(rate.Limit(settings.QPS), int(settings.Burst)), settings, make(chan struct{})}
	if old := l.current.Swap(next); old != nil {
		close(old.replaced)
	}
}

func (l *limiter) Wait(ctx context.Context) error {
	for {
		b := l.current.Load()
		turn := b.Reserve()
		delay := turn.Delay()
		if delay == 0 {
			return nil
		}
		select {
		case <-time.After(delay):
			return nil
		case <-ctx.Done():
			turn.Cancel()
			return ctx.Err()
		case <-b.replaced:
		}
	}
}

func (l *limiter) Accept() { _ = l.Wait(context.Background()) }

func (l *limiter) TryAccept() bool { return l.current.Load().Allow() }

func (l *limiter) QPS() float32 { return l.current.Load().settings.QPS }

func (*limiter) Stop() {}
