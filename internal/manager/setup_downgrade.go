package manager

import "github.com/tenderfleet/tender/internal/controllers/downgrade"

// setupDowngrade adds the controller that records what an earlier version would harm. A manager that delivers nothing has no record.
func setupDowngrade(in *inner) error {
	if !in.cfg.Controllers.Delivery.Enabled {
		return nil
	}
	r := &downgrade.Reconciler{Outer: in.outer, Namespace: in.namespace, Identity: in.delivery.identity}
	return r.SetupWithManager(in, in.options("downgrade", 1))
}
