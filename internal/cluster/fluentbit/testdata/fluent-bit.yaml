env:
  TENDER_DOLLAR: $
  TENDER_BRACE: '}'
service:
  flush: "5"
  http_server: on
  http_listen: 127.0.0.1
  http_port: "2020"
  hot_reload: on
  hot_reload.ensure_thread_safety: off
  hot_reload.timeout: "300"
  scheduler.cap: "300"
  storage.path: /var/lib/fluent-bit/buffer
  storage.max_chunks_up: "32"
  storage.backlog.mem_limit: 16M
  storage.checksum: off
  storage.sync: full
  storage.delete_irrecoverable_chunks: on
pipeline:
  inputs:
    - name: tail
      tag: kube.*
      path: /var/log/containers/*.log
      exclude_path: /var/log/containers/fluent-bit-*_logging_*.log
      multiline.parser: docker, cri
      db: /var/lib/fluent-bit/tail.db
      read_from_head: on
      buffer_max_size: 256K
      skip_long_lines: on
      storage.type: filesystem
  filters:
    - name: kubernetes
      match: kube.*
      buffer_size: 256K
      annotations: off
    - name: record_modifier
      match: '*'
      record:
        - cluster_name store-0042
        - cluster_namespace stores
        - cluster_label_region emea
        - cluster_value_storeID 0042
  outputs:
    - name: stdout
      match: '*'
      retry_limit: no_limits
      storage.total_limit_size: 2048M
    - name: http
      match: kube.*
      Retry_Limit: "5"
      TLS: On
      host: emea.example.com
      uri: /stable
      header:
        - Authorization Bearer ${TOKEN}
        - X-Cluster stores/store-0042
      storage.total_limit_size: 2048M
      tls.verify_hostname: on
    - name: loki
      match: '*'
      labels: city=$tender_label_1, namespace=$kubernetes['namespace_name']
      retry_limit: no_limits
      storage.total_limit_size: 2048M
      processors:
        logs:
          - name: record_modifier
            record:
              - tender_label_1 "Paris, France"
