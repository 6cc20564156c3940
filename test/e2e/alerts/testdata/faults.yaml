# For `promtool test rules`. Each series has a sample every five minutes, for 25 hours.
rule_files: [../../../../config/samples/monitoring/alerts.rules.yaml]
evaluation_interval: 5m
tests:
  - name: a healthy hub, with a standby, a few disconnected clusters, and many that have not joined
    interval: 5m
    input_series:
      - {series: 'leader_election_master_status{name="tender", instance="a"}', values: 1+0x300}
      - {series: 'leader_election_master_status{name="tender", instance="b"}', values: 0+0x300}
      # The leader changes, with a gap of one sample. Meanwhile, a cluster is provisioned in an hour.
      - {series: 'tender_clusters{namespace="stores", ready="True", reason="Ready", instance="a"}', values: 1000x100 stale}
      - {series: 'tender_clusters{namespace="stores", ready="True", reason="Ready", instance="b"}', values: _x102 1000x200}
      - {series: 'tender_clusters{namespace="stores", ready="False", reason="Provisioning"}', values: 1x12 stale}
      - {series: tender_config_last_reload_successful, values: 1+0x300}
      - {series: tender_config_restart_pending, values: 0+0x300}
      - {series: tender_delivery_unpublished_clusters, values: 0+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="Connected"}', values: 95+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="Disconnected"}', values: 5+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="NeverConnected"}', values: 900+0x300}
      - {series: 'tender_delivery_releases{namespace="stores", release="pos", state="Pending"}', values: 900+0x300}
      # Clusters wait all day for a stage, a window or an approval. One rollout is stalled until the night's window, and one was paused when it halted.
      - {series: 'tender_delivery_releases{namespace="stores", release="tills", state="Waiting"}', values: 900x300}
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="tills", phase="Progressing", reason="Progressing"}', values: 1x300}
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="menu", phase="AwaitingApproval", reason="AwaitingApproval"}', values: 1x300}
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="pos", phase="Progressing", reason="Stalled"}', values: 1x240 stale}
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="pos", phase="Complete", reason="Complete"}', values: _x241 1x59}
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="scales", phase="Halted", reason="Paused"}', values: 1x300}
      - {series: 'tender_kubeconfig_expiry_timestamp_seconds{namespace="stores"}', values: 31536000+0x300}
      - {series: 'tender_plugin_calls_total{plugin="cluster-info", result="waiting"}', values: 0+1x300}
      - {series: 'tender_plugin_calls_total{plugin="cluster-info", result="error"}', values: 7+0x300}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[25h])', eval_time: 25h, exp_samples: []}

  - name: an undone edit raises one alert for all replicas, and not the one for a rejected file
    interval: 5m
    input_series:
      - {series: 'tender_config_last_reload_successful{instance="a"}', values: 0+0x300}
      - {series: 'tender_config_last_reload_successful{instance="b"}', values: 0+0x300}
      - {series: 'tender_config_undone_edit_harmed_clusters{instance="a", file="0123", fields="cache.namespaces"}', values: 40+0x300}
      - {series: 'tender_config_undone_edit_harmed_clusters{instance="b", file="0123", fields="cache.namespaces"}', values: 40+0x300}
    alert_rule_test:
      - {alertname: TenderConfigurationRejected, eval_time: 1h, exp_alerts: []}
      - alertname: TenderConfigurationUndone
        eval_time: 1h
        exp_alerts:
          - exp_labels: {file: "0123", fields: cache.namespaces, severity: warning}
            exp_annotations:
              summary: The edit of cache.namespaces harmed 40 clusters and was undone, but the ConfigMap still has it.
              action: tenderctl config status

  - name: every fault at once
    interval: 5m
    input_series:
      - {series: 'leader_election_master_status{name="tender", instance="a"}', values: 0+0x300}
      - {series: 'tender_clusters{namespace="stores", ready="False", reason="SettingMissing"}', values: 40x300}
      - {series: 'tender_clusters{namespace="stores", ready="False", reason="PluginFailed"}', values: 2x300}
      - {series: 'tender_clusters{namespace="stores", ready="False", reason="Provisioning"}', values: 1x300}
      - {series: tender_config_last_reload_successful, values: 0+0x300}
      - {series: tender_config_restart_pending, values: 1+0x300}
      - {series: tender_delivery_unpublished_clusters, values: 3+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="Connected"}', values: 74+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="TokenRefused"}', values: 1+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="Disconnected"}', values: 25+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="NeverConnected"}', values: 900+0x300}
      - {series: 'tender_delivery_releases{namespace="stores", release="pos", state="Held"}', values: 2+0x300}
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="tills", phase="Halted", reason="Halted"}', values: 1x300}
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="menu", phase="RolledBack", reason="RolledBack"}', values: 1x300}
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="pos", phase="Progressing", reason="StrategyMissing"}', values: 1x300}
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="signs", phase="Complete", reason="StrategyInvalid"}', values: 1x300}
      - {series: 'tender_ramp_stopped{namespace="stores", release="fluent-bit"}', values: 1x300}
      - {series: 'tender_kubeconfig_expiry_timestamp_seconds{namespace="stores"}', values: 864000+0x300}
      - {series: 'tender_plugin_calls_total{plugin="cluster-info", result="panic"}', values: 0+1x300}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="TenderHasNoLeader"}', value: 1}
          - {labels: '{alertname="TenderClustersNotReady"}', value: 2}
          - {labels: '{alertname="TenderClustersStillProvisioning"}', value: 1}
          - {labels: '{alertname="TenderConfigurationRejected"}', value: 1}
          - {labels: '{alertname="TenderRestartPending"}', value: 1}
          - {labels: '{alertname="TenderCannotPublish"}', value: 1}
          - {labels: '{alertname="TenderClustersDisconnected"}', value: 1}
          - {labels: '{alertname="TenderTokenRefused"}', value: 1}
          - {labels: '{alertname="TenderReleaseNotRunning"}', value: 1}
          - {labels: '{alertname="TenderRolloutHalted"}', value: 1}
          - {labels: '{alertname="TenderRolloutRolledBack"}', value: 1}
          - {labels: '{alertname="TenderRolloutStrategyUnusable"}', value: 2}
          - {labels: '{alertname="TenderRampStopped"}', value: 1}
          - {labels: '{alertname="TenderKubeconfigExpires"}', value: 1}
          - {labels: '{alertname="TenderPluginFailing"}', value: 1}
    alert_rule_test:
      - alertname: TenderRolloutHalted
        eval_time: 5m
        exp_alerts:
          - exp_labels: {namespace: stores, synced_object: tills, severity: critical}
            exp_annotations:
              summary: The rollout of stores/tills is halted, because it failed on too many clusters.
              action: tenderctl rollout status -n stores tills
      - alertname: TenderClustersNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {namespace: stores, reason: SettingMissing, severity: warning}
            exp_annotations:
              summary: 40 clusters in stores are not Ready, with the reason SettingMissing.
              action: tenderctl status -n stores
          - exp_labels: {namespace: stores, reason: PluginFailed, severity: warning}
            exp_annotations:
              summary: 2 clusters in stores are not Ready, with the reason PluginFailed.
              action: tenderctl status -n stores
      - alertname: TenderClustersDisconnected
        eval_time: 1h
        exp_alerts:
          - exp_labels: {namespace: stores, severity: warning}
            exp_annotations:
              summary: 25% of the clusters in stores are disconnected.
              action: tenderctl status -n stores --state offline

  - name: after an hour, one of two namespaces is mistyped in cache.namespaces
    interval: 5m
    input_series:
      - {series: 'leader_election_master_status{name="tender"}', values: 1x300}
      - {series: 'tender_clusters{namespace="stores", ready="True", reason="Ready"}', values: 1000x11 stale}
      - {series: 'tender_clusters{namespace="factories", ready="True", reason="Ready"}', values: 10x300}
    promql_expr_test:
      - expr: count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="TenderFleetVanished", namespace="stores"}', value: 1}

  - name: after an hour, no replica is the leader
    interval: 5m
    input_series:
      - {series: 'leader_election_master_status{name="tender"}', values: 1x11 0x300}
      - {series: 'tender_clusters{namespace="stores", ready="True", reason="Ready"}', values: 1000x11 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="TenderHasNoLeader"}', value: 1}
          - {labels: '{alertname="TenderFleetVanished"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25h30m
        exp_samples:
          - {labels: '{alertname="TenderHasNoLeader"}', value: 1}
          - {labels: '{alertname="TenderHasNoClusters"}', value: 1}

  - name: a stage is stalled for longer than a night explains
    interval: 5m
    input_series:
      - {series: 'tender_rollout_phase{namespace="stores", synced_object="pos", phase="Progressing", reason="Stalled"}', values: 1x320}
    alert_rule_test:
      - alertname: TenderRolloutStalled
        eval_time: 26h
        exp_alerts:
          - exp_labels: {namespace: stores, synced_object: pos, severity: warning}
            exp_annotations:
              summary: A stage of the rollout of stores/pos does not pass by itself.
              action: tenderctl rollout status -n stores pos
