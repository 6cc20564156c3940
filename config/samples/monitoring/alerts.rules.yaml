# Prometheus alerting rules for a hub. With the Prometheus Operator, use this file as the spec of a PrometheusRule.
groups:
  - name: tender
    rules:
      - alert: TenderHasNoLeader
        expr: absent(leader_election_master_status{name="tender"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Tender is the leader, so clusters keep what they have and get no updates.
          action: kubectl describe pod -n tender-system
      # This also fires for a day after you delete the last Cluster of a namespace.
      - alert: TenderFleetVanished
        expr: group by (namespace) (last_over_time(tender_clusters[1d])) unless on (namespace) tender_clusters
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The clusters in {{ $labels.namespace }} are no longer in the metrics, so no other alert covers them."
          action: Check the leader, cache.namespaces and cache.watchFilter with tenderctl config status and tenderctl config view
      # This needs no earlier samples. Remove it if you disable the cluster controller.
      - alert: TenderHasNoClusters
        expr: absent(tender_clusters)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Tender reports no clusters at all.
          action: Compare kubectl get tcl -A with cache.namespaces and cache.watchFilter, and check that Prometheus can scrape Tender
      # Provisioning a cluster takes a while, so that reason has its own alert.
      - alert: TenderClustersNotReady
        expr: sum by (namespace, reason) (tender_clusters{ready!="True", reason!="Provisioning"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} clusters in {{ $labels.namespace }} are not Ready, with the reason {{ $labels.reason }}."
          action: tenderctl status -n {{ $labels.namespace }}
      - alert: TenderClustersStillProvisioning
        expr: sum by (namespace) (tender_clusters{reason="Provisioning"}) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "Clusters in {{ $labels.namespace }} have been provisioning for two hours."
          action: tenderctl status -n {{ $labels.namespace }}
      - alert: TenderConfigurationRejected
        expr: tender_config_last_reload_successful == 0 unless ignoring (file, fields) tender_config_undone_edit_harmed_clusters
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs on its last good configuration."
          action: tenderctl config status
      - alert: TenderConfigurationUndone
        expr: max by (namespace, file, fields) (tender_config_undone_edit_harmed_clusters)
        labels: {severity: warning}
        annotations:
          summary: "The edit of {{ $labels.fields }} harmed {{ $value }} clusters and was undone, but the ConfigMap still has it."
          action: tenderctl config status
      - alert: TenderRestartPending
        expr: tender_config_restart_pending == 1
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has settings that wait for a restart."
          action: kubectl rollout restart -n tender-system deployment/tender
      - alert: TenderCannotPublish
        expr: tender_delivery_unpublished_clusters > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} clusters cannot pull their current index."
          action: tenderctl status -A
      - alert: TenderClustersDisconnected
        expr: >-
          sum by (namespace) (tender_delivery_clusters{connection="Disconnected"})
          / sum by (namespace) (tender_delivery_clusters{connection!="NeverConnected"}) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the clusters in {{ $labels.namespace }} are disconnected."
          action: tenderctl status -n {{ $labels.namespace }} --state offline
      - alert: TenderTokenRefused
        expr: sum by (namespace) (tender_delivery_clusters{connection="TokenRefused"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} clusters in {{ $labels.namespace }} must join again, or the hub's identity must be restored."
          action: tenderctl status -n {{ $labels.namespace }} --state offline
      - alert: TenderReleaseNotRunning
        expr: tender_delivery_releases{state=~"Failed|Held"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Release {{ $labels.release }} is {{ $labels.state }} on {{ $value }} clusters."
          action: tenderctl status -n {{ $labels.namespace }} --state failed,held
      # These match the reason and not the phase, so pausing a SyncedObject ends them.
      - alert: TenderRolloutHalted
        expr: group by (namespace, synced_object) (tender_rollout_phase{reason="Halted"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The rollout of {{ $labels.namespace }}/{{ $labels.synced_object }} is halted, because it failed on too many clusters."
          action: tenderctl rollout status -n {{ $labels.namespace }} {{ $labels.synced_object }}
      - alert: TenderRolloutRolledBack
        expr: group by (namespace, synced_object) (tender_rollout_phase{reason="RolledBack"})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.synced_object }} was rolled back, so its clusters do not run what its spec says."
          action: tenderctl rollout status -n {{ $labels.namespace }} {{ $labels.synced_object }}
      # A stage whose shops are switched off for the night is stalled too, so this waits for more than a day.
      - alert: TenderRolloutStalled
        expr: group by (namespace, synced_object) (tender_rollout_phase{reason="Stalled"})
        for: 26h
        labels: {severity: warning}
        annotations:
          summary: "A stage of the rollout of {{ $labels.namespace }}/{{ $labels.synced_object }} does not pass by itself."
          action: tenderctl rollout status -n {{ $labels.namespace }} {{ $labels.synced_object }}
      - alert: TenderRolloutStrategyUnusable
        expr: group by (namespace, synced_object, reason) (tender_rollout_phase{reason=~"StrategyMissing|StrategyInvalid"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.synced_object }} is held, with the reason {{ $labels.reason }}."
          action: tenderctl rollout status -n {{ $labels.namespace }} {{ $labels.synced_object }}
      - alert: TenderRampStopped
        expr: group by (namespace, release) (tender_ramp_stopped)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A change of values, labels, a Secret or settings has failed in {{ $labels.namespace }}/{{ $labels.release }}, and goes no further."
          action: tenderctl rollout status -n {{ $labels.namespace }} {{ $labels.release }}
      - alert: TenderKubeconfigExpires
        expr: tender_kubeconfig_expiry_timestamp_seconds - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A kubeconfig in {{ $labels.namespace }} expires within two weeks."
          action: kubectl get tcl -n {{ $labels.namespace }} --sort-by .status.kubeconfig.expiresAt -o custom-columns=:.metadata.name,:.status.kubeconfig.expiresAt
      - alert: TenderPluginFailing
        expr: sum by (plugin) (rate(tender_plugin_calls_total{result=~"error|panic|timeout"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Plugin {{ $labels.plugin }} keeps failing."
          action: tenderctl status -A
