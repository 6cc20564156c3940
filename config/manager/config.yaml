# Tender's configuration. Each comment ends with how an edit takes effect:
#   (live)     at once
#   (rebuild)  the controllers stop and start again, in the same process
#   (restart)  when the pod next starts
apiVersion: config.tenderfleet.io/v1beta1
kind: ControllerManagerConfiguration

# What the manager logs.
logging:
  # 0 logs what changes, 1 to 5 explain decisions, 6 and more add API requests. (live)
  verbosity: 0
  # The format of a log line. (live)
  format: json
  # A verbosity for single controllers, by their name under controllers. (live)
  controllers: {}

# The history of this configuration, and whether an edit that harms the fleet is undone.
reload:
  # How many revisions of the configuration are kept. (live)
  historyLimit: 20
  # For this long after an edit, undo it if it harms the fleet; 0s is off. (live)
  probation: 0s
  # How many of the Clusters that were healthy before an edit it may harm: a number, or a share such as 10%. (live)
  maxHarmed: "10%"

# How hard the manager may use the API server.
clientConnection:
  # Requests a second, for all controllers together. (live)
  qps: 200
  # Requests that may be sent at once above that rate. (live)
  burst: 400

# What the controllers watch.
cache:
  # The namespaces to look after; empty is all of them. (rebuild)
  namespaces: []
  # If set, only Clusters whose label tenderfleet.io/watch-filter has this value. (rebuild)
  watchFilter: ""
  # How often every object is reconciled without a change. (rebuild)
  syncPeriod: 10h
  # How long the controllers get to load their caches and start. (rebuild)
  syncTimeout: 2m

# How long the controllers get to stop, on shutdown or a rebuild. (rebuild)
gracefulShutdownTimeout: 30s

# The lease that lets one replica lead; change it only with every replica stopped.
leaderElection:
  # Whether to take a lease before leading; needed with more than one replica. (restart)
  leaderElect: true
  # The Lease's name. (restart)
  resourceName: tender
  # The Lease's namespace; empty is the manager's own. (restart)
  resourceNamespace: ""
  # The kind of lock; client-go has only one. (restart)
  resourceLock: leases
  # How long a standby waits for a silent leader. (restart)
  leaseDuration: 15s
  # How long the leader tries to renew before it exits. (restart)
  renewDeadline: 10s
  # The wait between attempts to take or renew the lease. (restart)
  retryPeriod: 2s

# The liveness and readiness probes.
health:
  # Where /healthz and /readyz are served; "0" is off. (restart)
  bindAddress: ":8081"

# The listener for /metrics and /configz.
metrics:
  # Where it listens; "0" is off. (restart)
  bindAddress: ":8443"
  # Whether it uses HTTPS and has the API server authorize each request. (restart)
  secure: true
  # Whether the fleet's gauges have a series for each Cluster, rather than for each namespace. (live)
  perCluster: false

# The admission webhook that refuses a bad configuration or SyncedObject.
webhook:
  # Whether it is served. (restart)
  enabled: true
  # Where it listens. (restart)
  bindAddress: ":9443"
  # A folder with tls.crt and tls.key; empty is a certificate that Tender issues and renews. (restart)
  certDir: ""

# TLS for every listener.
tls:
  # The oldest version that is accepted. (restart)
  minVersion: VersionTLS12
  # The cipher suites below TLS 1.3, by Go's names; empty is Go's choice. (restart)
  cipherSuites: []

# Profiling, served on the metrics listener.
debugging:
  # Whether /debug/pprof is served. (restart)
  enableProfiling: false
  # Whether those profiles include blocking and mutex contention. (restart)
  enableContentionProfiling: false

# How clusters pull their objects and report back.
delivery:
  # Where the endpoint listens. (restart)
  bindAddress: ":5443"
  # Whether it serves without TLS, behind a proxy that ends TLS. (restart)
  plainHTTP: false
  # How clusters reach it, such as https://hub.example.com; empty is the Service's DNS name. (live)
  url: ""
  # More names and addresses for its certificate, such as one that clusters joined with earlier. (live)
  extraHostnames: []
  # A TLS Secret in the manager's namespace; empty is a certificate from Tender's own CA. (live)
  tlsSecretName: ""
  # How often each cluster asks for its index. (live)
  pollInterval: 1m
  # An OCI registry that carries the fleet's polls in place of the endpoint.
  registry:
    # Where to push, such as registry.example.com/fleet, with http:// in front for no TLS; empty is off. (rebuild)
    repository: ""
    # A Secret in the manager's namespace with .dockerconfigjson, ca.crt or both, for pushing. (rebuild)
    secretName: ""
    # Whether Secrets and new tokens may be pushed, for whoever can read the registry. (rebuild)
    allowSecrets: false

# The built-in controllers.
controllers:
  # Provisions or configures each Cluster, and runs the plugins.
  cluster:
    # Whether it runs; switching it off removes nothing. (rebuild)
    enabled: true
    # How many Clusters it works on at once. (rebuild)
    concurrency: 50
    # How long one plugin may take over one Cluster. (live)
    pluginTimeout: 30s
    # What a GKE Cluster gets where its spec is silent.
    gke:
      # The project of new clusters; if empty, each Cluster names its own. (live)
      projectID: ""
      # The region or zone of new clusters; if empty, each Cluster names its own. (live)
      location: ""
      # The machine type of new clusters. (live)
      machineType: e2-standard-4
      # The disk size of new clusters' nodes. (live)
      diskSizeGB: 100
      # The nodes in each zone of new clusters. (live)
      nodeCount: 1
      # The release channel of every cluster, new or not. (live)
      releaseChannel: REGULAR
    # The Fluent Bit configuration that clusters other than GKE receive.
    fluentBit:
      # Whether it is generated; switching it off removes nothing. (live)
      enabled: true
      # The Clusters that get it; empty is all but GKE. (live)
      clusterSelector: {}
      # Keys of a Cluster's labels to put on every record, beside its name and namespace. (live)
      recordLabels: []
      # Keys of a Cluster's spec.values to put on every record. (live)
      recordValues: []
      # Megabytes of disk, on each node, in which each output keeps logs while the link is down. (live)
      bufferMB: 2048
      # Where logs go: each has the name of a Fluent Bit output, and may have match, properties and lists. (live)
      outputs:
        - name: stdout
          match: "*"
  # Keeps a working kubeconfig for each Cluster.
  kubeconfig:
    # Whether it runs; switching it off removes nothing. (rebuild)
    enabled: true
    # How many Clusters it works on at once. (rebuild)
    concurrency: 10
    # How long a generated client certificate lasts; it is renewed at half that. (live)
    validity: 8760h
  # Validates SyncedObjects and sums up what clusters report.
  syncedObject:
    # Whether it runs; switching it off removes nothing. (rebuild)
    enabled: true
    # How many objects it works on at once. (rebuild)
    concurrency: 10
  # Builds and publishes what each cluster pulls.
  delivery:
    # Whether it runs; switching it off removes nothing. (rebuild)
    enabled: true
    # How many objects it works on at once. (rebuild)
    concurrency: 10

# The plugins, which run on each Cluster that they select.
plugins:
  # Delivers a ConfigMap with the Cluster's name, labels and values, for Flux's substituteFrom.
  cluster-info:
    # Whether it runs; switching it off removes nothing. (rebuild)
    enabled: false
    # The Clusters that it runs on; empty is all of them. (rebuild)
    clusterSelector: {}
    # The plugin's own settings.
    config:
      # The ConfigMap's namespace on each cluster, which is that of the Kustomizations that read it. (rebuild)
      namespace: flux-system
      # The ConfigMap's name. (rebuild)
      name: cluster-info
  # Gives each cluster a Google service account for its logs and metrics, through Config Connector.
  agent-monitoring-sa:
    # Whether it runs; switching it off removes nothing. (rebuild)
    enabled: false
    # The Clusters that it runs on; empty is all of them. (rebuild)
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
        # The API's host and port; http://127.0.0.1:PORT is a local proxy, reached without TLS or credentials. (rebuild)
        endpoint: "secretmanager.googleapis.com:443"
