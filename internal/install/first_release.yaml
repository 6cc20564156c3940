# The objects that Tender's first release shipped. It did not record them on the hub, so the installer compares with this copy
# to find what the user has changed since. This file describes the past: never update it.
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
  - pods
  verbs:
  - get
  - list
  - patch
  - watch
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
      terminationGracePeriodSeconds: 40
      volumes:
      - configMap:
          name: tender-config
        name: config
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
  sideEffects: None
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
