apiVersion: v1
kind: ServiceAccount
metadata: {name: tender, namespace: tender-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tender-manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-manager}
subjects:
  - {kind: ServiceAccount, name: tender, namespace: tender-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tender-manager, namespace: tender-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-manager}
subjects:
  - {kind: ServiceAccount, name: tender, namespace: tender-system}
