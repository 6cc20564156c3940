# A provider lets the manager use its kinds by labelling a ClusterRole of its own.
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
