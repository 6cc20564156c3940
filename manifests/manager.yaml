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
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - get
  - list
  - watch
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
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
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
  - syncedobjects/status
  verbs:
  - patch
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
    apiVersion: config.tenderfleet.io/v1beta1
    kind: ControllerManagerConfiguration
  inventory.txt: |
    ServiceAccount tender-system/tender
    Role.rbac.authorization.k8s.io tender-system/tender-manager
    ClusterRole.rbac.authorization.k8s.io tender-manager
    ClusterRole.rbac.authorization.k8s.io tender-metrics-reader
    ClusterRole.rbac.authorization.k8s.io tender-providers
    RoleBinding.rbac.authorization.k8s.io tender-system/tender-manager
    ClusterRoleBinding.rbac.authorization.k8s.io tender-manager
    ClusterRoleBinding.rbac.authorization.k8s.io tender-providers
    ConfigMap tender-system/tender-release
    Service tender-system/tender-delivery
    Service tender-system/tender-metrics
    Deployment.apps tender-system/tender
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
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    tenderfleet.io/release: v0.0.0-dev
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
            cpu: 200m
            memory: 256Mi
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
      terminationGracePeriodSeconds: 40
      volumes:
      - configMap:
          name: tender-config
        name: config
