package dashboard

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// outageKind says why the page may be behind the hub.
type outageKind string

const (
	hubAway    outageKind = "Away"
	loggedOut  outageKind = "LoggedOut"
	catchingUp outageKind = "CatchingUp"
)

// outage is zero while the page is up to date.
type outage struct {
	Kind  outageKind `json:"kind"`
	Error string     `json:"error,omitempty"`
}

// probe pings the hub once.
func probe(ctx context.Context, ping func(context.Context) error) outage {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var dialled atomic.Bool
	err := ping(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) { dialled.Store(true) }}))
	switch {
	case err == nil, apierrors.IsForbidden(err):
		return outage{}
	// A credential plugin's failure has no type, and is the one that comes before a connection is asked for.
	case apierrors.IsUnauthorized(err), !dialled.Load() && ctx.Err() == nil:
		return outage{loggedOut, err.Error()}
	}
	return outage{hubAway, err.Error()}
}

// checkHub notices a hub that is away, because a watch would only be quiet. When the hub is back it renews every watch,
// which might otherwise wait for a minute before it tries again.
func (s *server) checkHub(ctx context.Context) {
	now, before := probe(ctx, s.Ping), *s.lastProbe.Load()
	if now == before {
		return
	}
	if now == (outage{}) {
		s.mu.Lock()
		for _, w := range s.watches {
			w.renew()
		}
		s.mu.Unlock()
	}
	s.lastProbe.Store(&now)
	s.changes.Add(1)
}

func (s *server) outage() outage {
	if last := *s.lastProbe.Load(); last != (outage{}) {
		return last
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watches {
		if w.behind() {
			return outage{Kind: catchingUp}
		}
	}
	return outage{}
}
