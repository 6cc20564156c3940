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
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: fluent-bit-reloader}
    data:
      reloader.sh: |
        # Gives Fluent Bit a configuration only once every token and key that it uses has arrived.
        # Without them, Fluent Bit would exit, or send requests that are refused and drop those logs.
        #   reloader.sh prepare   waits for the first complete configuration
        #   reloader.sh watch     has Fluent Bit reload whenever the configuration, a token or a key changes
        set -eu
        : "${CONFIG_DIR:=/etc/fluent-bit}" "${TOKEN_DIR:=/var/run/secrets/fluent-bit-env}" "${KEY_DIR:=/var/run/secrets/google}"
        : "${RUN_DIR:=/run/fluent-bit}" "${RELOAD_URL:=http://127.0.0.1:2020/api/v2/reload}" "${POLL_SECONDS:=5}"
        next=$RUN_DIR/next current=$RUN_DIR/current
        trap 'exit 1' TERM

        copy_files() {
          mkdir -p "$2"
          for file in "$1"/*; do
            # An empty token counts as an absent one.
            if [ -n "$(cat "$file" 2>/dev/null)" ]; then cp -L "$file" "$2" || true; fi
          done
        }

        # Takes a snapshot of the mounts. Its .main.yaml has Fluent Bit read each token from a file, which it does again at a reload.
        take_snapshot() {
          rm -rf "$next"
          copy_files "$CONFIG_DIR" "$next"
          copy_files "$TOKEN_DIR" "$next/.tokens"
          copy_files "$KEY_DIR" "$next/.keys"
          {
            ls "$next/.tokens" | sed -e '1i env:' -e "s|.*|  \"&\": file://$current/.tokens/&|"
            echo "includes: [$current/fluent-bit.yaml]"
          } > "$next/.main.yaml"
        }

        # Prints what the snapshot's configuration uses and does not have.
        list_missing() {
          config=$next/fluent-bit.yaml
          if [ ! -f "$config" ]; then
            echo "key fluent-bit.yaml in ConfigMap fluent-bit"
            return
          fi
          grep -v '^ *#' "$config" | grep -o '\${[^${}][^${}]*}' | tr -d '${}' | sort -u | while read -r name; do
            [ -f "$next/.tokens/$name" ] || env | cut -d= -f1 | grep -qxF -e "$name" ||
              sed -n '/^env:/,/^[^ #]/p' "$config" | grep -qF " $name:" ||
              echo "key $name in Secret fluent-bit-env"
          done
          sed -n "s|^[- ]*[A-Za-z0-9_.]*: *[\"']*$KEY_DIR/\([-A-Za-z0-9_.]*\).*|\1|p" "$config" | sort -u | while read -r name; do
            [ -f "$next/.keys/$name" ] || echo "file $KEY_DIR/$name"
          done
        }

        reported=
        snapshot_is_complete() {
          missing=$(list_missing)
          if [ -n "$missing" ] && [ "$missing" != "$reported" ]; then echo "$missing" | sed 's/^/Waiting for /'; fi
          reported=$missing
          [ -z "$missing" ]
        }

        use_snapshot() {
          rm -rf "$current"
          mv "$next" "$current"
        }

        if [ "$1" = prepare ]; then
          # Fluent Bit's image has no tools, so its probes run this copy.
          cp -f "$(command -v wget)" "$RUN_DIR/wget"
          take_snapshot
          until snapshot_is_complete; do
            sleep "$POLL_SECONDS"
            take_snapshot
          done
          use_snapshot
          exit
        fi

        while sleep "$POLL_SECONDS"; do
          take_snapshot
          if ! diff -r "$next" "$current" > /dev/null 2>&1 && snapshot_is_complete; then
            touch "$RUN_DIR/reload-due"
            use_snapshot
          fi
          # Fluent Bit may be starting, or busy with another reload, so this asks until it agrees.
          if [ -f "$RUN_DIR/reload-due" ] && timeout 10 wget -q -Y off -O /dev/null --post-data '{}' "$RELOAD_URL"; then
            rm "$RUN_DIR/reload-due"
            echo "Asked Fluent Bit to reload"
          fi
        done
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
          initContainers:
            - name: wait-for-secrets
              # The musl build is linked statically, so its wget also runs in Fluent Bit's container.
              image: &busybox docker.io/library/busybox:1.37.0-musl
              command: [sh, /opt/reloader/reloader.sh, prepare]
              # Add further variables here. All three containers get them.
              env: &env
                - name: NODE_NAME
                  valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
              resources: &reloader-resources
                requests: {cpu: 1m, memory: 8Mi}
                limits: {memory: 32Mi}
              securityContext: &restricted
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
              # These are whole folders, because a subPath mount never sees a change.
              volumeMounts: &reloader-mounts
                - {name: reloader, mountPath: /opt/reloader, readOnly: true}
                - {name: config, mountPath: /etc/fluent-bit, readOnly: true}
                - {name: tokens, mountPath: /var/run/secrets/fluent-bit-env, readOnly: true}
                - {name: google, mountPath: /var/run/secrets/google, readOnly: true}
                - {name: run, mountPath: /run/fluent-bit}
          containers:
            - name: fluent-bit
              # 4.0.3 can hang for ever on a reload. Do not go below 4.0.14.
              image: cr.fluentbit.io/fluent/fluent-bit:4.0.14
              args: [--config=/run/fluent-bit/current/.main.yaml]
              env: *env
              # For variables that an output reads without a ${NAME}, such as AWS_ACCESS_KEY_ID.
              envFrom:
                - secretRef: {name: fluent-bit-env, optional: true}
              # The server listens on loopback, where an httpGet probe cannot reach it. The probes avoid /api/v1/health,
              # which counts failed deliveries: a restart does not bring back a link that is down.
              startupProbe:
                exec: &answers
                  command: [/run/fluent-bit/wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:2020/api/v1/uptime"]
                timeoutSeconds: 10
                periodSeconds: 10
                failureThreshold: 60
              # A reload closes the server while it reads the buffer, which takes a while after a long outage.
              livenessProbe:
                exec: *answers
                timeoutSeconds: 10
                periodSeconds: 30
                failureThreshold: 6
              resources:
                requests: {cpu: 20m, memory: 64Mi}
                limits: {memory: 256Mi}
              securityContext: *restricted
              volumeMounts:
                - {name: run, mountPath: /run/fluent-bit, readOnly: true}
                - {name: config, mountPath: /etc/fluent-bit, readOnly: true}
                - {name: google, mountPath: /var/run/secrets/google, readOnly: true}
                - {name: logs, mountPath: /var/log, readOnly: true}
                - {name: state, mountPath: /var/lib/fluent-bit}
            - name: reloader
              image: *busybox
              command: [sh, /opt/reloader/reloader.sh, watch]
              env: *env
              resources: *reloader-resources
              securityContext: *restricted
              volumeMounts: *reloader-mounts
          volumes:
            - name: reloader
              configMap: {name: fluent-bit-reloader}
            - name: config
              configMap: {name: fluent-bit}
            # Tokens and passwords, which an output reads as ${NAME}.
            - name: tokens
              secret: {secretName: fluent-bit-env, optional: true}
            # The key that the agent-monitoring-sa plugin delivers.
            - name: google
              secret: {secretName: agent-monitoring-sa, optional: true}
            # It holds copies of the tokens, so it stays in memory.
            - name: run
              emptyDir: {medium: Memory}
            - name: logs
              hostPath: {path: /var/log}
            - name: state
              hostPath: {path: /var/lib/fluent-bit, type: DirectoryOrCreate}
