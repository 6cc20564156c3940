package harness

import (
	"net/http"
	"strings"
	"sync"
)

// RestartWithLag restarts the manager. While lag runs its function, the manager's watch of that resource delivers nothing.
func (m *Manager) RestartWithLag(t T, resource string) (lag func(meanwhile func())) {
	t.Helper()
	m.Stop()
	var delay sync.RWMutex
	m.Intercept(t, func(forward http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.HasSuffix(request.URL.Path, "/"+resource) && request.URL.Query().Has("watch") {
				w = DelayedResponse{w, &delay}
			}
			forward.ServeHTTP(w, request)
		})
	})
	m.Start(t)
	m.AwaitControllers(t)
	return func(meanwhile func()) {
		delay.Lock()
		defer delay.Unlock()
		meanwhile()
	}
}

// DelayedResponse holds back a body, such as the events of a watch, for as long as its lock is held.
type DelayedResponse struct {
	http.ResponseWriter
	Delay *sync.RWMutex
}

func (w DelayedResponse) Write(event []byte) (int, error) {
	w.Delay.RLock()
	defer w.Delay.RUnlock()
	return w.ResponseWriter.Write(event)
}

func (w DelayedResponse) Unwrap() http.ResponseWriter { return w.ResponseWriter }
