apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: receipts}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: marked, annotations: {tenderfleet.io/prune: "false"}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: "drawers.{{ .Release.Namespace }}.example.com"}
spec:
  group: "{{ .Release.Namespace }}.example.com"
  names: {kind: Drawer, plural: drawers}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
