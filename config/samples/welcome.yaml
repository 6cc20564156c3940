# Delivers a ConfigMap to every Cluster with the label tier=edge. Each ${cluster...} is replaced with that Cluster's own value.
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata:
  name: welcome
  namespace: stores
spec:
  clusterSelector:
    matchLabels: {tier: edge}
  substitute: true
  objects:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: welcome}
      data:
        greeting: Welcome to store ${cluster.values.storeID}
        region: ${cluster.labels.region}
        tills: ${cluster.values.tills:-1}
