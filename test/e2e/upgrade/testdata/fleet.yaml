# What a user of an earlier release keeps on the hub. The first release's CRDs must accept it, so add no newer field.
apiVersion: v1
kind: Namespace
metadata: {name: stores}
---
apiVersion: tenderfleet.io/v1alpha1
kind: Cluster
metadata:
  name: store-1
  namespace: stores
  labels: {ring: canary}
spec:
  type: edge
  values: {city: Paris, tills: "3"}
  controlPlaneEndpoint: {host: 192.0.2.10, port: 6443}
  token: {generation: 3}
---
apiVersion: tenderfleet.io/v1alpha1
kind: Cluster
metadata: {name: never-joined, namespace: stores}
spec:
  type: edge
  paused: true
---
apiVersion: v1
kind: Secret
metadata:
  name: pay-store-1
  namespace: stores
  labels: {tenderfleet.io/syncable: "true"}
stringData: {key: first}
---
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: migrate, namespace: stores}
spec:
  allClusters: true
  targetNamespace: shop
  wait: false # No pod runs on the test's cluster.
  manifests: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: shop}
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: migrate, image: registry.example.com/migrate:1}]
---
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: till, namespace: stores}
spec:
  clusterName: store-1
  targetNamespace: shop
  substitute: true
  wait: false
  deletionPolicy: Delete
  dependsOn: [{name: migrate}]
  secretRefs: [{name: "pay-${cluster.name}", targetName: pay}]
  objects:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: till}
      data: {text: "${cluster.values.city}", script: "echo ${HOME}\n", zip: "0042"}
    - apiVersion: v1
      kind: Service
      metadata: {name: till}
      spec:
        selector: {app: till}
        ports: [{port: 80}]
    - apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: till
        annotations: {example.com/owner: retail}
      spec:
        replicas: "${cluster.values.tills|json}"
        selector: {matchLabels: {app: till}}
        template:
          metadata: {labels: {app: till}}
          spec:
            containers:
              - name: till
                image: registry.example.com/till:1
                args: ["--store=${cluster.name}"]
                envFrom: [{secretRef: {name: pay}}]
---
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: prices, namespace: stores}
spec:
  allClusters: true
  targetNamespace: shop
  dependsOn: [{name: migrate}]
  manifests: "{apiVersion: v1, kind: ConfigMap, metadata: {name: prices}, data: {text: stable}}"
---
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: prices-canary, namespace: stores}
spec:
  release: prices
  priority: 10
  clusterSelector: {matchLabels: {ring: canary}}
  targetNamespace: shop
  dependsOn: [{name: migrate}]
  manifests: "{apiVersion: v1, kind: ConfigMap, metadata: {name: prices}, data: {text: canary}}"
---
# The test pauses this one once it is applied, and edits it while it is paused.
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: banner, namespace: stores}
spec:
  allClusters: true
  targetNamespace: shop
  dependsOn: [{name: migrate}]
  manifests: "{apiVersion: v1, kind: ConfigMap, metadata: {name: banner}, data: {text: before the pause}}"
