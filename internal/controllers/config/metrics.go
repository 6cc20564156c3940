package config

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// registerMetrics adds gauges that read the state at each scrape, so they stay correct while the API server is unreachable.
func registerMetrics(state func() State) error {
	gauge := func(name, help string, holds func(State) bool) error {
		return metrics.Registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if holds(state()) {
				return 1
			}
			return 0
		}))
	}
	return errors.Join(
		gauge("tender_config_last_reload_successful", "1 unless the file that this replica read last is rejected.",
			func(s State) bool { return s.State != configstatus.Rejected }),
		gauge("tender_config_restart_pending", "1 if fields of the file wait for this replica to restart.",
			func(s State) bool { return len(s.Pending) > 0 }),
	)
}
