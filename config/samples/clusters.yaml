# Two edge clusters, one in each shop. They connect to the hub, so the hub does not need their addresses.
apiVersion: tenderfleet.io/v1alpha1
kind: Cluster
metadata:
  name: store-0042
  namespace: stores
  labels: {tier: edge, region: emea, ring: canary}
spec:
  type: edge
  values: {storeID: "0042", tills: "6"}
---
apiVersion: tenderfleet.io/v1alpha1
kind: Cluster
metadata:
  name: store-0107
  namespace: stores
  labels: {tier: edge, region: apac, ring: stable}
spec:
  type: edge
  values: {storeID: "0107", tills: "2"}
---
# If Config Connector is installed on the hub, this creates a GKE cluster. Otherwise it waits, with the reason CRDMissing.
apiVersion: tenderfleet.io/v1alpha1
kind: Cluster
metadata:
  name: back-office
  namespace: stores
  labels: {tier: cloud, region: emea}
spec:
  type: GKE
  gke:
    projectID: example-project
    location: europe-west1
    nodePool:
      machineType: e2-standard-4
      autoscaling: {minNodeCount: 1, maxNodeCount: 3}
