# The manager fills in each caBundle. If no manager is running, the API server admits every request.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tender
webhooks:
  - name: config.tenderfleet.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: tender-webhook, namespace: tender-system, path: /validate-config, port: 443}
    failurePolicy: Ignore
    # The webhook reports who made an edit, for the history.
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: tender-system}
    matchConditions:
      - name: only-the-configuration
        expression: object.metadata.name == 'tender-config'
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE], scope: Namespaced}
  - name: syncedobjects.tenderfleet.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: tender-webhook, namespace: tender-system, path: /validate-syncedobject, port: 443}
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    # The manager writes SyncedObjects for every Cluster, and those need no validation.
    matchConditions:
      - name: not-the-manager
        expression: request.userInfo.username != 'system:serviceaccount:tender-system:tender'
    rules:
      - {apiGroups: [tenderfleet.io], apiVersions: [v1alpha1], resources: [syncedobjects], operations: [CREATE, UPDATE], scope: Namespaced}
  - name: rolloutstrategies.tenderfleet.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: tender-webhook, namespace: tender-system, path: /validate-rolloutstrategy, port: 443}
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    rules:
      - {apiGroups: [tenderfleet.io], apiVersions: [v1alpha1], resources: [rolloutstrategies], operations: [CREATE, UPDATE], scope: Namespaced}
  - name: clusters.tenderfleet.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: tender-webhook, namespace: tender-system, path: /validate-cluster, port: 443}
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    # Clusters are written by the thousand, so only a write that sets a new time zone waits for the webhook.
    matchConditions:
      - name: has-a-time-zone
        expression: has(object.spec) && has(object.spec.timeZone)
      - name: time-zone-is-new
        expression: oldObject == null || oldObject.?spec.?timeZone != object.?spec.?timeZone
    rules:
      - {apiGroups: [tenderfleet.io], apiVersions: [v1alpha1], resources: [clusters], operations: [CREATE, UPDATE], scope: Namespaced}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: tender
webhooks:
  - name: author.tenderfleet.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: tender-webhook, namespace: tender-system, path: /record-author, port: 443}
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    # The annotation has the hash of the content, which a later webhook may change.
    reinvocationPolicy: IfNeeded
    # The SyncedObjects that the manager generates have no revisions, and so need no author.
    matchConditions:
      - name: not-the-manager
        expression: request.userInfo.username != 'system:serviceaccount:tender-system:tender'
    rules:
      - {apiGroups: [tenderfleet.io], apiVersions: [v1alpha1], resources: [syncedobjects], operations: [CREATE, UPDATE], scope: Namespaced}
  - name: edits.tenderfleet.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: tender-webhook, namespace: tender-system, path: /keep-edits, port: 443}
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: tender-system}
    objectSelector:
      matchLabels: {app.kubernetes.io/name: tender}
    # Every later tenderctl records a baseline, and keeps the user's edits by itself. The first one copies the annotations of
    # a Service or a ServiceAccount along with its usual edits, so it cannot be recognized there.
    matchConditions:
      - name: the-first-tenderctl
        expression: >-
          request.?options.?fieldManager.orValue('') == 'tenderctl' &&
          !object.metadata.?annotations[?'tenderfleet.io/baseline'].hasValue()
    rules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [UPDATE], scope: Namespaced}
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [roles, rolebindings, clusterroles, clusterrolebindings]
        operations: [UPDATE]
        scope: "*"
