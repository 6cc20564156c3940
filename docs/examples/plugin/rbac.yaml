# The label adds these rules to the permissions of Tender's manager.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-plugin-inventory
  labels:
    tenderfleet.io/aggregate-to-manager: "true"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update]
