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
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - tender
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - get
  - list
  - update
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - container.cnrm.cloud.google.com
  resources:
  - containerclusters
  - containernodepools
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - iam.cnrm.cloud.google.com
  resources:
  - iampolicymembers
  - iamserviceaccountkeys
  - iamserviceaccounts
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - source.toolkit.fluxcd.io
  resources:
  - buckets
  - gitrepositories
  - helmcharts
  - ocirepositories
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - clusters/status
  - rolloutrequests/status
  - syncedobjects/status
  verbs:
  - patch
- apiGroups:
  - tenderfleet.io
  resources:
  - rolloutrequests
  verbs:
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - rolloutstrategies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - syncedobjectrevisions
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - tenderfleet.io
  resources:
  - syncedobjects
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-manager
  namespace: tender-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - tender-config-history
  resources:
  - configmaps
  verbs:
  - update
- apiGroups:
  - ""
  resourceNames:
  - tender-config-probation
  resources:
  - configmaps
  verbs:
  - update
- apiGroups:
  - ""
  resourceNames:
  - tender-config-status
  resources:
  - configmaps
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resourceNames:
  - tender-identity
  resources:
  - secrets
  verbs:
  - update
- apiGroups:
  - ""
  resourceNames:
  - tender-webhook
  resources:
  - secrets
  verbs:
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
