# Bind this role to the ServiceAccount that scrapes the manager's metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tender-metrics-reader}
rules:
  - nonResourceURLs: [/metrics, /configz]
    verbs: [get]
