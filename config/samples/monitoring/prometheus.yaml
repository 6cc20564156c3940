# A Prometheus configuration that scrapes every replica of Tender, and verifies its certificate. See docs/tasks/monitor.md.
rule_files: [alerts.rules.yaml]
scrape_configs:
  - job_name: tender
    scheme: https
    # The metrics have a namespace label of their own, which is that of the Clusters.
    honor_labels: true
    authorization:
      credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token
    tls_config:
      # The ConfigMap tender-ca is mounted here.
      ca_file: /etc/tender-ca/ca.crt
      server_name: tender-metrics.tender-system.svc
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [tender-system]}
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: tender;metrics
