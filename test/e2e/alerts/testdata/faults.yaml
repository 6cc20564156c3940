# For `promtool test rules`. Each series has a sample every five minutes, for 25 hours.
rule_files: [../../../../config/samples/monitoring/alerts.rules.yaml]
evaluation_interval: 5m
tests:
  - name: a sound hub, with a standby, a few silent clusters, and many that have not joined
    interval: 5m
    input_series:
      - {series: 'leader_election_master_status{name="tender", instance="a"}', values: 1+0x300}
      - {series: 'leader_election_master_status{name="tender", instance="b"}', values: 0+0x300}
      - {series: tender_config_last_reload_successful, values: 1+0x300}
      - {series: tender_config_restart_pending, values: 0+0x300}
      - {series: tender_delivery_unpublished_clusters, values: 0+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="Connected"}', values: 95+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="Disconnected"}', values: 5+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="NeverConnected"}', values: 900+0x300}
      - {series: 'tender_delivery_releases{namespace="stores", release="pos", state="Pending"}', values: 900+0x300}
      - {series: 'tender_kubeconfig_expiry_timestamp_seconds{namespace="stores"}', values: 31536000+0x300}
      - {series: 'tender_plugin_calls_total{plugin="cluster-info", result="waiting"}', values: 0+1x300}
      - {series: 'tender_plugin_calls_total{plugin="cluster-info", result="error"}', values: 7+0x300}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[25h])", eval_time: 25h, exp_samples: []}

  - name: every fault at once
    interval: 5m
    input_series:
      - {series: 'leader_election_master_status{name="tender", instance="a"}', values: 0+0x300}
      - {series: tender_config_last_reload_successful, values: 0+0x300}
      - {series: tender_config_restart_pending, values: 1+0x300}
      - {series: tender_delivery_unpublished_clusters, values: 3+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="Connected"}', values: 74+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="TokenRefused"}', values: 1+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="Disconnected"}', values: 25+0x300}
      - {series: 'tender_delivery_clusters{namespace="stores", connection="NeverConnected"}', values: 900+0x300}
      - {series: 'tender_delivery_releases{namespace="stores", release="pos", state="Held"}', values: 2+0x300}
      - {series: 'tender_kubeconfig_expiry_timestamp_seconds{namespace="stores"}', values: 864000+0x300}
      - {series: 'tender_plugin_calls_total{plugin="cluster-info", result="panic"}', values: 0+1x300}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="TenderHasNoLeader"}', value: 1}
          - {labels: '{alertname="TenderConfigurationRejected"}', value: 1}
          - {labels: '{alertname="TenderRestartPending"}', value: 1}
          - {labels: '{alertname="TenderCannotPublish"}', value: 1}
          - {labels: '{alertname="TenderClustersDisconnected"}', value: 1}
          - {labels: '{alertname="TenderTokenRefused"}', value: 1}
          - {labels: '{alertname="TenderReleaseNotRunning"}', value: 1}
          - {labels: '{alertname="TenderKubeconfigExpires"}', value: 1}
          - {labels: '{alertname="TenderPluginFailing"}', value: 1}
    alert_rule_test:
      - alertname: TenderClustersDisconnected
        eval_time: 1h
        exp_alerts:
          - exp_labels: {namespace: stores, severity: warning}
            exp_annotations:
              summary: 25% of the clusters in stores are silent.
              action: tenderctl status -n stores --state offline
