package manager

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"

	"github.com/go-logr/logr"
)

// onlyMetricsForOtherHosts guards a metrics listener that authenticates nobody. It keeps the configuration and the profiles for the pod itself.
func onlyMetricsForOtherHosts(_ logr.Logger, next http.Handler) (http.Handler, error) {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// A service mesh forwards other hosts' requests from a loopback address, but to the pod's own.
		local, _ := request.Context().Value(http.LocalAddrContextKey).(net.Addr)
		if request.URL.Path != "/metrics" && (!isLoopback(request.RemoteAddr) || !isLoopback(fmt.Sprint(local))) {
			http.Error(w, "while metrics.secure is false, only /metrics is served to other hosts: set it to true, or use `kubectl port-forward`",
				http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, request)
	}), nil
}

func isLoopback(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err == nil && parsed.Addr().IsLoopback()
}
