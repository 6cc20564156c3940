# Bind this to whoever scrapes the metrics listener.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tender-metrics-reader}
rules:
  - nonResourceURLs: [/metrics, /configz]
    verbs: [get]
