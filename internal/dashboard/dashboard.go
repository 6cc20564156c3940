// Package dashboard serves the web page of `tenderctl dashboard`. It watches the hub with the user's own rights and sums the fleet up,
// so that a page costs the browser little however many clusters there are. The files in web/ are served as they are.
package dashboard

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/klauspost/compress/gzhttp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

//go:embed web/*.html web/*.css web/*.js web/*.svg
var web embed.FS

// Options configure a dashboard.
type Options struct {
	// Fleet has the namespace that the page starts with. ManagerNamespace is the one that Tender is installed in.
	Fleet            ops.Fleet
	ManagerNamespace string
	// HubName is what the page calls the hub. Ping reads from its storage, and tries only once.
	HubName string
	Ping    func(context.Context) error
	// Announce is called with each address that lets a browser in. Each works once, and the next follows when it has been used.
	Announce func(address string)
}

// Serve runs the dashboard on a loopback listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	s := newServer(ctx, options)
	assets, _ := fs.Sub(web, "web") // The folder is embedded.
	pages := http.NewServeMux()
	pages.Handle("GET /", http.FileServerFS(assets))
	for _, page := range []string{"/releases", "/releases/{name}", "/clusters/{name}", "/configuration"} {
		pages.HandleFunc("GET "+page, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "index.html") })
	}
	pages.Handle("GET /api/fleet", page(s, s.fleetPage))
	pages.Handle("GET /api/releases", page(s, s.releasesPage))
	pages.Handle("GET /api/releases/{name}", page(s, s.releasePage))
	pages.Handle("GET /api/releases/{name}/diff/{number}", page(s, s.revisionDiff))
	pages.Handle("POST /api/releases/{name}/{verb}", page(s, s.steer))
	pages.Handle("POST /api/ramps/{name}/approve", page(s, s.approveRamp))
	pages.Handle("GET /api/clusters/{name}", page(s, s.clusterPage))
	pages.Handle("GET /api/configuration", page(s, s.configurationPage))

	routes := http.NewServeMux()
	routes.Handle("/", gzhttp.GzipHandler(pages))
	routes.HandleFunc("GET /api/changes", s.streamChanges)
	httpServer := &http.Server{
		Handler: newGate(listener.Addr().String(), options.Announce).protect(routes), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = httpServer.Close() })()
	if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// request is a request for one view of a namespace.
type request struct {
	*http.Request
	query url.Values
	fleet *fleetWatch
}

// response is what every route under /api answers.
type response[View any] struct {
	Hub       string `json:"hub"`
	Namespace string `json:"namespace"`
	// Outage says why the view may be behind the hub.
	Outage outage `json:"outage,omitzero"`
	// Freshness is absent until the first check has ended.
	Freshness *freshness.Report `json:"freshness,omitempty"`
	// Notices say what cannot be read, and what to do about that.
	Notices []string `json:"notices,omitempty"`
	// Loading says that the hub has not listed what the view needs yet.
	Loading bool   `json:"loading,omitempty"`
	Error   string `json:"error,omitempty"`
	View    *View  `json:"view,omitempty"`
}

var errLoading = errors.New("still loading")

// userError is a mistake in a request, or something that does not exist.
type userError struct {
	status  int
	message string
}

func (e userError) Error() string { return e.message }

// page returns the handler that answers with what build returns.
func page[View any](s *server, build func(request) (*View, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		answer, status := response[View]{Hub: s.HubName, Namespace: query.Get("namespace"), Outage: s.outage()}, http.StatusOK
		fleet, err := s.fleet(answer.Namespace)
		if err == nil {
			answer.View, err = build(request{r, query, fleet})
			answer.Namespace, answer.Notices = fleet.namespace, fleet.notices()
			answer.Freshness = fleet.freshness.Load()
		}
		if err != nil {
			answer.View = nil
		}
		if mistake, ok := errors.AsType[userError](err); ok {
			answer.Error, status = mistake.message, mistake.status
		} else if answer.Loading = errors.Is(err, errLoading); err != nil && !answer.Loading {
			if answer.Error, status = err.Error(), http.StatusConflict; apierrors.IsForbidden(err) {
				status = http.StatusForbidden
			}
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer) // It fails only if the browser has gone.
	})
}

// streamChanges sends an event, with no data, soon after each change on the hub. The page then asks for its view again.
func (s *server) streamChanges(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	sent := int64(-1)
	for ticks := time.Tick(250 * time.Millisecond); ; {
		if changes := s.changes.Load(); changes != sent {
			sent = changes
			if _, err := w.Write([]byte("retry: 1000\ndata: changed\n\n")); err != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
		}
		select {
		case <-r.Context().Done():
			return
		case <-ticks:
		}
	}
}
