package config

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// newCollector reads the state at each scrape, so the metrics stay correct while the API server is unreachable.
func newCollector(current func() State) prometheus.CollectorFunc {
	harmed := prometheus.NewDesc("tender_config_undone_edit_harmed_clusters",
		"How many Clusters an edit harmed. It exists only while that edit is undone and still in the file.", []string{"file", "fields"}, nil)
	return func(metrics chan<- prometheus.Metric) {
		flag := func(name, help string, holds bool) {
			value := 0.0
			if holds {
				value = 1
			}
			metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
		}
		state := current()
		flag("tender_config_last_reload_successful", "1 unless the file that this replica read last is rejected.", state.State != configstatus.Rejected)
		flag("tender_config_restart_pending", "1 if fields of the file wait for this replica to restart.", len(state.Pending) > 0)
		flag("tender_config_on_probation", "1 while the configuration in force is on probation.", state.Verdict() == configstatus.Pending)
		if undone := state.Probation; state.Verdict() == configstatus.Undone {
			metrics <- prometheus.MustNewConstMetric(harmed, prometheus.GaugeValue, float64(undone.Harmed), undone.File, strings.Join(undone.Changed, ","))
		}
	}
}
