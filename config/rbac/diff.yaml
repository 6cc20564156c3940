# Bind this role to the account that runs `tenderctl diff` for pull requests. It can change nothing, and read no Secret of the hub.
# It does read SyncedObjects, so keep Secrets out of their manifests and copy them with secretRefs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tender-diff}
rules:
  - apiGroups: [tenderfleet.io]
    resources: [clusters, syncedobjects, rolloutstrategies]
    verbs: [get, list]
