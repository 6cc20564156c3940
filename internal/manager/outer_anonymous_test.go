package manager

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/go-logr/logr"

	"github.com/tenderfleet/tender/internal/config"
)

func TestAnAnonymousCallerFromAnotherHostGetsOnlyMetrics(t *testing.T) {
	for _, text := range []string{
		"apiVersion: config.tenderfleet.io/v1alpha1\nkind: ControllerManagerConfig\nmetrics: {bindAddress: ':8080'}\n",
		string(textOf("metrics: {secure: false}\n")),
	} {
		loaded, err := config.Loader{}.Load([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		options, err := new(process).metricsOptions(loaded.Config)
		if err != nil || options.FilterProvider == nil {
			t.Fatalf("the listener has no filter: %v", err)
		}
		filter, _ := options.FilterProvider(nil, nil)
		handler, _ := filter(logr.Discard(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		for _, test := range []struct {
			from, to, path string
			want           int
		}{
			{"192.0.2.1", "192.0.2.2", "/metrics", http.StatusOK},
			{"192.0.2.1", "192.0.2.2", "/configz", http.StatusForbidden},
			{"192.0.2.1", "192.0.2.2", "/debug/pprof/heap", http.StatusForbidden},
			{"127.0.0.6", "192.0.2.2", "/configz", http.StatusForbidden},
			{"127.0.0.1", "127.0.0.1", "/configz", http.StatusOK},
			{"[::1]", "[::1]", "/debug/pprof/heap", http.StatusOK},
		} {
			local := net.TCPAddrFromAddrPort(netip.MustParseAddrPort(test.to + ":8080"))
			request := httptest.NewRequestWithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, local), http.MethodGet, test.path, nil)
			request.RemoteAddr = test.from + ":40000"
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, request)
			if response.Code != test.want {
				t.Errorf("%+v: got %d", test, response.Code)
			}
		}
	}
}
