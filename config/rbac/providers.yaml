# To give the manager access to its kinds, a provider ships a ClusterRole with the label below.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tender-providers}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {tenderfleet.io/aggregate-to-manager: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tender-providers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-providers}
subjects:
  - {kind: ServiceAccount, name: tender, namespace: tender-system}
