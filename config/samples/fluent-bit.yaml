# Runs Fluent Bit on the configuration that Tender delivers as the release fluent-bit.
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata:
  name: fluent-bit-agent
  namespace: stores
spec:
  clusterSelector:
    matchLabels: {tier: edge}
  dependsOn: [{name: fluent-bit}]
  targetNamespace: logging
  # One node that is switched off should not mark the release as failed.
  wait: false
  manifests: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: fluent-bit}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: fluent-bit}
    rules:
      - {apiGroups: [""], resources: [pods], verbs: [get]}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: fluent-bit}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fluent-bit}
    subjects:
      - {kind: ServiceAccount, name: fluent-bit, namespace: logging}
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    # The configuration skips the logs of pods named fluent-bit-*, so keep this name.
    metadata: {name: fluent-bit}
    spec:
      selector:
        matchLabels: {app.kubernetes.io/name: fluent-bit}
      template:
        metadata:
          labels: {app.kubernetes.io/name: fluent-bit}
        spec:
          serviceAccountName: fluent-bit
          tolerations: [{operator: Exists}]
          containers:
            - name: fluent-bit
              image: cr.fluentbit.io/fluent/fluent-bit:4.0.3
              args: [--config=/etc/fluent-bit/fluent-bit.yaml]
              # Tokens and passwords, which an output reads as ${NAME}.
              envFrom:
                - secretRef: {name: fluent-bit-env, optional: true}
              resources:
                requests: {cpu: 20m, memory: 64Mi}
                limits: {memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
              # Whole folders: a subPath mount never sees a change.
              volumeMounts:
                - {name: config, mountPath: /etc/fluent-bit, readOnly: true}
                - {name: google, mountPath: /var/run/secrets/google, readOnly: true}
                - {name: logs, mountPath: /var/log, readOnly: true}
                - {name: state, mountPath: /var/lib/fluent-bit}
            # Fluent Bit reloads when asked to. This asks whenever its configuration or its key changes.
            - name: reloader
              image: ghcr.io/jimmidyson/configmap-reload:v0.15.0
              args:
                - --volume-dir=/etc/fluent-bit
                - --volume-dir=/var/run/secrets/google
                - --webhook-url=http://127.0.0.1:2020/api/v2/reload
                - --webhook-retries=10
              resources:
                requests: {cpu: 1m, memory: 8Mi}
                limits: {memory: 32Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
              volumeMounts:
                - {name: config, mountPath: /etc/fluent-bit, readOnly: true}
                - {name: google, mountPath: /var/run/secrets/google, readOnly: true}
          volumes:
            - name: config
              configMap: {name: fluent-bit}
            # The key that the agent-monitoring-sa plugin delivers.
            - name: google
              secret: {secretName: agent-monitoring-sa, optional: true}
            - name: logs
              hostPath: {path: /var/log}
            - name: state
              hostPath: {path: /var/lib/fluent-bit, type: DirectoryOrCreate}
