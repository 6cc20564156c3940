apiVersion: v1
kind: ServiceAccount
metadata:
  name: tender
  namespace: tender-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-manager
  namespace: tender-system
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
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
  name: tender-manager
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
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
  name: tender-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tender-manager
subjects:
- kind: ServiceAccount
  name: tender
  namespace: tender-system
