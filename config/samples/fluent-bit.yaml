# Runs Fluent Bit on every node of the selected clusters. Its configuration is not in this file: Tender generates one for
# each cluster, and delivers it as the release fluent-bit. See docs/tasks/ship-logs.md.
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
  # Do not wait for the pods, because one node that is switched off would then fail the whole release.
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
        # Passes a configuration to Fluent Bit only after every token and key that it uses has arrived.
        # Without a key, Fluent Bit exits. Without a token, the server refuses its requests and the logs are dropped.
        #   reloader.sh prepare   waits until the first configuration is complete (the init container)
        #   reloader.sh watch     reloads Fluent Bit whenever the configuration, a token or a key changes (the sidecar)
        set -eu
        : "${CONFIG_DIR:=/etc/fluent-bit}" "${TOKEN_DIR:=/var/run/secrets/fluent-bit-env}" "${KEY_DIR:=/var/run/secrets/google}"
        : "${RUN_DIR:=/run/fluent-bit}" "${RELOAD_URL:=http://127.0.0.1:2020/api/v2/reload}" "${POLL_SECONDS:=5}"
        next=$RUN_DIR/next current=$RUN_DIR/current
        trap 'exit 1' TERM

        # Copies the files of one folder to another. An empty file counts as a missing one.
        copy_files() {
          mkdir -p "$2"
          for file in "$1"/*; do
            if [ -n "$(cat "$file" 2>/dev/null)" ]; then cp -L "$file" "$2" || true; fi
          done
        }

        # Copies the tokens without what an editor adds to a file, which Fluent Bit would send as part of the token:
        # a byte order mark, the padding of UTF-16, carriage returns and final line breaks.
        copy_tokens() {
          mkdir -p "$2"
          for file in "$1"/*; do
            token=$(cat "$file" 2>/dev/null | LC_ALL=C tr -d '\000\r\376\377')
            token=${token#"$(printf '\357\273\277')"}
            if [ -n "$token" ]; then printf %s "$token" > "$2/${file##*/}"; fi
          done
        }

        # Copies the mounted files to $next, and adds .main.yaml, which is the file that Fluent Bit starts from.
        # It defines each token as a file:// variable, because Fluent Bit reads those again at every reload.
        take_snapshot() {
          rm -rf "$next"
          copy_files "$CONFIG_DIR" "$next"
          copy_tokens "$TOKEN_DIR" "$next/.tokens"
          copy_files "$KEY_DIR" "$next/.keys"
          {
            ls "$next/.tokens" | sed -e '1i env:' -e "s|.*|  \"&\": file://$current/.tokens/&|"
            echo "includes: [$current/fluent-bit.yaml]"
          } > "$next/.main.yaml"
        }

        # Prints the tokens and keys that the configuration in $next uses and that have not arrived.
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

        # Logs what is missing, unless that is the same as last time.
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
          # Fluent Bit's image has no HTTP client, so its probes use this copy of wget.
          cp -f "$(which wget)" "$RUN_DIR/wget"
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
          # Fluent Bit may be starting, or busy with another reload, so the request is repeated until it succeeds.
          if [ -f "$RUN_DIR/reload-due" ] && timeout 10 wget -q -Y off -O /dev/null --post-data '{}' "$RELOAD_URL"; then
            rm "$RUN_DIR/reload-due"
            echo "Asked Fluent Bit to reload"
          fi
        done
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    # Keep this name. The configuration excludes pods named fluent-bit-*, so that Fluent Bit does not read its own log.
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
              # Add your own environment variables here. All three containers share this list.
              env: &env
                - name: NODE_NAME
                  valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
              resources: &reloader-resources
                requests: {cpu: 1m, memory: 8Mi}
                limits: {memory: 32Mi}
              securityContext: &restricted
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
              # Whole folders are mounted, because the kubelet never updates a subPath mount.
              volumeMounts: &reloader-mounts
                - {name: reloader, mountPath: /opt/reloader, readOnly: true}
                - {name: config, mountPath: /etc/fluent-bit, readOnly: true}
                - {name: tokens, mountPath: /var/run/secrets/fluent-bit-env, readOnly: true}
                - {name: google, mountPath: /var/run/secrets/google, readOnly: true}
                - {name: run, mountPath: /run/fluent-bit}
          containers:
            - name: fluent-bit
              # Use 4.0.14 or later. A reload can hang for ever in 4.0.3.
              image: cr.fluentbit.io/fluent/fluent-bit:4.0.14
              args: [--config=/run/fluent-bit/current/.main.yaml]
              env: *env
              # Some outputs read environment variables directly, such as AWS_ACCESS_KEY_ID.
              envFrom:
                - secretRef: {name: fluent-bit-env, optional: true}
              # Fluent Bit listens on loopback, which an httpGet probe cannot reach. The probes do not use /api/v1/health,
              # because that fails while the network is down, and a restart would not help.
              startupProbe:
                exec: &uptime-check
                  command: [/run/fluent-bit/wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:2020/api/v1/uptime"]
                timeoutSeconds: 10
                periodSeconds: 10
                failureThreshold: 60
              # This allows three minutes. Fluent Bit does not answer while a reload reads the buffer, which is large after an outage.
              livenessProbe:
                exec: *uptime-check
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
            # Tokens and passwords. An output refers to the key NAME of this Secret as ${NAME}.
            - name: tokens
              secret: {secretName: fluent-bit-env, optional: true}
            # The Google service account key that the agent-monitoring-sa plugin delivers.
            - name: google
              secret: {secretName: agent-monitoring-sa, optional: true}
            # This volume holds copies of the tokens, so it is kept in memory.
            - name: run
              emptyDir: {medium: Memory}
            - name: logs
              hostPath: {path: /var/log}
            - name: state
              hostPath: {path: /var/lib/fluent-bit, type: DirectoryOrCreate}
