package manager

import (
	"context"
	"crypto/tls"
)

// deliveryHost is the part of delivery that outlives a rebuild.
type deliveryHost struct{}

// hostDelivery adds the endpoint to the outer manager. tlsOptions carry the tls settings.
func hostDelivery(_ *process, _ []func(*tls.Config)) (*deliveryHost, error) { return &deliveryHost{}, nil }

// setupDelivery adds whichever of the syncedObject and delivery controllers are enabled.
func setupDelivery(context.Context, *inner) error { return nil }
