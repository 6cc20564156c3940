package config

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// collector reads the state at each scrape, so the metrics stay correct while the API server is unreachable.
type collector struct {
	state                                                 func() State
	reloadSuccessful, restartPending, onProbation, harmed *prometheus.Desc
}

func newCollector(state func() State) *collector {
	return &collector{
		state:            state,
		reloadSuccessful: prometheus.NewDesc("tender_config_last_reload_successful", "1 unless the file that this replica read last is rejected.", nil, nil),
		restartPending:   prometheus.NewDesc("tender_config_restart_pending", "1 if fields of the file wait for this replica to restart.", nil, nil),
		onProbation:      prometheus.NewDesc("tender_config_on_probation", "1 while the configuration in force is on probation.", nil, nil),
		harmed: prometheus.NewDesc("tender_config_undone_edit_harmed_clusters",
			"How many Clusters an edit harmed. It exists only while that edit is undone and still in the file.", []string{"file", "fields"}, nil),
	}
}

// Describe implements prometheus.Collector.
func (c *collector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{c.reloadSuccessful, c.restartPending, c.onProbation, c.harmed} {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector.
func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	state := c.state()
	flag := func(description *prometheus.Desc, holds bool) {
		value := 0.0
		if holds {
			value = 1
		}
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value)
	}
	flag(c.reloadSuccessful, state.State != configstatus.Rejected)
	flag(c.restartPending, len(state.Pending) > 0)
	flag(c.onProbation, state.Verdict() == configstatus.Pending)
	if undone := state.Probation; state.Verdict() == configstatus.Undone {
		metrics <- prometheus.MustNewConstMetric(c.harmed, prometheus.GaugeValue, float64(undone.Harmed), undone.File, strings.Join(undone.Changed, ","))
	}
}
