# This Deployment has no replicas field, so that an upgrade keeps the number that the user chose.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender
  namespace: tender-system
  annotations: {tenderfleet.io/for-release: v0.0.0-dev}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tender}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tender}
      # The policy tender-downgrade knows an earlier version by this.
      annotations: {tenderfleet.io/state-version: "3"}
    spec:
      serviceAccountName: tender
      # This is longer than the default gracefulShutdownTimeout, so that the manager has time to release the leader lease
      # and to answer polls until a standby has loaded the fleet.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: tender}
      containers:
        - name: manager
          image: tender.invalid/tender:v0.0.0-dev
          args: [--config=/etc/tender/config.yaml]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
          ports:
            - {name: health, containerPort: 8081, protocol: TCP}
            - {name: metrics, containerPort: 8443, protocol: TCP}
            - {name: webhook, containerPort: 9443, protocol: TCP}
            - {name: delivery, containerPort: 5443, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            # Mount the whole folder, because the kubelet never updates a file that is mounted with subPath.
            - {name: config, mountPath: /etc/tender, readOnly: true}
      volumes:
        - name: config
          configMap: {name: tender-config}
