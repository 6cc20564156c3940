package manager

import (
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/probation"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/internal/kube/scheme"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// newJudge returns a judge whose requests never wait behind those of the controllers.
func newJudge(hub *rest.Config, namespace string, loader config.Loader) (*probation.Judge, error) {
	// With a dialer of its own, a client has its own connection. On the controllers' one, a watch falls seconds behind while they write.
	hub = rest.CopyConfig(hub)
	hub.Dial = (&net.Dialer{Timeout: requestTimeout}).DialContext
	watching, err := rest.HTTPClientFor(hub)
	if err != nil {
		return nil, fmt.Errorf("connecting to the hub: %w", err)
	}
	withTimeout := rest.CopyConfig(hub)
	withTimeout.Timeout = requestTimeout
	uncached, err := client.New(withTimeout, client.Options{Scheme: scheme.New(), FieldOwner: statuswriter.FieldManager("probation")})
	if err != nil {
		return nil, fmt.Errorf("connecting to the hub: %w", err)
	}
	fleet := &healthCache{hub: hub, client: watching}
	return &probation.Judge{
		Client: uncached, Namespace: namespace, Loader: loader, Fleet: fleet, Now: time.Now, StoppedRamps: view.StoppedRamps,
	}, nil
}
