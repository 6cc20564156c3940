apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender
  namespace: tender-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-manager
  namespace: tender-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - tender-config-history
  resources:
  - configmaps
  verbs:
  - update
- apiGroups:
  - ""
  resourceNames:
  - tender-config-probation
  resources:
  - configmaps
  verbs:
  - update
- apiGroups:
  - ""
  resourceNames:
  - tender-config-status
  resources:
  - configmaps
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resourceNames:
  - tender-identity
  resources:
  - secrets
  verbs:
  - update
- apiGroups:
  - ""
  resourceNames:
  - tender-webhook
  resources:
  - secrets
  verbs:
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-diff
rules:
- apiGroups:
  - tenderfleet.io
  resources:
  - clusters
  - syncedobjects
  - rolloutstrategies
  verbs:
  - get
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-manager
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - tender
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - get
  - list
  - update
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - container.cnrm.cloud.google.com
  resources:
  - containerclusters
  - containernodepools
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - iam.cnrm.cloud.google.com
  resources:
  - iampolicymembers
  - iamserviceaccountkeys
  - iamserviceaccounts
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - source.toolkit.fluxcd.io
  resources:
  - buckets
  - gitrepositories
  - helmcharts
  - ocirepositories
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - clusters/status
  - rolloutrequests/status
  - syncedobjects/status
  verbs:
  - patch
- apiGroups:
  - tenderfleet.io
  resources:
  - rolloutrequests
  verbs:
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - rolloutstrategies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - syncedobjectrevisions
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - syncedobjects
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  - /configz
  verbs:
  - get
---
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      tenderfleet.io/aggregate-to-manager: "true"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-providers
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-manager
  namespace: tender-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tender-manager
subjects:
- kind: ServiceAccount
  name: tender
  namespace: tender-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tender-manager
subjects:
- kind: ServiceAccount
  name: tender
  namespace: tender-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-providers
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tender-providers
subjects:
- kind: ServiceAccount
  name: tender
  namespace: tender-system
---
apiVersion: v1
data:
  defaults.yaml: |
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
  inventory.txt: |
    ServiceAccount tender-system/tender
    Role.rbac.authorization.k8s.io tender-system/tender-manager
    ClusterRole.rbac.authorization.k8s.io tender-diff
    ClusterRole.rbac.authorization.k8s.io tender-manager
    ClusterRole.rbac.authorization.k8s.io tender-metrics-reader
    ClusterRole.rbac.authorization.k8s.io tender-providers
    RoleBinding.rbac.authorization.k8s.io tender-system/tender-manager
    ClusterRoleBinding.rbac.authorization.k8s.io tender-manager
    ClusterRoleBinding.rbac.authorization.k8s.io tender-providers
    ConfigMap tender-system/tender-release
    Service tender-system/tender-delivery
    Service tender-system/tender-metrics
    Service tender-system/tender-webhook
    Deployment.apps tender-system/tender
    ValidatingAdmissionPolicy.admissionregistration.k8s.io tender-downgrade
    ValidatingAdmissionPolicy.admissionregistration.k8s.io tender-requests
    ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io tender-downgrade
    ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io tender-requests
    MutatingWebhookConfiguration.admissionregistration.k8s.io tender
    ValidatingWebhookConfiguration.admissionregistration.k8s.io tender
  version: v0.0.0-dev
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-release
  namespace: tender-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-delivery
  namespace: tender-system
spec:
  ports:
  - name: delivery
    port: 443
    protocol: TCP
    targetPort: delivery
  selector:
    app.kubernetes.io/name: tender
    tenderfleet.io/leader: "true"
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-metrics
  namespace: tender-system
spec:
  ports:
  - name: metrics
    port: 8443
    protocol: TCP
    targetPort: metrics
  selector:
    app.kubernetes.io/name: tender
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-webhook
  namespace: tender-system
spec:
  ports:
  - name: webhook
    port: 443
    protocol: TCP
    targetPort: webhook
  selector:
    app.kubernetes.io/name: tender
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    tenderfleet.io/for-release: v0.0.0-dev
  labels:
    app.kubernetes.io/name: tender
  name: tender
  namespace: tender-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tender
  template:
    metadata:
      annotations:
        tenderfleet.io/state-version: "3"
      labels:
        app.kubernetes.io/name: tender
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: tender
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - --config=/etc/tender/config.yaml
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: GOMEMLIMIT
          valueFrom:
            resourceFieldRef:
              divisor: "1"
              resource: limits.memory
        image: tender.invalid/tender:v0.0.0-dev
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 5
        name: manager
        ports:
        - containerPort: 8081
          name: health
          protocol: TCP
        - containerPort: 8443
          name: metrics
          protocol: TCP
        - containerPort: 9443
          name: webhook
          protocol: TCP
        - containerPort: 5443
          name: delivery
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 500m
            memory: 384Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 180
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 1
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/tender
          name: config
          readOnly: true
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: tender
      terminationGracePeriodSeconds: 90
      volumes:
      - configMap:
          name: tender-config
        name: config
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-downgrade
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: tender-system
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - apiextensions.k8s.io
      apiVersions:
      - v1
      operations:
      - UPDATE
      resourceNames:
      - clusters.tenderfleet.io
      - syncedobjects.tenderfleet.io
      resources:
      - customresourcedefinitions
      scope: Cluster
    - apiGroups:
      - apps
      apiVersions:
      - v1
      operations:
      - UPDATE
      resourceNames:
      - tender
      resources:
      - deployments
      scope: Namespaced
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resourceNames:
      - tender-config
      resources:
      - configmaps
      scope: Namespaced
  paramKind:
    apiVersion: v1
    kind: Namespace
  validations:
  - expression: size(variables.reasons) == 0
    messageExpression: '''an earlier version of Tender is not safe yet. '' + variables.reasons.join(''
      '') + '' If no manager runs to see that you have done so, delete this binding.'''
    reason: Forbidden
  - expression: |-
      request.kind.kind != 'Deployment' || !variables.byTenderctl || variables.versions[0] == 1 || variables.versions[1] > 1 ||
      ['affinity', 'securityContext', 'volumes'].all(field, variables.pods[0][?field] == variables.pods[1][?field]) &&
      ['args', 'env', 'resources', 'securityContext'].all(field, variables.managers[0][?field] == variables.managers[1][?field])
    message: this tenderctl would reset your edits of the Deployment, and no manager's
      webhook answered to keep them. Start the manager. If it cannot run, note your
      edits, delete this binding, and make them again afterwards.
    reason: Forbidden
  - expression: |-
      request.kind.kind != 'ConfigMap' || !variables.byTenderctl ||
      variables.after.metadata.?annotations[?'tenderfleet.io/for-release'] == variables.before.metadata.?annotations[?'tenderfleet.io/for-release'] ||
      variables.after.?data[?'config.yaml'] == variables.before.?data[?'config.yaml'] ||
      variables.after.?data[?'config.yaml'] != variables.before.?data[?'config.previous.yaml'] ||
      variables.before.metadata.?managedFields.orValue([]).exists(owner,
        owner.manager == 'tenderctl-upgrade' && owner.?fieldsV1[?'f:data'][?'f:config.yaml'].hasValue())
    message: this tenderctl would drop the edits that the configuration has had since
      the upgrade. To keep them, first run `kubectl patch configmap -n tender-system
      tender-config -p '{"data":{"config.previous.yaml":null}}'`.
    reason: Forbidden
  variables:
  - expression: dyn(oldObject)
    name: before
  - expression: dyn(object)
    name: after
  - expression: request.?options.?fieldManager.orValue('') == 'tenderctl'
    name: byTenderctl
  - expression: |-
      [variables.before, variables.after].map(o,
        request.kind.kind == 'ConfigMap' ? 0 :
        request.kind.kind == 'Deployment' ? int(o.spec.template.metadata.?annotations[?'tenderfleet.io/state-version'].orValue(
          o.metadata.?annotations[?'tenderfleet.io/baseline'].hasValue() ? '2' : '1')) :
        request.name == 'syncedobjects.tenderfleet.io' ?
          (o.spec.versions.exists(v, v.?schema.openAPIV3Schema.properties.status.properties.rollout.hasValue()) ? 2 : 1) :
          (o.spec.versions.exists(v, v.?schema.openAPIV3Schema.properties.status.properties.delivery.properties.incarnation.hasValue()) ? 3 : 2))
    name: versions
  - expression: |-
      params.metadata.?annotations.orValue({}).filter(key, key.startsWith('tenderfleet.io/needs-state-version-') &&
        int(key.split('-')[3]) <= variables.versions[0] && int(key.split('-')[3]) > variables.versions[1]
      ).map(key, string(params.metadata.annotations[key]))
    name: reasons
  - expression: '[variables.before, variables.after].map(o, o.spec.template.spec)'
    name: pods
  - expression: variables.pods.map(pod, pod.containers.filter(c, c.name == 'manager')[0])
    name: managers
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-requests
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - tenderfleet.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - rolloutrequests
      scope: Namespaced
    - apiGroups:
      - tenderfleet.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - syncedobjects
      scope: Namespaced
  validations:
  - expression: '!variables.isNew || variables.after.spec.user == request.userInfo.username'
    messageExpression: '''spec.user must be your own name, '' + request.userInfo.username'
    reason: Forbidden
  - expression: |-
      !variables.isNew || variables.verb == 'abort' ||
      authorizer.group('tenderfleet.io').resource('rolloutstrategies').namespace(request.namespace)
        .name(variables.after.spec.strategy).check(variables.verb).allowed()
    messageExpression: 'request.userInfo.username + '' may not '' + variables.verb
      + '' this: that needs the verb '' + variables.verb + '' on the RolloutStrategy
      '' + string(variables.after.spec.strategy) + '' (rolloutstrategies.tenderfleet.io)
      in namespace '' + request.namespace'
    reason: Forbidden
  - expression: |-
      !variables.isRequest || !variables.outcome.hasValue() ||
      request.operation == 'UPDATE' && variables.outcome == variables.before.metadata.?labels[?'tenderfleet.io/outcome'] ||
      authorizer.requestResource.subresource('status').check('patch').allowed()
    message: the label tenderfleet.io/outcome is the hub's answer, so leave it out
      of a new request. Restoring a request that has it needs the right to patch rolloutrequests/status.
    reason: Forbidden
  - expression: |-
      !variables.isRequest || request.operation == 'CREATE' || variables.outcome.hasValue() ||
      !variables.before.metadata.?labels[?'tenderfleet.io/outcome'].hasValue()
    message: the label tenderfleet.io/outcome cannot be removed. To ask again, create
      another request.
    reason: Forbidden
  - expression: |-
      variables.isRequest || ['tenderfleet.io/approve', 'tenderfleet.io/promote', 'tenderfleet.io/abort'].all(key,
        !variables.after.metadata.?annotations[?key].hasValue() ||
        variables.after.metadata.?annotations[?key] == variables.before.metadata.?annotations[?key])
    message: the annotations tenderfleet.io/approve, promote and abort no longer steer
      a rollout. Create a RolloutRequest, as `tenderctl rollout approve`, `promote`
      and `abort` of the hub's version do.
    reason: Forbidden
  variables:
  - expression: dyn(oldObject)
    name: before
  - expression: dyn(object)
    name: after
  - expression: request.kind.kind == 'RolloutRequest'
    name: isRequest
  - expression: variables.after.metadata.?labels[?'tenderfleet.io/outcome']
    name: outcome
  - expression: variables.isRequest && request.operation == 'CREATE' && !variables.outcome.hasValue()
    name: isNew
  - expression: string(variables.after.spec.action).lowerAscii()
    name: verb
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-downgrade
spec:
  paramRef:
    name: tender-system
    parameterNotFoundAction: Allow
  policyName: tender-downgrade
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender-requests
spec:
  policyName: tender-requests
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tender-webhook
      namespace: tender-system
      path: /record-author
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:tender-system:tender'
    name: not-the-manager
  name: author.tenderfleet.io
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - tenderfleet.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - syncedobjects
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tender-webhook
      namespace: tender-system
      path: /keep-edits
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: request.?options.?fieldManager.orValue('') == 'tenderctl' && !object.metadata.?annotations[?'tenderfleet.io/baseline'].hasValue()
    name: the-first-tenderctl
  name: edits.tenderfleet.io
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: tender-system
  objectSelector:
    matchLabels:
      app.kubernetes.io/name: tender
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - deployments
    scope: Namespaced
  - apiGroups:
    - rbac.authorization.k8s.io
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - roles
    - rolebindings
    - clusterroles
    - clusterrolebindings
    scope: '*'
  sideEffects: None
  timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: tender
  name: tender
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tender-webhook
      namespace: tender-system
      path: /validate-config
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: object.metadata.name == 'tender-config'
    name: only-the-configuration
  name: config.tenderfleet.io
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: tender-system
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - configmaps
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tender-webhook
      namespace: tender-system
      path: /validate-syncedobject
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:tender-system:tender'
    name: not-the-manager
  name: syncedobjects.tenderfleet.io
  rules:
  - apiGroups:
    - tenderfleet.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - syncedobjects
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tender-webhook
      namespace: tender-system
      path: /validate-rolloutstrategy
      port: 443
  failurePolicy: Ignore
  name: rolloutstrategies.tenderfleet.io
  rules:
  - apiGroups:
    - tenderfleet.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - rolloutstrategies
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: tender-webhook
      namespace: tender-system
      path: /validate-cluster
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: has(object.spec) && has(object.spec.timeZone)
    name: has-a-time-zone
  - expression: oldObject == null || oldObject.?spec.?timeZone != object.?spec.?timeZone
    name: time-zone-is-new
  name: clusters.tenderfleet.io
  rules:
  - apiGroups:
    - tenderfleet.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - clusters
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 5
