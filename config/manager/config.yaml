# Tender's configuration. Each comment ends with how an edit takes effect:
#   (live)     at once
#   (rebuild)  the controllers stop and start again, in the same process
#   (restart)  when the pod next starts
apiVersion: config.tenderfleet.io/v1beta1
kind: ControllerManagerConfiguration

# What the manager logs.
logging:
  # Level 0 logs changes, levels 1 to 5 also explain decisions, and 6 and above add API requests. (live)
  verbosity: 0
  # The format of a log line. (live)
  format: json
  # The verbosity of individual controllers, by name, such as {delivery: 2}. (live)
  controllers: {}
  # The verbosity of individual plugins, by name. The others use the cluster controller's. (live)
  plugins: {}

# The history of this configuration, and whether an edit that harms the fleet is undone.
reload:
  # How many revisions of the configuration are kept. (live)
  historyLimit: 20
  # For this long after an edit that can affect a cluster, the manager undoes it if it harms the fleet. 0s disables probation. (live)
  probation: 10m
  # How many Clusters an edit may harm without being undone: a number, or a percentage such as 10%. (live)
  maxHarmed: "10%"

# The rate limit on the manager's requests to the API server.
clientConnection:
  # Requests per second, for all controllers together. (live)
  qps: 200
  # Requests that may be sent in a burst, above that rate. (live)
  burst: 400

# What the controllers watch.
cache:
  # The namespaces to watch. An empty list means all namespaces. (rebuild)
  namespaces: []
  # If set, the manager only reconciles Clusters whose label tenderfleet.io/watch-filter has this value. (rebuild)
  watchFilter: ""
  # How often every object is reconciled, even if it has not changed. (rebuild)
  syncPeriod: 10h
  # How long the controllers get to load their caches and start. (rebuild)
  syncTimeout: 2m

# How long the controllers get to stop, on shutdown or a rebuild. (rebuild)
gracefulShutdownTimeout: 30s

# Leader election. Stop every replica before you change it.
leaderElection:
  # Whether to use leader election, which is required with more than one replica. (restart)
  leaderElect: true
  # The Lease's name. (restart)
  resourceName: tender
  # The Lease's namespace. If empty, the manager's namespace is used. (restart)
  resourceNamespace: ""
  # The kind of object that holds the lock. (restart)
  resourceLock: leases
  # How long a standby waits before it takes over a lease that is not renewed. (restart)
  leaseDuration: 15s
  # How long the leader tries to renew the lease before it exits. (restart)
  renewDeadline: 10s
  # The wait between attempts to take or renew the lease. (restart)
  retryPeriod: 2s

# The liveness and readiness probes.
health:
  # The address that serves /healthz and /readyz. "0" disables them. (restart)
  bindAddress: ":8081"

# The listener for /metrics and /configz.
metrics:
  # The address to listen on. "0" disables the listener. (restart)
  bindAddress: ":8443"
  # Whether to use HTTPS, and have the API server authorize each request. (restart)
  secure: true
  # Whether the fleet's gauges have a series for each Cluster, rather than for each namespace. (live)
  perCluster: false

# The admission webhook, which refuses an invalid configuration or SyncedObject.
webhook:
  # Whether the webhook is served. (restart)
  enabled: true
  # The address to listen on. (restart)
  bindAddress: ":9443"
  # A directory with tls.crt and tls.key. If empty, Tender issues and renews a certificate. (restart)
  certDir: ""

# TLS for every listener.
tls:
  # The oldest TLS version that is accepted. (restart)
  minVersion: VersionTLS12
  # The cipher suites for versions before TLS 1.3, by their names in Go. If empty, Go's defaults are used. (restart)
  cipherSuites: []

# Profiling, served on the metrics listener.
debugging:
  # Whether /debug/pprof is served. (restart)
  enableProfiling: false
  # Whether the profiles include blocking and mutex contention. (restart)
  enableContentionProfiling: false

# The endpoint from which clusters pull their objects, and to which they report.
delivery:
  # The address that the endpoint listens on. (restart)
  bindAddress: ":5443"
  # Whether to serve plain HTTP, behind a proxy that terminates TLS. (restart)
  plainHTTP: false
  # The URL that clusters connect to, such as https://hub.example.com. If empty, the Service's DNS name is used. (live)
  url: ""
  # Additional DNS names and IP addresses for the endpoint's certificate. (live)
  extraHostnames: []
  # A TLS Secret in the manager's namespace. If empty, Tender issues a certificate from its own CA. (live)
  tlsSecretName: ""
  # How often each cluster checks for changes. It does so a tenth as often while its long poll works. (live)
  pollInterval: 1m
  # A request that the hub holds open, and answers when a cluster has a change.
  longPoll:
    # Whether clusters keep a long poll. One that pulls from a registry never does. (live)
    enabled: true
    # How long the hub holds it. Keep it below the timeout of any proxy in front of the hub. (live)
    duration: 5m
  # An OCI registry that clusters pull from instead of the endpoint.
  registry:
    # Where to push, such as registry.example.com/fleet. Prefix it with http:// for no TLS. If empty, no registry is used. (rebuild)
    repository: ""
    # A Secret in the manager's namespace with .dockerconfigjson, ca.crt or both, for pushing. (rebuild)
    secretName: ""
    # Whether Secrets and new tokens may be pushed. Anyone who can read the registry can then read them. (rebuild)
    allowSecrets: false

# The built-in controllers.
controllers:
  # Provisions or configures each Cluster, and runs the plugins.
  cluster:
    # Whether it runs. Disabling it deletes nothing. (rebuild)
    enabled: true
    # How many Clusters it reconciles concurrently. (rebuild)
    concurrency: 50
    # How long a plugin may take to reconcile one Cluster. (live)
    pluginTimeout: 30s
    # Defaults for the fields that a GKE Cluster's spec does not set.
    gke:
      # The project of new clusters. If empty, each Cluster must set its own. (live)
      projectID: ""
      # The region or zone of new clusters. If empty, each Cluster must set its own. (live)
      location: ""
      # The machine type of new clusters. (live)
      machineType: e2-standard-4
      # The disk size of new clusters' nodes. (live)
      diskSizeGB: 100
      # The number of nodes in each zone of new clusters. (live)
      nodeCount: 1
      # The release channel of every cluster, including existing ones. (live)
      releaseChannel: REGULAR
    # The Fluent Bit configuration that clusters other than GKE receive.
    fluentBit:
      # Whether the configuration is generated. Disabling it deletes nothing. (live)
      enabled: true
      # The Clusters that get it. An empty selector matches all of them, except GKE Clusters. (live)
      clusterSelector: {}
      # The keys of the Cluster's labels to add to every log record. Its name and namespace are always added. (live)
      recordLabels: []
      # The keys of the Cluster's spec.values to add to every log record. (live)
      recordValues: []
      # The megabytes of disk that each output may use on each node, to buffer logs while the network is down. (live)
      bufferMB: 2048
      # Where logs are sent. Each item has the name of a Fluent Bit output, and may have match, properties and lists. (live)
      outputs:
        - name: stdout
          match: "*"
  # Generates, checks and renews each Cluster's kubeconfig.
  kubeconfig:
    # Whether it runs. Disabling it deletes nothing. (rebuild)
    enabled: true
    # How many Clusters it reconciles concurrently. (rebuild)
    concurrency: 10
    # How long a generated client certificate is valid. It is renewed halfway through. (live)
    validity: 8760h
  # Validates SyncedObjects, and summarizes the clusters' reports in their status.
  syncedObject:
    # Whether it runs. Disabling it deletes nothing. (rebuild)
    enabled: true
    # How many objects it reconciles concurrently. (rebuild)
    concurrency: 10
  # Builds and publishes what each cluster pulls.
  delivery:
    # Whether it runs. Disabling it deletes nothing. (rebuild)
    enabled: true
    # How many objects it reconciles concurrently. (rebuild)
    concurrency: 10

# The plugins, which run on each Cluster that they select.
plugins:
  # Delivers a ConfigMap with the Cluster's name, labels and values, for Flux's substituteFrom.
  cluster-info:
    # Whether it runs. Disabling it deletes nothing. (rebuild)
    enabled: false
    # The Clusters that it runs on. An empty selector matches all of them. (rebuild)
    clusterSelector: {}
    # The plugin's own settings.
    config:
      # The ConfigMap's namespace, which is that of the Kustomizations that read it. (rebuild)
      namespace: flux-system
      # The ConfigMap's name. (rebuild)
      name: cluster-info
  # Gives each cluster a Google service account for its logs and metrics, through Config Connector.
  agent-monitoring-sa:
    # Whether it runs. Disabling it deletes nothing. (rebuild)
    enabled: false
    # The Clusters that it runs on. An empty selector matches all of them. (rebuild)
    clusterSelector: {}
    # The plugin's own settings.
    config:
      # The project of new accounts for clusters other than GKE, which have one of their own. (rebuild)
      projectID: ""
      # The namespace of the key's Secret on each cluster. (rebuild)
      targetNamespace: logging
      # The name of the key's Secret on each cluster. (rebuild)
      targetName: agent-monitoring-sa
      # Where a copy of each key is kept.
      secretManager:
        # The project of new secrets; empty is that of each account. (rebuild)
        projectID: ""
        # Its host:port, or http://127.0.0.1:PORT for a local proxy. (rebuild)
        endpoint: "secretmanager.googleapis.com:443"
